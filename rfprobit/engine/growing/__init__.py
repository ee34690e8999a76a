"""The one grower, and what it asks of a criterion."""
