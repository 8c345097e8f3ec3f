"""The saved model as plain data: scoring, the JSON file, and exports."""
