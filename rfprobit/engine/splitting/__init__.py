"""Finding a node's best cut."""
