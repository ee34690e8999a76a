"""What is computed from grown trees: leaves, predictions, losses and pruning."""
