# Two poles on one cart, with all speeds known. The fitness is the number of actions for which they stay up.
task: {kind: custom, fitness: "poles.py:with_speeds", inputs: 6, outputs: 1, noisy: false}
budget: {target: 100000, evaluations: 20000}
workers: 1   # An episode takes less time than sending it to a worker.
