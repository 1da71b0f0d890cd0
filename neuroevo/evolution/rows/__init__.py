"""Tuning and scoring offspring on labelled rows: by backpropagation or CMA-ES, fold by fold."""
