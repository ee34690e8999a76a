"""Sums of trees, by boosting and by backfitting."""
