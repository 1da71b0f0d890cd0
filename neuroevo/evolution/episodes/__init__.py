"""Tuning and scoring offspring by episodes, for agents, which have a fitness and no gradient."""
