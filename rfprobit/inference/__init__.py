"""Inference on arrays: what a fitted learner says about its variables and its own accuracy."""
