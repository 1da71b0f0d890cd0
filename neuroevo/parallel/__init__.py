"""Evaluating jobs on local workers or on a Dask cluster."""
