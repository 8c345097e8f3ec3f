"""From scores to labels: ROC curves, intervals, objectives, decisions and certificates."""
