"""The source texts' methods, as scikit-learn estimators."""
