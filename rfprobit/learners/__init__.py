"""Learners: forests and their tuning, on arrays."""
