"""What users type, parsed into the core's values. This is the lowest layer that knows a flag's name."""
