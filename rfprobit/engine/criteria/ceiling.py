"""A close ceiling on the penalised likelihood of two children, which is quick on lanes.

It is an entropy, with imaginary rows that do nearly what the penalty does.
"""

from typing import Any

import numpy as np

from .. import lanes
from ..compiling.jit import inlined
from .likelihood import Likelihood

_ROUNDING = 4e-6  # for each row, as single floats are used


@inlined
def likelihood_ceilings(
    likelihood: Likelihood, left: tuple[Any, Any], right: tuple[Any, Any], size: float
) -> Any:
    """Each child is its events and its non-events. `size` is their total."""
    size += 2 * (likelihood.bound_events + likelihood.bound_others)
    both = _minus_entropy(likelihood, left) + _minus_entropy(likelihood, right)
    return lanes.convert(both, np.float64) + (2 * likelihood.bound_offset + _ROUNDING * size + 1e-4)


@inlined
def _minus_entropy(likelihood: Likelihood, child: tuple[Any, Any]) -> Any:
    events = max(lanes.convert(child[0], np.float32), 0) + likelihood.bound_events
    others = max(lanes.convert(child[1], np.float32), 0) + likelihood.bound_others
    share = 1 / (events + others)
    return lanes.times_plus(events, _log(events * share), others * _log(others * share))


@inlined
def _log(value: Any) -> Any:
    """Within 3e-7, without a call: the exponent, and a polynomial from 0.707 to 1.414."""
    bits = lanes.reinterpret(value, np.int32)
    exponent = bits - 0x3F3504F3 >> 23
    t = lanes.reinterpret(bits - (exponent << 23), np.float32) - 1
    series = lanes.times_plus(t, 0.1182697, -0.1890124)
    for term in (0.2060456, -0.2488142, 0.3330331, -0.5000196, 1.0000032):
        series = lanes.times_plus(series, t, term)
    return lanes.times_plus(series, t, lanes.convert(exponent, np.float32) * 0.6931472)
