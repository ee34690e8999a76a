"""Monte Carlo studies of binary choice estimators: that of Zhang (2024), or your own."""

from .designs import SPECS
from .methods import METHODS
from .results import Run, load
from .runner import oob_curve, run

__all__ = ["METHODS", "SPECS", "Run", "load", "oob_curve", "run"]
