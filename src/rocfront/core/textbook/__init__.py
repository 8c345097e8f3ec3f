"""The methods of the two source texts. The default fit uses them only with too few rows to cross-validate."""
