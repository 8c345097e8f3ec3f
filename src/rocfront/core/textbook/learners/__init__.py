"""The source texts' methods, as learners that the pipeline can fit."""
