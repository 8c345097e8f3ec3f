"""The mathematics, on arrays. Nothing here knows about labels, files or printing."""
