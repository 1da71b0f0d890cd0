"""What a network is evolved for."""
