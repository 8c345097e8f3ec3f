"""Additions to rocfront, each written from outside the package, in one file that ends with its ``register``."""
