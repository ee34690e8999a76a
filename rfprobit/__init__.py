"""Tree-based econometrics."""

__version__ = "0.1.0"
