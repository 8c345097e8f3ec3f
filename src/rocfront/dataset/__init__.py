"""Passes over a table, by threads or by Dask: those that sample it for a fit, and those that score it."""
