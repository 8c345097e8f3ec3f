"""The labelled rows in memory, and their division into train, validation and holdout rows."""
