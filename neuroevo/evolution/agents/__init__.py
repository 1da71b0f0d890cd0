"""The search for agents, which have a fitness and no gradient."""
