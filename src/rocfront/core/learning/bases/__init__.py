"""Feature maps. A linear rule in a basis is a curved rule in the user's columns."""
