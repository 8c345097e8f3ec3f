"""Errors, arrays, threads, progress, keys and searches: the helpers that the rest of the package uses."""
