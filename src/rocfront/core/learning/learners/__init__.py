"""The methods: each finds a score from rows. The estimators and the commands call the same ones."""
