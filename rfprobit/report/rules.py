"""The conditions that lead to each node of a tree, in the user's names and levels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..design import Column
from ..engine.trees import ANY_VALUE, Trees
from .nodes import left_levels


class Range(NamedTuple):
    """Values above `low`, and up to `high`."""

    low: float = -np.inf
    high: float = np.inf


Present = Range | tuple[Any, ...]  # or the levels that are allowed, which may be none


@dataclass(frozen=True)
class OrMissing:
    present: Present


Condition = Present | OrMissing
Rule = dict[int, Condition]  # by column


def node_rules(trees: Trees, columns: Sequence[Column]) -> Iterator[tuple[int, Rule]]:
    """Each node of the first tree, with one merged condition for each column on its path."""
    pending: list[tuple[int, Rule]] = [(0, {})]
    while pending:
        node, rule = pending.pop()
        yield node, rule
        left, j = (int(trees.nodes[field][node]) for field in ("left", "column"))
        if left == node:
            continue
        column = columns[j]
        anything = Range() if column.levels is None else column.levels
        so_far = rule.get(j, OrMissing(anything) if column.keeps_missing else anything)
        present = so_far.present if isinstance(so_far, OrMissing) else so_far
        sides: list[Condition] = [*_divide(present, trees, node, column)]
        if isinstance(so_far, OrMissing):
            side = trees.nodes["missing_right"][node]
            sides[side] = OrMissing(sides[side])
        pending += [(left + 1, rule | {j: sides[1]}), (left, rule | {j: sides[0]})]


def _divide(present: Present, trees: Trees, node: int, column: Column) -> list[Present]:
    """The values that a split sends left, and right."""
    if isinstance(present, Range):
        cut = float(trees.nodes["threshold"][node])
        if cut == ANY_VALUE:
            return [present, ()]
        return [Range(present.low, cut), Range(cut, present.high)]
    go_left = set(left_levels(trees, node, column))
    return [tuple(v for v in present if (v in go_left) == side) for side in (True, False)]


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
        operand = f"({name})" if ":" in name and not column.is_variable else name
        if isinstance(condition, OrMissing):
            if not condition.present:
                return f"{operand}.isna()"
            return f"({self.condition(j, condition.present)} or {operand}.isna())"
        if column.keeps_missing and condition in (Range(), column.levels):
            return f"{operand}.notna()"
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
        if (column := self._columns[j]).kind != "number" or column.origin:
            return column.show(cut)
        if (j, cut) not in self._shown:
            self._shown[j, cut] = repr(self.rounded(j, cut)).removesuffix(".0")
        return self._shown[j, cut]

    def rounded(self, j: int, cut: float) -> float:
        if j not in self._sorted:
            self._sorted[j] = np.sort(self._x[j])
        above = np.searchsorted(self._sorted[j], cut, side="right")
        low, high = self._sorted[j][above - 1 : above + 1]
        shortened = (float(f"{cut:.{digits}g}") for digits in range(6, 18))
        return next(value for value in shortened if low <= value < high)


def left_condition(side: Condition) -> Condition:
    """A left child's condition without its lower bound, which comes from an earlier split."""
    present = side.present if isinstance(side, OrMissing) else side
    present = Range(high=present.high) if isinstance(present, Range) else present
    return OrMissing(present) if isinstance(side, OrMissing) else present
