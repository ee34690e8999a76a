"""Kinds of outcome, one to a file: each one's likelihood, predictions and measures of fit."""

from .base import Family, IndexFamily, IntervalScale, Response
from .binary import Binary
from .discrete import Discrete
from .gaussian import Gaussian
from .multiclass import Multiclass

__all__ = [
    "Binary",
    "Discrete",
    "Family",
    "Gaussian",
    "IndexFamily",
    "IntervalScale",
    "Multiclass",
    "Response",
]
