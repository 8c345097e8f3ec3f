"""Classes described by their distributions: moments, shrinkage, rate models, the frontier and Bayes' rule."""
