"""What a rule and its rows are measured and checked for. A check is a function from facts to findings."""
