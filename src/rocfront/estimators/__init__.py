"""The learners as scikit-learn estimators: each validates, calls and stores."""
