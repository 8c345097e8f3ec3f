"""Summaries as text, plots and HTML. There is no arithmetic here."""
