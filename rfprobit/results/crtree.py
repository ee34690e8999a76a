"""The results of one honest tree."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.prediction.walk import find_leaves
from ..io.cuts import Cuts
from ..io.fields import Fields, Record
from ..io.honest_trees import read_honest_tree, write_honest_tree
from ..learners.cart.selection import Assessment
from ..learners.forest.forest import single_tree
from ..report.nodes import breadth_first, nodes_frame
from ..report.numbers import number
from ..report.rules import Condition, OrMissing, Range, Rule, Wording, node_rules
from ..report.stata import stata_code
from .arrays import on_all_rows
from .base import Results
from .readings import Reading
from .tree_plots import TreePlots

if TYPE_CHECKING:
    from ..report.tables import Summary, Table

_SEQUENCE_ROWS = 15


class TreeResults(TreePlots, Results):
    """A pruned tree. Its estimates come from the learning sample, or else the whole sample.

    Nodes are numbered breadth first in the largest tree, from 1, and keep their numbers in every
    subtree.
    """

    _kind: str
    # Cached properties that hold for every subtree, so that those too work without the sample.
    _shared: tuple[str, ...] = ("_numbers", "_cuts", "_n_test")

    def __init__(
        self,
        model: Any,
        reading: Reading,
        assessment: Assessment,
        step: int,
        settings: dict[str, Any],
        n_jobs: int,
    ) -> None:
        self._assessment, self._step, self._settings = assessment, step, settings
        self._tree = tree = assessment.tree.pruned(step)
        forest = single_tree(tree.target, tree.trees, tree.values, settings["seed"], n_jobs)
        super().__init__(model, reading, forest)

    @property
    def settings(self) -> dict[str, Any]:
        """The value used for each argument. Passed to `fit`, they give the honest tree again."""
        return dict(self._settings)

    @property
    def algorithm(self) -> str:
        """The kind of tree and how it was chosen, in the words of crtrees."""
        return f"CART: {self._kind} with {self._method}"

    @property
    def n_leaves(self) -> int:
        """The number of leaves of this tree."""
        return int(self._assessment.tree.sequence.n_leaves[self._step])

    @property
    def sequence(self) -> pd.DataFrame:
        """A row for each pruned subtree, from the largest to the root.

        `alpha` is the least cost of a leaf at which it is the best, and `risk` its mean squared
        error or misclassification cost on the rows that grew it. `test_risk` and `test_se` come
        from the test sample or from cross-validation; the bootstrap gives only `test_se`.
        """
        assessment, sequence = self._assessment, self._assessment.tree.sequence
        columns = {name: getattr(sequence, name) for name in ("n_leaves", "alpha", "risk")}
        columns |= {"test_risk": assessment.test_risk, "test_se": assessment.test_se}
        return pd.DataFrame({name: values[::-1] for name, values in columns.items()}, copy=True)

    @property
    def risk(self) -> float:
        """This tree's `risk` in `sequence`."""
        return float(self._assessment.tree.sequence.risk[self._step])

    @property
    def test_risk(self) -> float:
        """This tree's `test_risk` in `sequence`."""
        return float(self._assessment.test_risk[self._step])

    @property
    def test_se(self) -> float:
        """This tree's `test_se` in `sequence`."""
        return float(self._assessment.test_se[self._step])

    @property
    def tsample(self) -> pd.Series | None:
        """1 for the test sample and 0 for the learning sample; None if there is no partition."""
        if not self.nobs_test:
            return None
        return pd.Series(self._assessment.test, self._sample.index, name="tsample").astype(int)

    @property
    def nobs_learning(self) -> int:
        """The rows that grew the tree."""
        return int(self._tree.trees.draws[0])

    @property
    def nobs_test(self) -> int:
        """The rows of the test sample; 0 if there is none."""
        return self.nobs - self.nobs_learning

    @names_its_arguments
    def subtree(self, n_leaves: int) -> Self:
        """The results of the subtree in `sequence` that has that many leaves."""
        sizes = self._assessment.tree.sequence.n_leaves
        step = int(np.searchsorted(sizes, arguments.whole("n_leaves", n_leaves, 1)))
        if step == len(sizes) or sizes[step] != n_leaves:
            nearest = " or ".join(map(str, sizes[max(step - 1, 0) : step + 1]))
            raise arguments.refuse(
                "n_leaves", n_leaves, f"a size in the sequence, such as {nearest}"
            )
        given = self._assessment, step, self._settings, self._learner.n_jobs
        subtree, known = type(self)(self.model, self._reading, *given), vars(self)
        vars(subtree).update({name: known[name] for name in self._shared if name in known})
        return subtree

    @property
    def nodes(self) -> pd.DataFrame:
        """A row for each node: its split, size and estimates. A leaf's children are 0."""
        return self._nodes.copy()

    @property
    def leaves(self) -> pd.DataFrame:
        """A row for each leaf: its rule, size and estimates."""
        wording = Wording(self._arrays.columns, self._worded_values)
        rules = pd.Series({n: wording.rule(rule) for n, _, rule in self._leaf_rules()}, name="rule")
        sizes = self._nodes.loc[self._nodes.is_leaf, "n":].drop(columns="gain")
        return pd.concat([rules[sizes.index], sizes], axis=1).rename_axis("node")

    @names_its_arguments
    def apply(self, exog: Any = None) -> pd.Series:
        """The number of each row's leaf; without `exog`, for the estimation sample."""
        if exog is None:
            return pd.Series(self._numbers[self._tree.leaves], self._sample.index, name="node")
        x, complete, index = self._arrays.new_rows(exog)
        leaves = find_leaves(self._tree.trees, x)[0]
        return pd.Series(on_all_rows(self._numbers[leaves], complete), index, name="node")

    def node_ranges(self) -> pd.DataFrame:
        """The least and the greatest value of each ordered splitting variable in each node."""
        rows, ranges = self._tree.learning, {}
        for column, values in zip(self._sample.design.columns, self._data.x, strict=False):
            if not column.nominal:
                for name, combine in (("min", np.fmin), ("max", np.fmax)):
                    ends = self._tree.by_node(rows, values[rows], combine, np.nan)[self._order]
                    plain = column.kind == "number" and not column.origin
                    ranges[column.name, name] = ends if plain else [column.show(v) for v in ends]
        return pd.DataFrame(ranges, index=self._nodes.index)

    def pruning_table(self) -> pd.DataFrame:
        """The left child of each node (a row) in each subtree (a column, by its leaves).

        A leaf has 0 and a pruned node -1. The first column is the tree as it was grown.
        """
        whole = self._assessment.tree
        order, opens = np.argsort(self._numbers), whole.sequence.opens
        # One more step opens the splits that gain nothing, which no subtree keeps.
        steps = np.arange(
            len(whole.sequence.alpha) + (opens[~whole.trees.is_leaf] == opens.max()).any()
        )[::-1]
        left = np.where(whole.trees.is_leaf, 0, self._numbers[whole.trees.nodes["left"]])
        table = np.where(opens[order, None] <= steps, left[order, None], 0)
        table[1:][opens[whole.parent[order[1:]], None] > steps] = -1
        index = pd.Index(self._numbers[order], name="node")
        return pd.DataFrame(table, index, pd.Index((table == 0).sum(axis=0), name="n_leaves"))

    def tree_text(self) -> str:
        """A line for each split: its node, its condition, and where rows go."""
        wording, nodes = Wording(self._arrays.columns, self._worded_values), self._tree.trees.nodes
        rules, lines = dict(node_rules(self._tree.trees, self._arrays.columns)), []
        for node in self._order[nodes["left"][self._order] != self._order]:
            left, j = int(nodes["left"][node]), int(nodes["column"][node])
            condition = wording.condition(j, _without_lower_bound(rules[left][j]))
            here, yes, no = self._numbers[[node, left, left + 1]]
            lines.append(f"Node {here}: if {condition} go to node {yes}, else go to node {no}")
        return "\n".join(lines) or "Node 1 is the only node"

    @names_its_arguments
    def to_stata(self, name: str = "prediction") -> str:
        """Stata code that generates the variable `name`, equal to `predict`."""
        leaves = [(n, rule, self._stata_value(node)) for n, node, rule in self._leaf_rules()]
        return stata_code(name, self._arrays.columns, self._worded_values, leaves)

    @names_its_arguments
    def summary(self, detail: bool = False, alpha: float = 0.05) -> "Summary":
        """The fit, the pruning sequence, and each leaf's rule and estimates.

        `detail` adds the class probabilities, or the learning sample's regression tables, and
        shows all of a long sequence. `alpha` sets the level of the intervals.
        """
        from ..report import tables  # statsmodels is slow to import, and only this needs it

        arguments.flag("detail", detail)
        arguments.proper_share("alpha", alpha)
        chosen = {k: f"{v:g}" for k, v in self._settings.items() if v is not None and k != "seed"}
        sizes = {"Learning sample": self.nobs_learning, "Test sample": self.nobs_test}
        top = tables.facts_table(
            f"{self._kind} Tree Results",
            {
                "Dep. Variable": self._sample.outcome.name,
                **self.model.facts(),
                **chosen,
                "Seed": str(self.seed),
            },
            self._sample_facts()
            | {name: str(size) for name, size in sizes.items() if self.nobs_test}
            | {"No. Leaves": str(self.n_leaves)}
            | self._fit_facts(),
        )
        rules = [[str(node), rule] for node, rule in self.leaves.rule.items()]
        sequence, notes = self._sequence_table(detail)
        estimates, more_notes = self._leaf_tables(detail, alpha)
        leaves = tables.Table(rules, ["node", "rule"], "Leaves", labels=(0, 1))
        return tables.Summary([top, sequence, leaves, *estimates], notes + more_notes)

    def __repr__(self) -> str:
        return self._describe(f"{self.n_leaves:,} leaves")

    def _write_fit(self) -> Record:
        given = self._assessment, self._step, self._settings
        return write_honest_tree(*given, self._sample.design.columns)

    @classmethod
    def _read_fit(cls, model: Any, reading: Reading, fields: Fields, n_jobs: int) -> Self:
        arrays = model.arrays
        given = arrays.sample.design.columns, arrays.data, arrays.has_rows
        return cls(model, reading, *read_honest_tree(fields, reading.target, *given), n_jobs)

    def _write_figures(self) -> Record:
        return self._cuts.write() | {"n_test": self._n_test}

    def _read_figures(self, fields: Fields) -> None:
        trees = self._assessment.tree.trees
        self._cuts = Cuts.read(fields, trees, self._arrays.columns)
        self._n_test = fields.array("n_test", "i8", len(trees.nodes))

    @cached_property
    def _cuts(self) -> Cuts:
        return Cuts.of(self._assessment.tree.trees, self._arrays.columns, self._data.x)

    @property
    def _worded_values(self) -> np.ndarray:
        """The values that decide how rules and Stata code show a cut."""
        if "_cuts" not in vars(self):
            return self._data.x
        return self._cuts.stand_ins(self._assessment.tree.trees, self._arrays.columns)

    @cached_property
    def _n_test(self) -> np.ndarray:
        """For each node of the largest tree."""
        return self._sum_by_node(self._test_rows, 1).astype(np.int64)

    @property
    def _method(self) -> str:
        if self._settings["bootstraps"]:
            return "Bootstrap"
        return "V-fold Cross Validation" if self._settings["vcv"] else "Learning and Test Sample"

    @property
    def _held_out_name(self) -> str:
        return "test" if self.nobs_test else "CV" if self._settings["vcv"] else "bootstrap"

    @cached_property
    def _fitted(self) -> np.ndarray:
        return self._learner.predict(self._data.x)

    @cached_property
    def _numbers(self) -> np.ndarray:
        return np.argsort(breadth_first(self._assessment.tree.trees, 0)[0]) + 1

    @cached_property
    def _order(self) -> np.ndarray:
        """This subtree's nodes, in the order of their numbers."""
        return breadth_first(self._tree.trees, 0)[0]

    @cached_property
    def _nodes(self) -> pd.DataFrame:
        tree = self._tree
        estimates = self._reading.node_columns(tree.values[self._order], np.empty(0))
        test = {"n_test": self._n_test[self._order]} if self.nobs_test else {}
        statistics = {name: values[self._order] for name, values in self._node_statistics.items()}
        extra = test | estimates | statistics
        return nodes_frame(tree.trees, 0, self._arrays.columns, lambda _: extra, self._numbers)

    @property
    def _test_rows(self) -> np.ndarray:
        test = self._assessment.test
        return np.empty(0, np.int64) if test is None else np.flatnonzero(test)

    def _sum_by_node(self, rows: np.ndarray, values: Any) -> np.ndarray:
        return self._assessment.tree.by_node(rows, values, np.add, 0.0)

    def _leaf_rules(self) -> list[tuple[int, int, Rule]]:
        """Each leaf's number, its place in the arrays, and its rule."""
        trees = self._tree.trees
        is_leaf, rules = trees.is_leaf, node_rules(trees, self._arrays.columns)
        return sorted((int(self._numbers[n]), n, rule) for n, rule in rules if is_leaf[n])

    def _sequence_table(self, detail: bool) -> tuple["Table", list[str]]:
        from ..report.tables import Table

        sequence = self.sequence[::-1].dropna(axis=1, how="all")
        notes = ["* marks this tree in the pruning sequence."]
        if not detail and len(sequence) > _SEQUENCE_ROWS:
            first = max(0, self._step - _SEQUENCE_ROWS // 2)
            notes[0] += f" It has {len(sequence):,} subtrees; detail=True shows them all."
            sequence = sequence[first : first + _SEQUENCE_ROWS]
        rows = [
            [str(size) + " *" * (size == self.n_leaves), *map(number, figures)]
            for size, *figures in sequence.itertuples(index=False)
        ]
        names = {
            "n_leaves": "leaves",
            "test_risk": f"{self._held_out_name} risk",
            "test_se": "std err",
        }
        return Table(rows, list(sequence.rename(columns=names)), "Pruning sequence"), notes

    @cached_property
    def _node_statistics(self) -> dict[str, np.ndarray]:
        """Further columns of `nodes`, for each node of the largest tree."""
        return {}

    def _stata_value(self, node: int) -> Any:
        raise NotImplementedError

    def _fit_facts(self) -> dict[str, str]:
        raise NotImplementedError

    def _leaf_tables(self, detail: bool, alpha: float) -> tuple[list["Table"], list[str]]:
        raise NotImplementedError


def _without_lower_bound(side: Condition) -> Condition:
    """A left child's lower bound comes from an earlier split."""
    present = side.present if isinstance(side, OrMissing) else side
    present = Range(high=present.high) if isinstance(present, Range) else present
    return OrMissing(present) if isinstance(side, OrMissing) else present
