# A game of your own: a fitness function and, for `neuroevo replay`, a function that draws it.
task: {kind: custom, fitness: "invaders.py:play", frames: "invaders.py:frames", inputs: 5, outputs: 2}
budget: {evaluations: 5000}
