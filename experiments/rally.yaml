# A driver with range sensors. Each episode has a new track, so its score is from tracks that it never saw.
task: {kind: custom, fitness: "rally.py:laps", frames: "rally.py:frames", inputs: 6, outputs: 2}
budget: {evaluations: 5000}
