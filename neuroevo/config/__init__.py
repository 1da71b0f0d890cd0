"""The settings of an experiment, with the one set of defaults, and its file."""
