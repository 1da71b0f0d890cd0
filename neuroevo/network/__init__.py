"""The genome, its compiled kernels and its training."""
