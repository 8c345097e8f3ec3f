"""The jobs, run over batches. Each returns a frozen summary."""
