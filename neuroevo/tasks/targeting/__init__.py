"""Choosing whom to mail, from a log of gifts."""
