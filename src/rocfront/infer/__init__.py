"""Every guess about a table: its target, labels, kinds of column, special values, clusters and order."""
