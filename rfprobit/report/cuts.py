"""How a tree's cuts are worded. That depends on the sample, whose values the file must not hold."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..design import Column
from ..engine.trees import ANY_VALUE, Trees
from .rules import Wording


class Cuts(NamedTuple):
    rounded: np.ndarray  # for each node that cuts a plain number, its threshold as rules show it
    has_times: np.ndarray  # for each column, whether it has dates that are not whole days apart

    @classmethod
    def of(cls, trees: Trees, columns: Sequence[Column], x: np.ndarray) -> Self:
        wording, rounded = Wording(columns, x), np.zeros(len(trees.nodes))
        for node in _rounded_nodes(trees, columns):
            j, cut = (trees.nodes[field][node].item() for field in ("column", "threshold"))
            rounded[node] = wording.rounded(j, cut)
        has_times = [c.kind == "date" and (x[j] % 1 > 0).any() for j, c in enumerate(columns)]
        return cls(rounded, np.array(has_times, bool))

    def stand_ins(self, trees: Trees, columns: Sequence[Column]) -> Any:
        """For each column, made-up values on which rules and Stata code read as on the sample."""
        nodes = _rounded_nodes(trees, columns)
        cuts, column = (trees.nodes[field][nodes] for field in ("threshold", "column"))
        below, above = np.sort([cuts, self.rounded[nodes]], axis=0)
        ends = np.array([below, np.nextafter(above, np.inf)])
        return [
            np.array([0.5]) if has_times else ends[:, column == j].ravel()
            for j, has_times in enumerate(self.has_times)
        ]


def _rounded_nodes(trees: Trees, columns: Sequence[Column]) -> np.ndarray:
    is_plain = np.array([column.kind == "number" and not column.origin for column in columns])
    return np.flatnonzero(is_plain[trees.nodes["column"]] & (trees.nodes["threshold"] < ANY_VALUE))
