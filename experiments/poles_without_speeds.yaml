# The same poles, but the network sees only positions, so it needs a memory.
# It has solved the task when it lasts 100,000 actions, and 1,000 from at least 200 of 625 other starts.
task:
  kind: custom
  fitness: poles.py:damping
  solved: poles.py:generalises
  inputs: 3
  outputs: 1
  recurrent: true
  noisy: false
budget: {evaluations: 20000}
workers: 1
