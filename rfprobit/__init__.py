"""Tree-based econometrics: the random forest probit and CART, with formulas and summary tables."""

from .comparison import compare
from .errors import InputError
from .loading import load
from .models.boosted import BoostedProbit, BoostedRegression
from .models.crtrees import CRTrees
from .models.kernel import KernelProbit
from .models.rfprobit import RFProbit
from .models.stacked import StackedProbit, StackedRegression

__version__ = "0.1.0"
__all__ = [
    "BoostedProbit",
    "BoostedRegression",
    "CRTrees",
    "InputError",
    "KernelProbit",
    "RFProbit",
    "StackedProbit",
    "StackedRegression",
    "compare",
    "load",
]
