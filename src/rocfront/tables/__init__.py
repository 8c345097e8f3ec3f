"""Reading files and data frames as batches of typed columns."""
