"""The search along one setting, by which forests, boosters and kernels are tuned."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Value = TypeVar("Value")
Fit = TypeVar("Fit")


def line_search(
    fit: Callable[[Value], Fit],
    loss: Callable[[Fit], float],
    start: Value,
    *directions: Iterable[Value],
) -> Fit:
    """The best fit met on a walk from `start`.

    Each direction lists values ever further from `start`. The walk follows the first for as long
    as the loss falls, and tries the next only if not even one step helped.
    """
    best = first = fit(start)
    for values in directions:
        for value in values:
            if not loss(found := fit(value)) < loss(best):
                break
            best = found
        if best is not first:
            break
    return best
