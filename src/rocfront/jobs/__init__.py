"""The jobs that the commands and the functions share. Each takes parsed values, and returns plain data."""
