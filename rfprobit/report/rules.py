"""The conditions that lead to each node of a tree, in the user's names and levels."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..design import Column
from ..engine.trees import Trees
from .nodes import left_levels


class Range(NamedTuple):
    """Values above `low`, and up to `high`."""

    low: float = -np.inf
    high: float = np.inf


Condition = Range | tuple[Any, ...]  # or the levels that are allowed
Rule = dict[int, Condition]  # by column


def node_rules(trees: Trees, columns: Sequence[Column]) -> Iterator[tuple[int, Rule]]:
    """Each node of the first tree, with one merged condition for each column on its path."""
    pending: list[tuple[int, Rule]] = [(0, {})]
    while pending:
        node, rule = pending.pop()
        yield node, rule
        threshold, left, j, *_ = trees.nodes[node].item()
        if left == node:
            continue
        sides: list[Condition]
        if (levels := columns[j].levels) is None:
            low, high = rule.get(j, Range())
            sides = [Range(low, threshold), Range(threshold, high)]
        else:
            go_left, allowed = set(left_levels(trees, node, columns[j])), rule.get(j, levels)
            sides = [tuple(v for v in allowed if (v in go_left) == side) for side in (True, False)]
        pending += [(left + 1, rule | {j: sides[1]}), (left, rule | {j: sides[0]})]


class Wording:
    """Words conditions. A threshold gets the fewest digits that move no row of the sample."""

    def __init__(self, columns: Sequence[Column], x: np.ndarray) -> None:
        self._columns, self._x = columns, x
        self._sorted: dict[int, np.ndarray] = {}
        self._shown: dict[tuple[int, float], str] = {}

    def rule(self, rule: Rule) -> str:
        return " and ".join(self.condition(j, c) for j, c in rule.items()) or "all rows"

    def condition(self, j: int, condition: Condition) -> str:
        column = self._columns[j]
        name = column.variables[0] if column.is_variable else column.name
        if not isinstance(condition, Range):
            levels = [repr(v) if isinstance(v, str) else str(v) for v in condition]
            return (
                f"{name} == {levels[0]}" if len(levels) == 1 else f"{name} in [{', '.join(levels)}]"
            )
        if condition.high == np.inf:
            return f"{name} > {self._threshold(j, condition.low)}"
        above = "" if condition.low == -np.inf else f"{self._threshold(j, condition.low)} < "
        return f"{above}{name} <= {self._threshold(j, condition.high)}"

    def _threshold(self, j: int, cut: float) -> str:
        if (j, cut) not in self._shown:
            self._shown[j, cut] = self._shortest(j, cut)
        return self._shown[j, cut]

    def _shortest(self, j: int, cut: float) -> str:
        column = self._columns[j]
        if column.kind != "number" or column.origin:
            return column.show(cut)
        if j not in self._sorted:
            self._sorted[j] = np.sort(self._x[j])
        above = np.searchsorted(self._sorted[j], cut, side="right")
        low, high = self._sorted[j][above - 1 : above + 1]
        shortened = (float(f"{cut:.{digits}g}") for digits in range(6, 18))
        return repr(next(value for value in shortened if low <= value < high)).removesuffix(".0")
