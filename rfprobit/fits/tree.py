"""One honest tree, as a subtree of its pruning sequence."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..design.schema import digest
from ..frame import ModelFrame, needs_sample
from ..inference.leaf_ols import LeafFit, fit_leaf
from ..io import figures, learners
from ..io.fields import Fields, Record
from ..io.figures import NodeFits
from ..io.layout import Layout
from ..learners.cart import cart
from ..learners.cart.selection import Assessment
from ..learners.data import Data
from ..learners.forest.forest import single_tree
from ..report.cuts import Cuts
from ..report.nodes import breadth_first, nodes_frame
from ..report.rules import Rule, Wording, left_condition, node_rules
from .base import Fit
from .nodes import leaf_terms, node_estimates


@dataclass(frozen=True)
class _SavedTree(cart.GrownTree):
    """Its sequence is given, as working it out needs the rows."""

    saved_sequence: cart.PruningSequence
    partition: str | None

    @property
    def sequence(self) -> cart.PruningSequence:
        return self.saved_sequence


class TreeFit(Fit):
    """Whatever is cached holds for the largest tree, and so for every subtree."""

    saved: Record | None = None

    def __init__(
        self,
        frame: ModelFrame,
        assessment: Assessment,
        step: int,
        settings: dict[str, Any],
        n_jobs: int,
    ) -> None:
        self.assessment, self.whole, self._settings = assessment, assessment.tree, settings
        self._prune(frame, step, n_jobs)
        self.n_learning = int(self.whole.trees.draws[0])
        self.n_test = frame.n_rows - self.n_learning

    def _prune(self, frame: ModelFrame, step: int, n_jobs: int) -> None:
        self.step, self.tree = step, (tree := self.whole.pruned(step))
        self._nodes: pd.DataFrame | None = None
        forest = single_tree(tree.target, tree.trees, tree.values, self._settings["seed"], n_jobs)
        super().__init__(frame, tree.target, forest)

    def at(self, step: int) -> Self:
        subtree = copy(self)
        subtree._prune(self.frame, step, self.learner.n_jobs)
        return subtree

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    @property
    def size(self) -> str:
        return f"{self.whole.sequence.n_leaves[self.step]:,} leaves"

    @property
    def fitted(self) -> np.ndarray:
        return self.learner.predict(self.frame.data.x)

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.argsort(breadth_first(self.whole.trees, 0)[0]) + 1

    @property
    def order(self) -> np.ndarray:
        """This subtree's nodes, in the order of their numbers."""
        return breadth_first(self.tree.trees, 0)[0]

    @property
    def nodes(self) -> pd.DataFrame:
        if self._nodes is None:
            order, found = self.order, self.figures
            extra = {"n_test": found["n_test"][order]} if self.n_test else {}
            extra |= node_estimates(self.frame, self.family, self.tree.values[order])
            extra |= {name: values[order] for name, values in found.get("nodes", {}).items()}
            given = self.frame.columns, lambda _: extra, self.numbers
            self._nodes = nodes_frame(self.tree.trees, 0, *given)
        return self._nodes

    @property
    def worded_values(self) -> np.ndarray:
        """The values that decide how rules and Stata code show a cut."""
        if not self.saved:
            return self.frame.data.x
        return self.saved["cuts"].stand_ins(self.whole.trees, self.frame.columns)

    def leaf_rules(self) -> list[tuple[int, int, Rule]]:
        """Each leaf's number, its place in the arrays, and its rule."""
        is_leaf, rules = self.tree.trees.is_leaf, node_rules(self.tree.trees, self.frame.columns)
        return sorted((int(self.numbers[n]), n, rule) for n, rule in rules if is_leaf[n])

    def conditions(self) -> dict[int, str]:
        """For each split's number, what sends a row left."""
        wording, nodes = Wording(self.frame.columns, self.worded_values), self.tree.trees.nodes
        rules, order = dict(node_rules(self.tree.trees, self.frame.columns)), self.order
        splits = order[nodes["left"][order] != order]
        found = (self.numbers[splits], nodes["left"][splits], nodes["column"][splits])
        return {
            number: wording.condition(j, left_condition(rules[left][j]))
            for number, left, j in zip(*(values.tolist() for values in found), strict=True)
        }

    @cached_property
    def figures(self) -> Record:
        """`n_test` by node and, for a regression, the outcome's variances and `nodes`."""
        if self.saved:
            return self.saved
        mask = self.assessment.test
        test = np.empty(0, np.int64) if mask is None else np.flatnonzero(mask)
        found: Record = {"n_test": self.whole.by_node(test, 1, np.add, 0.0).astype(np.int64)}
        if self.frame.classes:
            return found
        learning = self.whole.learning
        return found | {
            "variance": self._variance(learning),
            "test_variance": self._variance(test if self.n_test else learning),
            "nodes": self._node_statistics(learning, test),
        }

    def _variance(self, rows: np.ndarray) -> float:
        y, weights = self.frame.data.y[rows], self.frame.data.weights[rows]
        squares = (y - np.average(y, weights=weights)) ** 2
        return float(np.average(squares, weights=weights)) or np.nan

    @np.errstate(divide="ignore", invalid="ignore")
    def _node_statistics(self, rows: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
        tree, data = self.whole, self.frame.data

        def total(rows: np.ndarray, values: np.ndarray | float) -> np.ndarray:
            return tree.by_node(rows, data.weights[rows] * values, np.add, 0.0)

        origin, weight = data.y[rows].mean(), total(rows, 1)
        mean = total(rows, y := data.y[rows] - origin) / weight
        error, n = tree.node_losses(rows) / weight, tree.trees.draws
        df = n - len(leaf_terms(self.frame))
        columns = {"mean": origin + mean, "rmse": np.sqrt(error * n / np.where(df > 0, df, np.nan))}
        if self.n_test:
            columns["rmse_test"] = np.sqrt(tree.node_losses(test) / total(test, 1))
        if self.frame.regressor_names:
            about_zero = not self.target.constant  # as statsmodels and Stata measure it
            squares = total(rows, y**2) / weight - mean**2 + about_zero * (origin + mean) ** 2
            columns["r2"] = 1 - error / squares
        return columns

    def regressions(
        self, node: int | None, sample: str | None
    ) -> Iterator[tuple[int, str, LeafFit]]:
        """In one node or in each leaf: its number, the sample that was used, and the fit."""
        nodes, rows = self.nodes, {}
        if self.frame.has_rows:
            rows = self._rows_by_leaf() if node is None else {node: self._rows_under(node)}

        def fit(number: int, sample: str) -> tuple[int, str, LeafFit]:
            if rows:
                return number, sample, self._regression(rows[number], sample)
            if (number, sample) not in self.figures["regressions"]:
                raise needs_sample()
            return number, sample, self.figures["regressions"][number, sample]

        for number in nodes.index[nodes.is_leaf].tolist() if node is None else [node]:
            found = fit(number, (sample or "test") if self.n_test else "all")
            too_few = self.n_test and sample is None and found[2].df <= 0
            yield fit(number, "learning") if too_few else found

    def _regression(self, rows: np.ndarray, sample: str) -> LeafFit:
        data, test = self.frame.data, self.assessment.test
        rows = rows if test is None else rows[test[rows] == (sample == "test")]
        z = data.x[data.n_splitting :, rows]
        fit = fit_leaf(z, data.y[rows], self.target.constant, data.sampling.on_rows(rows))
        return fit._replace(cov=fit.cov * np.nan) if test is None else fit

    def _rows_by_leaf(self) -> dict[int, np.ndarray]:
        leaf = self.numbers[self.tree.leaves]
        return {int(n): rows for n, rows in pd.Series(leaf).groupby(leaf).indices.items()}

    def _rows_under(self, node: int) -> np.ndarray:
        under = {node}
        for here, left, right in self.nodes[["left", "right"]].itertuples():
            under |= {left, right} if here in under else set()
        return np.flatnonzero(np.isin(self.numbers[self.tree.leaves], list(under)))

    def _every_regression(self) -> NodeFits:
        """In all nodes of this tree, which serve its smaller subtrees too."""
        rows, fits = self._rows_by_leaf(), {}
        for here, left, right in self.nodes[["left", "right"]][::-1].itertuples():
            if left:
                rows[here] = np.sort(np.concatenate([rows.pop(left), rows.pop(right)]))
            for sample in ("learning", "test") if self.n_test else ("all",):
                fits[here, sample] = self._regression(rows[here], sample)
        return fits

    def _figures_layout(self) -> Layout[Record]:
        return figures.honest_tree(self.frame, len(self.whole.values), self.n_test > 0)

    def write(self) -> Record:
        (tree, test_risk, test_se, test), frame = self.assessment, self.frame
        record = tree.sequence._asdict() | {
            "settings": self._settings,
            "trees": [tree.trees],
            "values": tree.values,
            "first_split_in": tree.sequence.opens,
            "test_risk": test_risk,
            "test_se": test_se,
            "chosen": self.step,
            "partition": getattr(tree, "partition", None) if test is None else digest(test),
        }
        found = dict(self.figures)
        if not self.saved:
            found["cuts"] = Cuts.of(tree.trees, frame.columns, frame.data.x)
        if frame.has_rows and not frame.classes:
            found["regressions"] = self._every_regression()
        fit = learners.honest_tree(frame, self.target).write(record)
        return {"fit": fit, "figures": self._figures_layout().write(found)}

    @classmethod
    def read(cls, frame: ModelFrame, target: Any, fields: Fields, n_jobs: int) -> Self:
        found = learners.honest_tree(frame, target).read(part := fields.part("fit"))
        assessment = _assessment(frame, target, found, part)
        fit = cls(frame, assessment, found["chosen"], found["settings"], n_jobs)
        fit.saved = fit._figures_layout().read(fields.part("figures"))
        return fit


def _assessment(frame: ModelFrame, target: Any, found: Record, fields: Fields) -> Assessment:
    """From a saved record, whose fields are checked against each other and against any rows."""
    (trees,), opens, n_steps = found["trees"], found["first_split_in"], len(found["alpha"])
    lssize, n_test = found["settings"]["lssize"], frame.n_rows - int(trees.draws[0])
    fields.require(n_test == 0 if lssize is None else n_test > 0, "was grown on other rows")
    in_range = (opens > 0) & (opens <= n_steps) & (~trees.is_leaf | (opens == n_steps))
    fields.require(in_range.all() and found["chosen"] < n_steps, "names no subtree of its own")
    n_leaves = 1 + np.bincount(opens, minlength=n_steps)[:n_steps].cumsum()
    sequence = cart.PruningSequence(n_leaves, found["alpha"], found["risk"], opens)

    no_rows = Data.of(np.empty((len(frame.columns), 0)), np.empty(0), frame.n_levels)
    data = frame.data if frame.has_rows else no_rows
    test, learning = None, np.arange(data.n_rows)
    if lssize is not None and frame.has_rows:
        test = data.sampling.shuffled(found["settings"]["seed"]) >= int(lssize * data.n_units + 0.5)
        learning = np.flatnonzero(~test)
        same = digest(test) == found["partition"] and test.sum() == n_test
        fields.require(same, "has a test sample that its seed does not give again")
    tree = _SavedTree(target, trees, found["values"], data, learning, sequence, found["partition"])
    fields.require((opens >= opens[tree.parent]).all(), "splits a node before its parent")
    if frame.has_rows:
        reached = np.bincount(tree.leaves, minlength=len(opens))[trees.is_leaf]
        fields.require(reached.all(), "has a leaf that no row of the sample reaches")
    return Assessment(tree, found["test_risk"], found["test_se"], test)
