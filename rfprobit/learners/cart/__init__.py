"""One pruned tree, and the choice of its size."""
