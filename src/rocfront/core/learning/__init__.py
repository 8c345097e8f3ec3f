"""From rows to a rule: splitters, bases, learners, selection, and the one pipeline."""
