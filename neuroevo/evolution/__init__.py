"""Operators, selection and the ask/tell search. No I/O and no processes."""
