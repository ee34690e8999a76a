"""From the directions of the user's variables to those of the splitting columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import arguments
from ..effects.variables import UserVariable
from ..errors import InputError
from ..frame import ModelFrame


def checked_monotone(monotone: Any) -> dict[str, int]:
    if not isinstance(monotone, Mapping | None):
        raise arguments.refuse("monotone", monotone, 'a dict by variable, such as {"price": -1}')
    signs = {k: arguments.whole(f"monotone[{k!r}]", v, -1, 1) for k, v in (monotone or {}).items()}
    return {name: sign for name, sign in signs.items() if sign}


def column_signs(monotone: Mapping[str, int], frame: ModelFrame) -> tuple[int, ...]:
    """A variable's terms may be transforms of it alone, each of which only rises or only falls."""
    signs, variables = [0] * len(frame.columns), frame.sample.frame if monotone else None
    for name, sign in monotone.items():
        positions = UserVariable.of(frame, variables, name).positions
        order = np.argsort(positions)[np.count_nonzero(positions < 0) :]
        for j in frame.readers[name]:
            column, values = frame.columns[j], frame.data.x[j]
            if column.nominal and len(column.levels or ()) + np.isnan(values).any() > 2:
                raise InputError(
                    f"{name!r} cannot be monotone, as the levels of {column.name} have no order. "
                    "Make it an ordered categorical."
                )
            values = values[order][~np.isnan(values[order])]
            rises, falls = (values[1:] > values[:-1]).any(), (values[1:] < values[:-1]).any()
            if len(column.variables) > 1 or (rises and falls):
                raise InputError(
                    f"{name!r} cannot be monotone, as the term {column.name} can both rise and "
                    "fall with it. Leave that term out: trees find curves and interactions anyway."
                )
            signs[j] = -sign if falls else sign
    return tuple(signs)
