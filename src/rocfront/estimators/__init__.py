"""The scikit-learn faces of the learners: each validates, calls and stores."""
