"""The pipeline that every fit goes through: split, learn a score, count the evidence and choose a decision."""
