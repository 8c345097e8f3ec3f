"""A table with its roles: labels, groups and times; its samples; and passes over it, by threads or Dask."""
