"""The forms of a score, one to a file, each with its evaluation, formula, SQL and Python."""
