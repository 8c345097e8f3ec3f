"""The default recipe: a stack of logistic regressions, a neural network and gradient-boosted trees."""
