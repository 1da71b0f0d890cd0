"""The loop, workers, run folder and log."""
