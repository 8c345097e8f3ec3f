"""Errors, arrays, threads, progress, keys and searches: what every other room stands on."""
