"""The search: one loop on a DEAP toolbox, behind ask and tell. It does no I/O and starts no process."""
