"""Reading files, column kinds, encoding and splits."""
