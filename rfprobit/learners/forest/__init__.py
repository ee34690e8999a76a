"""Random forests, their targets and their tuning."""
