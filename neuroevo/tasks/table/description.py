"""How a table task is shown."""

from neuroevo.tasks.description import Description

DESCRIPTION = Description(predicts_rows=True)
