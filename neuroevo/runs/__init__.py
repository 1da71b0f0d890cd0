"""Running an experiment into a folder: one search, or a comparison of several."""
