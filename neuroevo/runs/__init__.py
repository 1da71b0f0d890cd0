"""Running an experiment: the loop, its budget, the folder, checkpoints and comparisons."""
