"""Rows and their sampling, and what is measured on them: rates, ROC curves, moments and intervals."""
