"""The results of one honest tree."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..engine.prediction.walk import find_leaves
from ..fits.nodes import leaf_terms
from ..fits.tree import TreeFit
from ..frame import on_all_rows
from ..report.numbers import number
from ..report.rules import Wording
from ..report.stata import stata_code
from ..report.tree_boxes import box_lines, open_splits
from .base import Exog, Results
from .refusals import does_not_apply

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..report.tables import Summary, Table

_SEQUENCE_ROWS = 15
_FOREST = "it needs out-of-bag predictions, as from CRTrees.fit_forest"


@with_shared_text
class TreeResults(Results[TreeFit], ABC):
    """A pruned tree. Its estimates come from the learning sample, or else the whole sample.

    Nodes are numbered breadth first in the largest tree, from 1, and keep their numbers in every
    subtree.

    Examples
    --------
    The examples of all methods start from this fit.

    >>> import rfprobit
    >>> from statsmodels.datasets import anes96
    >>> data = anes96.load_pandas().data
    >>> tree = rfprobit.CRTrees.from_formula("PID ~ selfLR + age", data).fit(seed=1)
    """

    _fit_type = TreeFit
    _kind: ClassVar[str]

    @property
    def algorithm(self) -> str:
        """The kind of tree and how it was chosen, in the words of crtrees."""
        return f"CART: {self._kind} with {self._method}"

    @property
    def n_leaves(self) -> int:
        """The number of leaves of this tree."""
        return int(self._fit.whole.sequence.n_leaves[self._fit.step])

    @property
    def sequence(self) -> pd.DataFrame:
        """A row for each pruned subtree, from the largest to the root.

        `alpha` is the least cost of a leaf at which it is the best, and `risk` its mean squared
        error or misclassification cost on the rows that grew it. `test_risk` and `test_se` come
        from the test sample or from cross-validation; the bootstrap gives only `test_se`.
        """
        assessment, sequence = self._fit.assessment, self._fit.whole.sequence
        columns = {name: getattr(sequence, name) for name in ("n_leaves", "alpha", "risk")}
        columns |= {"test_risk": assessment.test_risk, "test_se": assessment.test_se}
        return pd.DataFrame({name: values[::-1] for name, values in columns.items()}, copy=True)

    @property
    def risk(self) -> float:
        """This tree's `risk` in `sequence`."""
        return float(self._fit.whole.sequence.risk[self._fit.step])

    @property
    def test_risk(self) -> float:
        """This tree's `test_risk` in `sequence`."""
        return float(self._fit.assessment.test_risk[self._fit.step])

    @property
    def test_se(self) -> float:
        """This tree's `test_se` in `sequence`."""
        return float(self._fit.assessment.test_se[self._fit.step])

    @property
    def tsample(self) -> pd.Series | None:
        """1 for the test sample and 0 for the learning sample; None if there is no partition."""
        if not self.nobs_test:
            return None
        return pd.Series(
            self._fit.assessment.test, self._frame.sample.index, name="tsample"
        ).astype(int)

    @property
    def nobs_learning(self) -> int:
        """The rows that grew the tree."""
        return self._fit.n_learning

    @property
    def nobs_test(self) -> int:
        """The rows of the test sample; 0 if there is none."""
        return self._fit.n_test

    @names_its_arguments
    def subtree(self, n_leaves: int) -> Self:
        """Another subtree of `sequence`.

        Parameters
        ----------
        n_leaves : int
            Its number of leaves.

        Returns
        -------
        TreeResults
            Of the same class as these.

        Examples
        --------
        >>> tree.subtree(2).leaves.index.tolist()
        [2, 3]
        """
        sizes = self._fit.whole.sequence.n_leaves
        step = int(np.searchsorted(sizes, arguments.whole("n_leaves", n_leaves, 1)))
        if step == len(sizes) or sizes[step] != n_leaves:
            nearest = " or ".join(map(str, sizes[max(step - 1, 0) : step + 1]))
            raise arguments.refuse(
                "n_leaves", n_leaves, f"a size in the sequence, such as {nearest}"
            )
        return type(self)(self.model, self._fit.at(step))

    @property
    def nodes(self) -> pd.DataFrame:
        """A row for each node: its split, size and estimates. A leaf's children are 0."""
        return self._fit.nodes.copy()

    @property
    def leaves(self) -> pd.DataFrame:
        """A row for each leaf: its rule, size and estimates."""
        wording = Wording(self._frame.columns, self._fit.worded_values)
        rules = pd.Series(
            {n: wording.rule(rule) for n, _, rule in self._fit.leaf_rules()}, name="rule"
        )
        sizes = self._fit.nodes.loc[self._fit.nodes.is_leaf, "n":].drop(columns="gain")
        return pd.concat([rules[sizes.index], sizes], axis=1).rename_axis("node")

    @names_its_arguments
    def apply(self, exog: Exog | None = None) -> pd.Series:
        """Find each row's leaf.

        Parameters
        ----------
        {exog}

        Returns
        -------
        Series
            The leaves' numbers.

        Examples
        --------
        >>> sorted(set(tree.subtree(2).apply(data)))
        [2, 3]
        """
        if exog is None:
            index = self._frame.sample.index
            return pd.Series(self._fit.numbers[self._fit.tree.leaves], index, name="node")
        x, complete, index = self._frame.new_rows(exog)
        leaves = find_leaves(self._fit.tree.trees, x)[0]
        return pd.Series(on_all_rows(self._fit.numbers[leaves], complete), index, name="node")

    def node_ranges(self) -> pd.DataFrame:
        """The least and the greatest value of each ordered splitting variable in each node.

        Returns
        -------
        DataFrame
            By node, on the rows that grew the tree.

        Examples
        --------
        >>> float(tree.node_ranges().loc[1, ("selfLR", "max")])
        7.0
        """
        rows, order, ranges = self._fit.tree.learning, self._fit.order, {}
        for column, values in zip(self._frame.design.columns, self._frame.data.x, strict=False):
            if not column.nominal:
                for name, combine in (("min", np.fmin), ("max", np.fmax)):
                    ends = self._fit.tree.by_node(rows, values[rows], combine, np.nan)[order]
                    plain = column.kind == "number" and not column.origin
                    ranges[column.name, name] = ends if plain else [column.show(v) for v in ends]
        return pd.DataFrame(ranges, index=self._fit.nodes.index)

    def pruning_table(self) -> pd.DataFrame:
        """The left child of each node (a row) in each subtree (a column, by its leaves).

        Returns
        -------
        DataFrame
            A leaf has 0 and a pruned node -1. The first column is the tree as it was grown.

        Examples
        --------
        >>> tree.pruning_table().loc[1, [2, 1]].tolist()
        [2, 0]
        """
        whole = self._fit.whole
        order, opens = np.argsort(self._fit.numbers), whole.sequence.opens
        # One more step opens the splits that gain nothing, which no subtree keeps.
        steps = np.arange(
            len(whole.sequence.alpha) + (opens[~whole.trees.is_leaf] == opens.max()).any()
        )[::-1]
        left = np.where(whole.trees.is_leaf, 0, self._fit.numbers[whole.trees.nodes["left"]])
        table = np.where(opens[order, None] <= steps, left[order, None], 0)
        table[1:][opens[whole.parent[order[1:]], None] > steps] = -1
        index = pd.Index(self._fit.numbers[order], name="node")
        return pd.DataFrame(table, index, pd.Index((table == 0).sum(axis=0), name="n_leaves"))

    def tree_text(self) -> str:
        """The tree in words.

        Returns
        -------
        str
            A line for each split: its node, its condition, and where rows go.

        Examples
        --------
        >>> tree.subtree(2).tree_text()
        'Node 1: if selfLR <= 4.5 go to node 2, else go to node 3'
        """
        children = self._fit.nodes.left
        lines = [
            f"Node {n}: if {text} go to node {children[n]}, else go to node {children[n] + 1}"
            for n, text in self._fit.conditions().items()
        ]
        return "\n".join(lines) or "Node 1 is the only node"

    @names_its_arguments
    def to_stata(self, name: str = "prediction") -> str:
        """Stata code that generates a variable equal to `predict`.

        Parameters
        ----------
        name : str
            The variable's name.

        Returns
        -------
        str

        Examples
        --------
        >>> code = tree.to_stata("party")
        """
        leaves = [(n, rule, self._stata_value(node)) for n, node, rule in self._fit.leaf_rules()]
        return stata_code(name, self._frame.columns, self._fit.worded_values, leaves)

    @names_its_arguments
    def summary(self, detail: bool = False, alpha: float = 0.05) -> "Summary":
        """The fit, the pruning sequence, and each leaf's rule and estimates.

        Parameters
        ----------
        detail : bool
            Add the class probabilities, or the learning sample's regression tables, and show all
            of a long sequence.
        {alpha}

        Returns
        -------
        Summary
            It prints as text, and has `as_latex`, `as_html` and `as_csv`.

        Examples
        --------
        >>> latex = tree.summary(detail=True).as_latex()
        """
        from ..report import tables  # statsmodels is slow to import, and only this needs it

        arguments.flag("detail", detail)
        arguments.proper_share("alpha", alpha)
        chosen = {k: f"{v:g}" for k, v in self.settings.items() if v is not None and k != "seed"}
        sizes = {"Learning sample": self.nobs_learning, "Test sample": self.nobs_test}
        top = tables.facts_table(
            f"{self._kind} Tree Results",
            {
                "Dep. Variable": self._frame.outcome.name,
                **self.model._summary_rows(),
                **chosen,
                "Seed": str(self.seed),
            },
            self._frame.summary_rows()
            | {name: str(size) for name, size in sizes.items() if self.nobs_test}
            | {"No. Leaves": str(self.n_leaves)}
            | self._fit_facts(),
        )
        rules = [[str(node), rule] for node, rule in self.leaves.rule.items()]
        sequence, notes = self._sequence_table(detail)
        estimates, more_notes = self._leaf_tables(detail, alpha)
        leaves = tables.Table(rules, ["node", "rule"], "Leaves", labels=(0, 1))
        return tables.Summary([top, sequence, leaves, *estimates], notes + more_notes)

    @names_its_arguments
    def plot_pruning(self, ax: "Axes | None" = None) -> "Figure":
        """Plot `sequence`: each subtree's risk, in and out of sample, with this tree marked.

        Parameters
        ----------
        {ax}

        {figure}

        Examples
        --------
        >>> figure = tree.plot_pruning()
        """
        from ..report import plots

        risk = "Misclassification cost" if self._frame.classes else "Mean squared error"
        return plots.pruning(self.sequence, self.n_leaves, self._held_out_name, risk, ax)

    @names_its_arguments
    def plot_tree(
        self, node: int = 1, max_leaves: int | None = 32, ax: "Axes | None" = None
    ) -> "Figure":
        """Draw the tree. A row that meets a split's condition goes left.

        A leaf shows its number, its estimates as in `leaves`, and its rows in the learning sample.

        Parameters
        ----------
        node : int
            Draw the branch under this node. By default, the whole tree.
        max_leaves : int or None
            A larger tree shows the splits that gain most, and a dashed box for each branch that
            is left out. None draws every leaf.
        {ax}
            On given axes, the text is shrunk to fit.

        {figure}

        Examples
        --------
        >>> figure = tree.plot_tree(max_leaves=4)
        """
        from ..report import plots

        nodes, node = self._fit.nodes, self._checked_node(node)
        most = np.inf if max_leaves is None else arguments.whole("max_leaves", max_leaves, 2)
        opened = open_splits(nodes, node, most)
        lines = box_lines(
            nodes, self._fit.conditions(), list(leaf_terms(self._frame)), node, opened
        )
        closed = {n for n in lines if n not in opened and not nodes.is_leaf[n]}
        return plots.tree(lines, opened, closed, ax)

    plot_importance = does_not_apply("plot_importance", _FOREST)
    plot_partial_dependence = does_not_apply("plot_partial_dependence", _FOREST)
    plot_calibration = does_not_apply("plot_calibration", _FOREST)
    plot_error_curve = does_not_apply("plot_error_curve", "it is one tree; see plot_pruning")
    plot_tuning = does_not_apply("plot_tuning", "its size is chosen by pruning; see plot_pruning")

    def _checked_node(self, node: int) -> int:
        if arguments.whole("node", node, 1) not in self._fit.nodes.index:
            raise arguments.refuse("node", node, "the number of a node in `nodes`")
        return int(node)

    @property
    def _method(self) -> str:
        if self.settings["bootstraps"]:
            return "Bootstrap"
        return "V-fold Cross Validation" if self.settings["vcv"] else "Learning and Test Sample"

    @property
    def _held_out_name(self) -> str:
        return "test" if self.nobs_test else "CV" if self.settings["vcv"] else "bootstrap"

    def _sequence_table(self, detail: bool) -> tuple["Table", list[str]]:
        from ..report.tables import Table

        sequence = self.sequence[::-1].dropna(axis=1, how="all")
        notes = ["* marks this tree in the pruning sequence."]
        if not detail and len(sequence) > _SEQUENCE_ROWS:
            first = max(0, self._fit.step - _SEQUENCE_ROWS // 2)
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

    @abstractmethod
    def _stata_value(self, node: int) -> Any: ...

    @abstractmethod
    def _fit_facts(self) -> dict[str, str]: ...

    @abstractmethod
    def _leaf_tables(self, detail: bool, alpha: float) -> tuple[list["Table"], list[str]]: ...
