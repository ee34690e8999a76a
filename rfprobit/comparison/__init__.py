"""Effects of this package's models beside those of statsmodels' parametric ones."""

from .assemble import compare
from .table import Comparison

__all__ = ["Comparison", "compare"]
