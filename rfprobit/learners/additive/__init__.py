"""Splines in single columns and in pairs, shrunk by empirical Bayes."""
