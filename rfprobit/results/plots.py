"""The plotting methods of forests and their kin. Each draws on `ax`, or on a new figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..errors import InputError
from ..report.numbers import show
from .fit_tables import FitTables
from .refusals import does_not_apply

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LOSSES = ["oob_loss", "validation_loss", "chosen"]


class FitPlots(FitTables):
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
            does_not_apply("plot_error_curve", "it is not one sequence of trees")(self)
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

    plot_tree = does_not_apply("plot_tree", "it is for one honest tree, from CRTrees.fit")
    plot_pruning = does_not_apply("plot_pruning", "it is for one honest tree, from CRTrees.fit")

    @property
    def _mean_name(self: Any) -> str:
        name, classes = self._sample.outcome.name, self._shown_classes
        if len(classes) == 1:
            return f"Pr({name} = {show(classes[0])})"
        return "Probability" if classes else f"Mean of {name}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
