"""Tree-based econometrics: the random forest probit and CART, with formulas and summary tables."""

from .errors import InputError
from .models.crtrees import CRTrees
from .models.kernel import KernelProbit
from .models.rfprobit import RFProbit

__version__ = "0.1.0"
__all__ = ["CRTrees", "InputError", "KernelProbit", "RFProbit"]
