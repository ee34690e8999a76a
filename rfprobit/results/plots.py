"""The plotting methods of results, and the tables that only they need.

Each draws on `ax`, or on a new figure, and returns the Figure.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..errors import InputError
from ..report.numbers import show
from .calibration import calibration_table
from .causes import Comparisons, UserVariable
from .surface import grid_of, mean_surface
from .tree_boxes import box_lines, open_splits

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LOSSES = ["oob_loss", "validation_loss", "chosen"]


def _does_not_apply(name: str, reason: str) -> Callable[..., NoReturn]:
    def refuse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError(f"{name} does not apply to {type(self).__name__}: {reason}.")

    refuse.__doc__ = f"Does not apply: {reason}."
    return refuse


class FitPlots:
    """For results that predict their own sample out of sample."""

    @names_its_arguments
    def plot_importance(
        self: Any,
        kind: str = "permutation",
        loss: str | None = None,
        top: int | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Plot `importance`, the largest first, with one standard error either way.

        Parameters
        ----------
        kind, loss : str, optional
            As in `importance`.
        top : int, optional
            Show only this many variables.
        ax : Axes, optional
            Where to draw. By default, on a new figure that grows with the variables.

        Returns
        -------
        Figure
        """
        from ..report import plots

        table = self.importance(kind, loss).sort_values(
            "importance", ascending=False, kind="stable"
        )
        table = table if top is None else table.head(arguments.whole("top", top, 1))
        measure = "error" if loss else self._reading.loss_name
        label = f"Rise in {self._held_out[0]} {measure} when permuted"
        label = "Gain of the variable's splits" if kind == "gain" else label
        return plots.bars(table.importance, table.se, label, ax)

    @names_its_arguments
    def plot_error_curve(
        self: Any, data: Any = None, which: str = "loss", ax: "Axes | None" = None
    ) -> "Figure":
        """Plot `error_curve`: the out-of-sample fit as trees are added.

        Parameters
        ----------
        data : DataFrame or (endog, exog), optional
            Validation data, for a second curve.
        which : {"loss", "error"}
            The model's own loss; or the error rate, or root mean squared error.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        from ..report import plots

        if not hasattr(self, "error_curve"):
            _does_not_apply("plot_error_curve", "it is not one sequence of trees")(self)
        arguments.one_of("which", which, ("loss", "error"))
        table = self.error_curve(data)
        curves = {self._held_out[1]: table[f"oob_{which}"]}
        curves |= {} if data is None else {"validation": table[f"validation_{which}"]}
        error = "error rate" if self._sample.outcome.classes else "root mean squared error"
        measure = error if which == "error" else self._reading.loss_name
        return plots.error_curve(curves, "Trees", _capital(measure), ax)

    @names_its_arguments
    def plot_tuning(self: Any, along: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """Plot `tuning`: each candidate's loss, with the chosen one ringed.

        Each choice of the other settings has a line, and the six best are named. Their losses on
        validation data are grey. A stack shows each learner's weight and loss.

        Parameters
        ----------
        along : str, optional
            The setting on the horizontal axis. By default, the one with most values.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        from ..report import plots

        table, loss = self.tuning, f"{self._held_out[0]} {self._reading.loss_name}"
        if "learner" in table:
            arguments.one_of("along", along, (None,))
            return plots.learners(table, self.oob_loss, loss, ax)
        # A booster's number of trees follows from its other settings.
        settings = table.drop(columns=[*_LOSSES, "n_trees"], errors="ignore")
        settings = settings.loc[:, settings.nunique(dropna=False) > 1]
        if settings.empty:
            raise InputError(
                "plot_tuning does not apply to this fit: it had only one candidate. "
                'Fit with "auto" or a list of values for some setting.'
            )
        along = along or settings.nunique(dropna=False).idxmax()
        arguments.one_of("along", along, list(settings))
        return plots.tuning(settings, table.filter(_LOSSES), along, loss, ax)

    @names_its_arguments
    def plot_partial_dependence(
        self: Any,
        variable: str | Sequence[str],
        grid: Any = None,
        alpha: float = 0.05,
        debias: bool | str = "auto",
        se: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Plot `partial_dependence` with its band or, for two variables, `joint_dependence`.

        Two numbers get contours, a number and a few levels a line for each level, and other
        pairs shaded cells. Where classes would hide each other, `ax` is divided into panels.

        Parameters
        ----------
        variable : str, or a pair of them
        grid : int, array_like or dict, optional
            As in the method that gives the numbers.
        alpha, debias, se : optional
            As in `partial_dependence`. A pair's surface is a plug-in, and has no band.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        from ..report import plots

        outcome = self._sample.outcome
        if not isinstance(variable, tuple | list):
            table = self.partial_dependence(variable, grid, alpha, debias, se)
            discrete = self._user_variable(variable).discrete
            return plots.dependence(table, discrete, self._mean_name, ax)
        if debias is True or se is not None:
            raise InputError("debias and se apply to one variable: a pair's surface is a plug-in.")
        means = self.joint_dependence(variable, grid).predicted
        first, second = (means.index.unique(level) for level in (0, 1))
        layers = means.to_numpy().reshape(len(first), len(second), -1)
        titles = [f"{outcome.name} = {show(c)}" for c in self._shown_classes] or [""]
        tables = {t: pd.DataFrame(layers[..., k], first, second) for k, t in enumerate(titles)}
        kinds = [self._user_variable(name).discrete for name in variable]
        return plots.surface(tables, kinds, self._mean_name, ax)

    @names_its_arguments
    def joint_dependence(
        self: Any, variables: Sequence[str], grid: Any = None, max_rows: int | None = 2000
    ) -> pd.DataFrame:
        """The mean prediction if every row had each pair of values of two variables.

        This is the plug-in, as with `partial_dependence(debias=False)`: smoothing flattens it,
        and it extrapolates at pairs of values that the data lack.

        Parameters
        ----------
        variables : pair of str
        grid : int or dict, optional
            The number of quantiles, by default 15; or for either variable that, or its values.
            A categorical has all its levels.
        max_rows : int or None
            Average over at most this many rows, drawn by the fit's seed. None takes all.

        Returns
        -------
        DataFrame
            `predicted`, indexed by both variables, and by class if there are more than two.
        """
        if not isinstance(variables, tuple | list) or not len(variables) == len({*variables}) == 2:
            raise arguments.refuse("variables", variables, "the names of two different variables")
        for name in grid if isinstance(grid, Mapping) else ():
            arguments.one_of("A key of grid", name, variables)
        population, classes = self._population, self._shown_classes
        grids = [grid_of(self._user_variable(name), grid, population.weights) for name in variables]
        rows = np.arange(self.nobs)
        if max_rows is not None and arguments.whole("max_rows", max_rows, 1) < self.nobs:
            rows = np.sort(np.random.default_rng(self.seed).choice(rows, max_rows, replace=False))
        index, which = pd.Index(rows), "prob" if len(classes) > 1 else "mean"

        def means(x: np.ndarray) -> np.ndarray:
            return self._reading.predict(self._learner.predict(x), index, which).to_numpy()

        values = mean_surface(self._arrays, population, rows, grids, means)
        grids += [pd.Index(classes, name=self._sample.outcome.name)] if len(classes) > 1 else []
        frame = pd.DataFrame({"predicted": values.ravel()}, pd.MultiIndex.from_product(grids))
        frame.attrs["note"] = f"Plug-in predictions, averaged over {len(rows):,} rows."
        return frame

    @names_its_arguments
    def plot_calibration(
        self: Any, data: Any = None, bins: int = 10, alpha: float = 0.05, ax: "Axes | None" = None
    ) -> "Figure":
        """Plot `calibration`: observed shares against predicted probabilities.

        Parameters
        ----------
        data, bins, alpha : optional
            As in `calibration`.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        from ..report import plots

        table = self.calibration(data, bins, alpha)
        sample = self._held_out[1] if data is None else "validation"
        return plots.calibration(table, f"{self._mean_name}, {sample}", "Observed share", ax)

    @names_its_arguments
    def calibration(
        self: Any, data: Any = None, bins: int = 10, alpha: float = 0.05
    ) -> pd.DataFrame:
        """The observed share of the event, in bins of its predicted probability.

        Parameters
        ----------
        data : DataFrame or (endog, exog), optional
            New rows. By default the estimation sample, predicted out of sample.
        bins : int
            The number of bins, of about equally many rows.
        alpha : float
            One less the level of the Wilson intervals, which allow for weights and clusters.

        Returns
        -------
        DataFrame
            `predicted`, `observed`, `ci_lower`, `ci_upper` and `nobs`, by bin, and by class if
            there are more than two.
        """
        outcome = self._sample.outcome
        if outcome.classes is None:
            _does_not_apply("Calibration", "it predicts a number, not a probability")(self)
        options = arguments.whole("bins", bins, 1, 10**6), arguments.proper_share("alpha", alpha)
        rows = self._data if data is None else self._arrays.held_out(data)
        outputs = self._fitted if data is None else self._learner.predict(rows.x)
        shares = self._reading.target.probabilities(outputs)
        if len(outcome.classes) == 2:
            return calibration_table(shares[:, 1], rows.y == 1, rows, *options)
        tables = [calibration_table(p, rows.y == k, rows, *options) for k, p in enumerate(shares.T)]
        return pd.concat(tables, keys=outcome.classes, names=[outcome.name]).swaplevel()

    plot_tree = _does_not_apply("plot_tree", "it is for one honest tree, from CRTrees.fit")
    plot_pruning = _does_not_apply("plot_pruning", "it is for one honest tree, from CRTrees.fit")

    def _user_variable(self: Any, name: str) -> UserVariable:
        return Comparisons(self._arrays, self._population, "overall", None).variable(name)

    @property
    def _shown_classes(self: Any) -> tuple[Any, ...]:
        """Of two classes, the event says all."""
        classes = self._sample.outcome.classes or ()
        return classes[1:] if len(classes) == 2 else classes

    @property
    def _mean_name(self: Any) -> str:
        name, classes = self._sample.outcome.name, self._shown_classes
        if len(classes) == 1:
            return f"Pr({name} = {show(classes[0])})"
        return "Probability" if classes else f"Mean of {name}"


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
    plot_importance = _does_not_apply("plot_importance", _FOREST)
    plot_partial_dependence = _does_not_apply("plot_partial_dependence", _FOREST)
    plot_calibration = _does_not_apply("plot_calibration", _FOREST)
    plot_error_curve = _does_not_apply("plot_error_curve", "it is one tree; see plot_pruning")
    plot_tuning = _does_not_apply("plot_tuning", "its size is chosen by pruning; see plot_pruning")


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
