"""Files to typed batches, and the encoding of their columns as numbers."""
