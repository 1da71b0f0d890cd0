"""Evolve neural networks."""
