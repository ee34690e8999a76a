"""Figures from frames. matplotlib is optional and slow to load, so import this only to draw."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("Plots need matplotlib: pip install matplotlib.") from error

from .curves import calibration, error_curve, pruning, tuning
from .dependence import dependence, surface
from .overlap import overlap
from .rows import bars, intervals, learners
from .tree import tree

__all__ = [
    "bars",
    "calibration",
    "dependence",
    "error_curve",
    "intervals",
    "learners",
    "overlap",
    "pruning",
    "surface",
    "tree",
    "tuning",
]
