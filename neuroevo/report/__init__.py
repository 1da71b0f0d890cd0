"""The page, the plots that all tasks share, and what the command line shows."""
