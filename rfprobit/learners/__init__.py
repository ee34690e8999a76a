"""Learners: forests, trees, boosters, splines, kernels and their stack, on arrays."""
