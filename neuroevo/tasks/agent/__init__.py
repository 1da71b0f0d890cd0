"""Evolving an agent for an environment or a fitness function."""
