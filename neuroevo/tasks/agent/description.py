"""How a control or custom task is shown."""

from neuroevo.tasks.description import Description

DESCRIPTION = Description(
    units="episodes",
    measure="fitness",
    course=("mean_fitness", "best_fitness"),
    beside_size="episodes",
    scores=({"fitness": "in the search", "test_fitness": "test"},),
)
