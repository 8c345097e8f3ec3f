"""The checks that ``evaluate`` applies to a saved rule on new rows."""
