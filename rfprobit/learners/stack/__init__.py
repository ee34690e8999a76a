"""A weighted sum of the other learners."""
