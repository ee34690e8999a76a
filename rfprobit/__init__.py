"""Tree-based econometrics: the random forest probit, with formulas and summary tables."""

from .errors import InputError
from .models.rfprobit import RFProbit

__version__ = "0.1.0"
__all__ = ["InputError", "RFProbit"]
