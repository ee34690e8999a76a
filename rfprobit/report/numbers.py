"""Numbers for people to read."""

from typing import Any

import numpy as np


def number(value: float) -> str:
    """Four decimals, or significant digits where those would hide or swamp the value."""
    if np.isnan(value):
        return ""
    if value == 0 or 1e-3 <= abs(value) < 1e3:
        return f"{value:.4f}"
    return f"{value:.1f}" if 1e3 <= abs(value) < 1e7 else f"{value:.2e}"


def fixed(value: float, decimals: int = 3) -> str:
    if np.isnan(value):
        return ""
    return f"{value:z.{decimals}f}" if abs(value) < 1e4 else f"{value:.1e}"


def show(value: Any) -> str:
    """A label. Whole numbers often arrive as floats."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
