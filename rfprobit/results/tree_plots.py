"""The plotting methods of one honest tree. Each draws on `ax`, or on a new figure."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import arguments
from ..arguments import names_its_arguments
from .refusals import does_not_apply
from .tree_boxes import box_lines, open_splits

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class TreePlots:
    """For one honest tree."""

    @names_its_arguments
    def plot_pruning(self: Any, ax: "Axes | None" = None) -> "Figure":
        """Plot `sequence`: each subtree's risk, in and out of sample, with this tree marked.

        Parameters
        ----------
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        from ..report import plots

        risk = "Misclassification cost" if self._sample.outcome.classes else "Mean squared error"
        return plots.pruning(self.sequence, self.n_leaves, self._held_out_name, risk, ax)

    @names_its_arguments
    def plot_tree(
        self: Any, node: int = 1, max_leaves: int | None = 32, ax: "Axes | None" = None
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
        ax : Axes, optional
            Where to draw, with the text shrunk to fit. By default, a figure as large as needed.

        Returns
        -------
        Figure
        """
        from ..report import plots

        nodes = self.nodes
        if arguments.whole("node", node, 1) not in nodes.index:
            raise arguments.refuse("node", node, "the number of a node in `nodes`")
        most = np.inf if max_leaves is None else arguments.whole("max_leaves", max_leaves, 2)
        opened = open_splits(nodes, node, most)
        lines = box_lines(nodes, self.tree_text(), node, opened)
        closed = {n for n in lines if n not in opened and not nodes.is_leaf[n]}
        return plots.tree(lines, opened, closed, ax)

    _FOREST = "it needs out-of-bag predictions, as from CRTrees.fit_forest"
    plot_importance = does_not_apply("plot_importance", _FOREST)
    plot_partial_dependence = does_not_apply("plot_partial_dependence", _FOREST)
    plot_calibration = does_not_apply("plot_calibration", _FOREST)
    plot_error_curve = does_not_apply("plot_error_curve", "it is one tree; see plot_pruning")
    plot_tuning = does_not_apply("plot_tuning", "its size is chosen by pruning; see plot_pruning")
