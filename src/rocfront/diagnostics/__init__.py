"""Measurements and checks of a rule and its rows. A check is a function from facts to findings."""
