"""The jobs as Python functions, and the model that they return."""
