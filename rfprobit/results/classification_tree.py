"""The results of a classification tree."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from ..io import targets
from ..report.numbers import number
from .crtree import TreeResults

if TYPE_CHECKING:
    from ..report.tables import Table


class ClassificationTreeResults(TreeResults):
    """An honest classification tree. Its risk is the misclassification cost under the priors.

    Examples
    --------
    >>> rfprobit.CRTrees.from_formula("vote ~ selfLR", data).fit(seed=1).classes
    [0, 1]
    """

    _kind, _saved_as = "Classification", "classification tree"
    _target_layout = targets.classification

    @property
    def classes(self) -> list[Hashable]:
        """The outcome's values, in order."""
        return list(self._frame.classes)

    def _stata_value(self, node: int) -> Any:
        return self.classes[int(self._fit.tree.values[node, -1])]

    def _fit_facts(self) -> dict[str, str]:
        name = self._held_out_name
        facts = {
            "Cost (in sample)": self.risk,
            f"Cost ({name})": self.test_risk,
            f"Std. err. ({name})": self.test_se,
        }
        return {label: text for label, value in facts.items() if (text := number(value))}

    def _leaf_tables(self, detail: bool, alpha: float) -> tuple[list["Table"], list[str]]:
        from ..report.tables import Table

        leaves = self._fit.nodes[self._fit.nodes.is_leaf]
        rows = [
            [str(node), str(label), str(n), number(cost)]
            for node, label, n, cost in leaves[["value", "n", "cost"]].itertuples()
        ]
        tables = [Table(rows, ["node", "class", "n", "cost"], "Leaf estimates", labels=(0, 1))]
        if detail:
            shares = [
                [str(node), str(label), number(share)]
                for node, *row in leaves[[f"p[{label}]" for label in self.classes]].itertuples()
                for label, share in zip(self.classes, row, strict=True)
            ]
            header = ["node", "class", "probability"]
            tables.append(Table(shares, header, "Class probabilities", labels=(0, 1)))
        return tables, ["A leaf's cost is that of its class on the rows that grew the tree."]
