"""The kinds of column, one to a file, and the encoding that they make together."""
