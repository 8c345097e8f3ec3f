"""What the sources prove: moments, shrinkage, rate models, the frontier and Bayes' rule."""
