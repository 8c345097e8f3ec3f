"""The mathematics of the two source texts. The default fit does not use it."""
