"""The scores by which trees are split: one for each kind of tree."""
