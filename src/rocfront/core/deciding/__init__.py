"""From scores to labels: rates, limits, objectives, decisions and certificates."""
