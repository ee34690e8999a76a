"""One tree, grown out and pruned by weakest link (Breiman, Friedman, Olshen and Stone 1984)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...engine.coding import Coded
from ...engine.growing.grower import Grower
from ...engine.growing.rules import UNLIMITED, Rules
from ...engine.prediction.perturb import Score
from ...engine.prediction.prune import Scored, add_node_losses, link_strengths, subtree_losses
from ...engine.prediction.walk import find_leaves
from ...engine.trees import Trees
from ..data import Data
from ..forest.target import Target

_TIE = 1e-9  # links whose strengths are this close, relatively, are cut together


class PruningSequence(NamedTuple):
    """The pruned subtrees, from the root alone to the largest."""

    n_leaves: np.ndarray
    alpha: np.ndarray  # the least cost of a leaf at which each is the best
    risk: np.ndarray
    opens: np.ndarray  # for each node, the first subtree that splits it


@dataclass(frozen=True)
class GrownTree:
    target: Target
    trees: Trees
    values: np.ndarray
    data: Data
    learning: np.ndarray  # the rows that it was grown on

    @cached_property
    def leaves(self) -> np.ndarray:
        return find_leaves(self.trees, self.data.x)[0]

    @cached_property
    def parent(self) -> np.ndarray:
        splits = np.flatnonzero(~self.trees.is_leaf)
        left, parent = self.trees.nodes["left"][splits], np.zeros(len(self.values), np.int32)
        parent[left] = parent[left + 1] = splits
        return parent

    def scored(self, rows: np.ndarray, score: Score | None = None) -> Scored:
        """The tree, ready to be measured on `rows`; by default with the target's error."""
        score = score or self.target.on_rows(self.data, rows).error_score(self.data)
        predictor = score.predictor(self.values, self.data.x)
        judge = predictor, score.n_outputs, score.loss
        return Scored(self.parent, *judge, self.leaves, self.data.weights, rows)

    def node_losses(self, rows: np.ndarray) -> np.ndarray:
        """The total error that each node would make on its share of `rows`, were it a leaf."""
        totals = np.zeros(len(self.values))
        add_node_losses(self.scored(rows), totals)
        return totals

    def by_node(self, rows: np.ndarray, values: Any, combine: np.ufunc, start: float) -> np.ndarray:
        """The rows' `values`, combined over each node that they pass through."""
        totals, left = np.full(len(self.values), start), self.trees.nodes["left"]
        combine.at(totals, self.leaves[rows], values)
        for level in reversed(self.trees.levels(0)):
            splits = level[left[level] != level]
            totals[splits] = combine(totals[left[splits]], totals[left[splits] + 1])
        return totals

    @cached_property
    def risks(self) -> np.ndarray:
        return self.node_losses(self.learning) / self.data.weights[self.learning].sum()

    @cached_property
    def strengths(self) -> np.ndarray:
        return link_strengths(self.trees.nodes["left"].astype(np.int64), self.risks)

    @cached_property
    def sequence(self) -> PruningSequence:
        splits = np.flatnonzero(self.strengths > 0)
        splits = splits[np.argsort(-self.strengths[splits], kind="stable")]
        strengths = self.strengths[splits]
        last_of_tie = np.append(strengths[1:], 0) < (1 - _TIE) * strengths
        alpha = np.append(strengths[last_of_tie], 0)
        opens = np.full(len(self.values), len(alpha))
        opens[splits] = 1 + np.cumsum(last_of_tie) - last_of_tie
        n_leaves = np.append(1, 2 + np.flatnonzero(last_of_tie))
        # Summed from the largest tree down, where every term is positive.
        left = self.trees.nodes["left"][splits]
        falls = self.risks[splits] - self.risks[left] - self.risks[left + 1]
        to_come = np.append(np.cumsum(falls[::-1])[::-1], 0)
        risk = self.risks[self.trees.is_leaf].sum() + to_come[n_leaves - 1]
        return PruningSequence(n_leaves, alpha, risk, opens)

    def opens_at(self, alphas: np.ndarray) -> np.ndarray:
        """For each node, the first of the falling `alphas` at which it is worth splitting."""
        return np.searchsorted(-alphas, -self.strengths, side="right")

    def subtree_losses(
        self, rows: np.ndarray, score: Score, opens: np.ndarray, n_steps: int
    ) -> np.ndarray:
        units = self.data.units[rows]
        order = np.argsort(units, kind="stable")
        return subtree_losses(self.scored(rows[order], score), units[order], opens, n_steps)

    def pruned(self, step: int) -> "GrownTree":
        """The subtree at that step of the sequence. Its nodes keep their places."""
        nodes, gain = self.trees.nodes.copy(), self.trees.gain.copy()
        closed = np.flatnonzero(self.sequence.opens > step)
        nodes["left"][closed], nodes["threshold"][closed] = closed, np.inf
        nodes["nominal"][closed] = nodes["missing_right"][closed] = gain[closed] = 0
        return replace(self, trees=self.trees._replace(nodes=nodes, gain=gain))


def grow_tree(
    data: Data, coded: Coded, target: Target, minsize: int, minleaf: int, counts: np.ndarray
) -> GrownTree:
    """Grow on the rows that `counts` draws, trying every column and leaving nothing to chance."""
    learning, n_columns = np.repeat(np.arange(data.n_rows), counts), data.n_splitting
    target = target.on_rows(data, learning)
    rules = Rules(n_columns, minsize, minleaf, UNLIMITED, UNLIMITED, n_columns, random_ties=False)
    grow = Grower(coded, target.criterion(data), rules)
    trees, sums = grow(counts.astype(np.uint8)[None], np.zeros(1, np.uint64))
    return GrownTree(target, trees, target.node_values(sums), data, learning)
