"""The results of any model that predicts its own sample out of sample."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..effects.margins import DEBIASER, listed_variables
from ..effects.request import At, Method, Request, plug_in_errors
from ..errors import InputError
from ..families.discrete import Discrete, pseudo_rsquared
from ..fits.base import OutOfSampleFit, TreeSequence
from ..frame import ModelFrame, on_all_rows
from ..inference.calibration import calibration_table
from ..progress import long_call
from ..report.numbers import show
from .base import Exog, Results, WithOutcome
from .effects import Effects, curve_frame
from .frames import Curves, ResultsFrame
from .overlap import Overlap
from .prediction import Predicted
from .refusals import does_not_apply, refusal
from .summaries import fit_summary, importance_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..report.tables import Summary

Debias = bool | Literal["auto"]
Jackknife = Literal["jab", "ij"]
ImportanceKind = Literal["permutation", "gain"]
Grid = int | ArrayLike
_LOSSES = ["oob_loss", "validation_loss", "chosen"]


def _statistic(name: str, doc: str) -> property:
    def get(results: "OutOfSampleResults") -> float:
        if name not in results._fit.family.statistic_names:
            raise AttributeError(f"{type(results).__name__} has no {name}.")
        return results._fit.accuracy.statistics[name]

    return property(get, doc=doc)


@with_shared_text
class OutOfSampleResults(Results[OutOfSampleFit]):
    """A fitted forest, booster, stack or kernel.

    A flexible fit to its own sample is overfitted, so every figure on the estimation sample is out
    of sample: a row is predicted by the trees that did not draw it, or by the fit without its fold.

    Examples
    --------
    The examples of all methods start from this fit.

    >>> import rfprobit
    >>> from statsmodels.datasets import anes96
    >>> data = anes96.load_pandas().data.astype({"vote": int})
    >>> data["college"] = 1 * (data.educ >= 5)
    >>> model = rfprobit.RFProbit.from_formula("vote ~ selfLR + age + college", data)
    >>> res = model.fit(n_trees=100, seed=1)
    """

    _title: ClassVar[str]

    oob_loss = _statistic("oob_loss", "The mean out-of-sample loss, by which tuning chooses.")
    oob_error = _statistic(
        "oob_error", "The out-of-sample share of wrong classes, or root mean squared error."
    )
    oob_cost = _statistic(
        "oob_cost", "Classification: the mean cost of the out-of-bag vote, under the priors."
    )
    rsquared = _statistic("rsquared", "For a number: the out-of-sample R-squared.")
    llf = _statistic("llf", "For classes: the out-of-sample log-likelihood.")
    llnull = _statistic("llnull", "For classes: that of constant probabilities, on the same rows.")

    @property
    def prsquared(self) -> float:
        """For classes: McFadden's pseudo R-squared, out of sample."""
        return pseudo_rsquared({"llf": self.llf, "llnull": self.llnull})

    @property
    def tuning(self) -> pd.DataFrame:
        """Each candidate, or each learner of a stack, with its out-of-sample loss.

        `chosen` marks what was used. A booster's losses are at its best number of trees, which
        flatters them a little; `oob_loss` and `llf` are not flattered.
        """
        return self._fit.tuning

    @names_its_arguments
    @long_call
    def summary(self, effects: bool = True, alpha: float = 0.05) -> "Summary":
        """The settings and the out-of-sample fit, over each variable's effects and importance.

        Parameters
        ----------
        effects : bool
            False shows the importance alone, which is quicker.
        {alpha}

        Returns
        -------
        Summary
            It prints as text, and has `as_latex`, `as_html` and `as_csv`.

        Examples
        --------
        >>> latex = res.summary().as_latex()
        """
        effects = arguments.flag("effects", effects)
        return fit_summary(self, effects, alpha)

    @names_its_arguments
    def pred_table(self, threshold: float | None = None) -> np.ndarray:
        """Count the rows by their class and their out-of-sample prediction.

        Parameters
        ----------
        threshold : float, optional
            With two outcomes, predict the later where its probability is above this.

        Returns
        -------
        ndarray
            The rows with outcome i and prediction j, at [i, j].

        Examples
        --------
        >>> res.pred_table(0.4).shape
        (2, 2)
        """
        family = self._classes_family("pred_table")
        if threshold is None:
            return np.array(self._fit.accuracy.pred_table)
        if len(self._frame.classes) > 2:
            raise arguments.refuse("threshold", threshold, "None with more than two classes")
        arguments.real("threshold", threshold, lambda v: 0 <= v <= 1, "from 0 to 1")
        return self._fit.pred_table(family.probabilities(self._fit.fitted)[:, 1] > threshold)

    @names_its_arguments
    @long_call
    def get_prediction(
        self,
        exog: Exog | None = None,
        which: Literal["mean", "linear", "prob"] | None = None,
        se: Jackknife | None = None,
        n_trees: int | None = None,
    ) -> Predicted:
        """Predictions with standard errors.

        Parameters
        ----------
        {exog}
        which : {"mean", "linear", "prob"}
            As in `predict`. The default is "mean", or "prob" with more than two classes.
        se : {"jab", "ij"}, optional
            For a forest: the jackknife-after-bootstrap (the default), or the infinitesimal one.
        n_trees : int, optional
            For a forest: the trees to use. By default as many as the errors need are grown, and
            not kept.

        Returns
        -------
        Predicted

        Examples
        --------
        >>> res.get_prediction(data.head(2)).summary_frame().columns.tolist()
        ['predicted', 'se', 'ci_lower', 'ci_upper']
        """
        methods, scales = self._fit.cross_fit_type.error_methods, self._fit.family.intervals
        method = arguments.one_of("se", se or next(iter(methods)), methods)
        scale = scales[kind := arguments.one_of("which", which or next(iter(scales)), scales)]
        x, complete, index, outputs = self._outputs(exog)
        errors = self._fit.cross_fit.prediction_errors(x, scale.outputs, method, n_trees)
        trees = f" on {errors.n_trees:,} trees" * bool(errors.n_trees)
        note = (
            f"Standard errors by the {methods[method]}{trees}. Intervals are for the "
            f"{'forest' if trees else 'estimator'}'s expected prediction: they leave out its "
            "smoothing bias."
        )
        if errors.capped:
            note += " The cap on trees was reached, so they are conservative."
            warnings.warn(note, stacklevel=4)
        raw, errors_of_outputs = (
            on_all_rows(v, complete) for v in (errors.raw_variance, errors.se)
        )
        spread = outputs[:, scale.outputs], errors_of_outputs, scale, errors.df
        predicted = self._labelled(outputs, index, kind)
        return Predicted(predicted, note, raw, *spread, errors.n_trees, errors.capped)

    @names_its_arguments
    @long_call
    def get_margeff(
        self,
        at: At = "overall",
        method: Method = "dydx",
        atexog: Mapping[str, Hashable | ArrayLike] | None = None,
        variables: str | Sequence[str] | None = None,
        contrasts: Mapping[str, tuple[Hashable, Hashable]] | None = None,
        step: float | Mapping[str, float] | None = None,
        by: str | ArrayLike | None = None,
        trim: float | None = None,
        debias: Debias = "auto",
        se: Jackknife | None = None,
    ) -> Effects:
        """Average partial effects on the mean outcome, by the user's variables.

        A variable with two values gets the change from the lower to the higher, a categorical a
        row for each level against the first, and any other its average slope. Exclusive
        dummies get the change from the base group, which is in none of them.

        Parameters
        ----------
        at : {"overall", "mean", "median", "zero"}
            The average over the sample, or the effect at one point.
        method : {"dydx", "eyex", "dyex", "eydx", "ratio", "oddsratio"}
            Slopes, or the elasticities of those names in statsmodels. For discrete changes, also
            the ratio of the two average outcomes, or of their odds.
        atexog : dict, optional
            Values at which to hold variables, by name. A list gives a row for each value.
        variables : str or list, optional
            The variables to report. By default, all.
        contrasts : dict, optional
            For a variable, the values (x0, x1) whose difference replaces its usual effect.
        step : float or dict, optional
            How far a slope looks either way. By default an eighth of the variable's spread, and
            for a skewed variable or an elasticity at most a sixteenth of each row's value.
        {by}
        trim : float, optional
            For discrete variables, drop rows whose propensity is below `trim` or above 1 - `trim`.
        {debias}

        Returns
        -------
        Effects

        Examples
        --------
        >>> res.get_margeff(variables="selfLR", by="college").labels
        ['selfLR | 0', 'selfLR | 1']
        """
        errors = plug_in_errors(self._error_methods, debias, se, at, by, trim)
        request = Request.checked(at, method, atexog, variables, contrasts, step, by, trim, errors)
        names = request.variables or list(self._frame.readers)
        is_usual = request.is_usual and names == listed_variables(self._frame)
        table = self._fit.usual_effects() if is_usual else None
        if table and table.debiaser != DEBIASER and variables is not None and self._frame.has_rows:
            table = None  # named variables get this release's method, where that is possible
        return Effects(table or self._fit.margins.effects(request), request, self)

    @names_its_arguments
    @long_call
    def partial_dependence(
        self,
        variable: str,
        grid: Grid | None = None,
        alpha: float = 0.05,
        debias: Debias = "auto",
        se: Jackknife | None = None,
        by: str | ArrayLike | None = None,
    ) -> pd.DataFrame:
        """The mean outcome if every row had each value of a variable, with a pointwise band.

        Parameters
        ----------
        variable : str
            Its name in the data.
        grid : int or array_like, optional
            The values, or their number. By default the levels, or 20 quantiles.
        {alpha}
        {debias}
        {by}

        Returns
        -------
        DataFrame
            `predicted`, `se`, `ci_lower` and `ci_upper`, by value, and by class if there are more
            than two. With `by` it is `Curves`, whose `plot()` draws each subgroup's.

        Examples
        --------
        >>> res.partial_dependence("age", [30, 50, 70]).shape
        (3, 4)
        """
        request = Request(by=by, errors=plug_in_errors(self._error_methods, debias, se))
        frame, margins = self._frame, self._fit.margins
        table, values = margins.curve(variable, grid, request)
        means = Effects(table, request, self, table.row_index(frame, values))
        found = curve_frame(means, alpha, frame)
        if by is None:
            return found
        curves = Curves._of(found, frame.mean_name, [found.attrs["note"]])
        curves.attrs["discrete"] = margins.variable(variable).discrete
        return curves

    @names_its_arguments
    @long_call
    def propensity(self, variable: str) -> pd.Series | pd.DataFrame:
        """Each row's out-of-sample probability of a variable's levels, given the other covariates.

        Parameters
        ----------
        variable : str
            A dummy or a categorical of the model.

        Returns
        -------
        Series or DataFrame
            For two values, the probability of the higher; otherwise a column for each level. It is
            NaN where the variable is missing.

        Examples
        --------
        >>> bool(res.propensity("college").between(0, 1).all())
        True
        """
        return Overlap.of(self._fit, variable).propensity()

    @names_its_arguments
    @long_call
    def balance(self, variable: str, on: Literal["all", "treated"] = "all") -> ResultsFrame:
        """The covariates' standardised differences between a variable's levels.

        Parameters
        ----------
        variable : str
            A dummy or a categorical of the model. Each level is compared with the first.
        on : {"all", "treated"}
            Weight both groups to resemble all rows, or the first level to resemble the other.

        Returns
        -------
        ResultsFrame
            The difference in means over the pooled standard deviation, `before` and `after`
            weighting by inverse propensities.

        Examples
        --------
        >>> res.balance("college").index.tolist()
        ['selfLR', 'age']
        """
        arguments.one_of("on", on, ("all", "treated"))
        return Overlap.of(self._fit, variable).balance(on == "treated")

    @names_its_arguments
    @long_call
    def plot_overlap(self, variable: str, bins: int = 30, ax: "Axes | None" = None) -> "Figure":
        """Plot `propensity`: its histogram among the rows at a level, over that among the others.

        Parameters
        ----------
        variable : str
            A dummy, or a categorical, which gets a panel for each level.
        bins : int
            The number of bins.
        {ax}

        {figure}

        Examples
        --------
        >>> figure = res.plot_overlap("college")
        """
        from ..report import plots

        bins, found = arguments.whole("bins", bins, 1, 1000), Overlap.of(self._fit, variable)
        others = f"{variable} = {show(found.levels[0])}" if len(found.levels) == 2 else "others"
        return plots.overlap(found.histograms(bins), variable, others, ax)

    @names_its_arguments
    @long_call
    def joint_dependence(
        self,
        variables: Sequence[str],
        grid: int | Mapping[str, Grid] | None = None,
        max_rows: int | None = 2000,
    ) -> pd.DataFrame:
        """The mean prediction if every row had each pair of values of two variables.

        This is the plug-in, as with `partial_dependence(debias=False)`: smoothing flattens it,
        and it extrapolates at pairs of values that the data lack.

        Parameters
        ----------
        variables : pair of str
            Their names in the data.
        grid : int or dict, optional
            The number of quantiles, by default 15; or for either variable that, or its values.
            A categorical has all its levels.
        max_rows : int or None
            Average over at most this many rows, drawn by the fit's seed. None takes all.

        Returns
        -------
        DataFrame
            `predicted`, indexed by both variables, and by class if there are more than two.

        Examples
        --------
        >>> res.joint_dependence(["age", "college"], {"age": [30, 60]}).shape
        (4, 1)
        """
        if not isinstance(variables, tuple | list) or not len(variables) == len({*variables}) == 2:
            raise arguments.refuse("variables", variables, "the names of two different variables")
        rows = np.arange(self.nobs)
        if max_rows is not None and arguments.whole("max_rows", max_rows, 1) < self.nobs:
            rows = np.sort(np.random.default_rng(self.seed).choice(rows, max_rows, replace=False))
        frame = self._fit.margins.surface(variables, grid, rows)
        frame.attrs["note"] = f"Plug-in predictions, averaged over {len(rows):,} rows."
        return frame

    @names_its_arguments
    @long_call
    def importance(
        self, kind: ImportanceKind = "permutation", loss: Literal["error"] | None = None
    ) -> pd.DataFrame:
        """The importance of each variable.

        Parameters
        ----------
        {kind}

        Returns
        -------
        DataFrame
            `importance`; `se`, whose scope is in `attrs["note"]`; and `relative`, scaled so that
            the largest is 1.

        Examples
        --------
        >>> res.importance().relative.idxmax()
        'selfLR'
        """
        fit = self._fit
        arguments.one_of("kind", kind, ["permutation"] + ["gain"] * isinstance(fit, TreeSequence))
        arguments.one_of("loss", loss, (None, "error") if kind == "permutation" else (None,))
        if kind == "gain":
            found = self._trees("importance").gain_importance()
        else:
            found = fit.cross_fit.permutation_importance(True) if loss else fit.importance()
        return importance_frame(found, self._frame)

    @names_its_arguments
    @long_call
    def error_curve(self, data: WithOutcome | None = None) -> pd.DataFrame:
        """A forest's or a booster's out-of-sample fit, by the number of trees.

        Parameters
        ----------
        {data}

        Returns
        -------
        DataFrame
            `oob_loss` and `oob_error`; with `data`, also `validation_loss` and `validation_error`.

        Examples
        --------
        >>> res.error_curve().shape
        (100, 2)
        """
        fit, curves = self._trees("error_curve"), {}
        rows = {"oob": None} | ({} if data is None else {"validation": self._frame.held_out(data)})
        for name, own in rows.items():
            curves[f"{name}_loss"], curves[f"{name}_error"] = fit.error_curve(own).T
        index = pd.RangeIndex(1, len(curves["oob_loss"]) + 1, name="n_trees")
        return pd.DataFrame(curves, index, copy=True)

    @names_its_arguments
    def tree(self, b: int) -> pd.DataFrame:
        """One tree of a forest or a booster.

        Parameters
        ----------
        b : int
            Its position, counted from 0.

        Returns
        -------
        DataFrame
            The nodes in breadth-first order. In a booster, a leaf's `value` is added to the index.

        Examples
        --------
        >>> int(res.tree(0).n[1])
        944
        """
        return self._trees("tree").tree(b)

    @names_its_arguments
    def calibration(
        self, data: WithOutcome | None = None, bins: int = 10, alpha: float = 0.05
    ) -> pd.DataFrame:
        """The observed share of the event, in bins of its predicted probability.

        Parameters
        ----------
        {data}
            By default the estimation sample, predicted out of sample.
        bins : int
            The number of bins, of about equally many rows.
        {alpha}
            The intervals are Wilson's, and allow for weights and clusters.

        Returns
        -------
        DataFrame
            `predicted`, `observed`, `ci_lower`, `ci_upper` and `nobs`, by bin, and by class if
            there are more than two.

        Examples
        --------
        >>> res.calibration(bins=4).shape
        (4, 5)
        """
        family, frame = self._classes_family("Calibration"), self._frame
        options = arguments.whole("bins", bins, 1, 10**6), arguments.proper_share("alpha", alpha)
        rows = frame.data if data is None else frame.held_out(data)
        outputs = self._fit.fitted if data is None else self._fit.learner.predict(rows.x)
        shares = family.probabilities(outputs)
        if len(frame.classes) == 2:
            return calibration_table(shares[:, 1], rows.y == 1, rows, *options)
        tables = [calibration_table(p, rows.y == k, rows, *options) for k, p in enumerate(shares.T)]
        return pd.concat(tables, keys=frame.classes, names=[frame.outcome.name]).swaplevel()

    @names_its_arguments
    def plot_importance(
        self,
        kind: ImportanceKind = "permutation",
        loss: Literal["error"] | None = None,
        top: int | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Plot `importance`, the largest first, with one standard error either way.

        Parameters
        ----------
        {kind}
        top : int, optional
            Show only this many variables.
        {ax}

        {figure}

        Examples
        --------
        >>> figure = res.plot_importance(top=2)
        """
        from ..report import plots

        table = self.importance(kind, loss).sort_values(
            "importance", ascending=False, kind="stable"
        )
        table = table if top is None else table.head(arguments.whole("top", top, 1))
        measure = "error" if loss else self._fit.family.loss_name
        label = f"Rise in {self._held_out[0]} {measure} when permuted"
        label = "Gain of the variable's splits" if kind == "gain" else label
        return plots.bars(table.importance, table.se, label, ax)

    @names_its_arguments
    def plot_error_curve(
        self,
        data: WithOutcome | None = None,
        which: Literal["loss", "error"] = "loss",
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Plot `error_curve`: the out-of-sample fit as trees are added.

        Parameters
        ----------
        {data}
        which : {"loss", "error"}
            The model's own loss; or the error rate, or root mean squared error.
        {ax}

        {figure}

        Examples
        --------
        >>> figure = res.plot_error_curve(which="error")
        """
        from ..report import plots

        self._trees("plot_error_curve")
        arguments.one_of("which", which, ("loss", "error"))
        table = self.error_curve(data)
        curves = {self._held_out[1]: table[f"oob_{which}"]}
        curves |= {} if data is None else {"validation": table[f"validation_{which}"]}
        error = "error rate" if self._frame.classes else "root mean squared error"
        measure = error if which == "error" else self._fit.family.loss_name
        return plots.error_curve(curves, "Trees", measure[0].upper() + measure[1:], ax)

    @names_its_arguments
    def plot_tuning(self, along: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """Plot `tuning`: each candidate's loss, with the chosen one ringed.

        Each choice of the other settings has a line, and the six best are named. Their losses on
        validation data are grey. A stack shows each learner's weight and loss.

        Parameters
        ----------
        along : str, optional
            The setting on the horizontal axis. By default, the one with most values.
        {ax}

        {figure}

        Examples
        --------
        >>> figure = res.plot_tuning(along="minsize")
        """
        from ..report import plots

        table, loss = self.tuning, f"{self._held_out[0]} {self._fit.family.loss_name}"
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
        self,
        variable: str | Sequence[str],
        grid: Grid | Mapping[str, Grid] | None = None,
        alpha: float = 0.05,
        debias: Debias = "auto",
        se: Jackknife | None = None,
        ax: "Axes | None" = None,
        by: str | ArrayLike | None = None,
    ) -> "Figure":
        """Plot `partial_dependence` with its band or, for two variables, `joint_dependence`.

        Two numbers get contours, a number and a few levels a line for each level, and other
        pairs shaded cells. Where classes would hide each other, `ax` is divided into panels.
        A pair's surface is a plug-in, and has no band.

        Parameters
        ----------
        variable : str, or a pair of them
            Names in the data.
        grid : int, array_like or dict, optional
            As in the method that gives the numbers.
        {alpha}
        {debias}
        {ax}
        {by}

        {figure}

        Examples
        --------
        >>> figure = res.plot_partial_dependence(["age", "college"])
        """
        from ..report import plots

        margins, frame = self._fit.margins, self._frame
        if not isinstance(variable, tuple | list):
            table = self.partial_dependence(variable, grid, alpha, debias, se, by)  # type: ignore[arg-type]
            return plots.dependence(
                table, margins.variable(str(variable)).discrete, frame.mean_name, ax
            )
        if debias is True or se is not None or by is not None:
            raise InputError(
                "debias, se and by apply to one variable: a pair's surface is a plug-in."
            )
        means = self.joint_dependence(variable, grid).predicted  # type: ignore[arg-type]
        first, second = (means.index.unique(level) for level in (0, 1))
        layers = means.to_numpy().reshape(len(first), len(second), -1)
        titles = [f"{frame.outcome.name} = {show(c)}" for c in frame.classes][-layers.shape[2] :]
        tables = {
            t: pd.DataFrame(layers[..., k], first, second) for k, t in enumerate(titles or [""])
        }
        kinds = [margins.variable(name).discrete for name in variable]
        return plots.surface(tables, kinds, frame.mean_name, ax)

    @names_its_arguments
    def plot_calibration(
        self,
        data: WithOutcome | None = None,
        bins: int = 10,
        alpha: float = 0.05,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Plot `calibration`: observed shares against predicted probabilities.

        Parameters
        ----------
        data, bins, alpha : optional
            As in `calibration`.
        {ax}

        {figure}

        Examples
        --------
        >>> figure = res.plot_calibration(bins=5)
        """
        from ..report import plots

        table = self.calibration(data, bins, alpha)
        sample = self._held_out[1] if data is None else "validation"
        return plots.calibration(table, f"{self._frame.mean_name}, {sample}", "Observed share", ax)

    plot_tree = does_not_apply("plot_tree", "it is for one honest tree, from CRTrees.fit")
    plot_pruning = does_not_apply("plot_pruning", "it is for one honest tree, from CRTrees.fit")

    @property
    def _held_out(self) -> tuple[str, str]:
        return self._fit.cross_fit_type.held_out_name

    @property
    def _error_methods(self) -> list[str]:
        return list(self._fit.cross_fit_type.error_methods)

    def _refitted(self, frame: ModelFrame) -> Self:
        """The same learner, with the same settings, on other covariates."""
        model = copy(self.model)
        model.frame = frame
        fit = getattr(model, "fit_forest", model.fit)
        return fit(**self.settings, n_jobs=self._fit.learner.n_jobs)

    def _trees(self, name: str) -> TreeSequence:
        if not isinstance(self._fit, TreeSequence):
            raise refusal(self, name, "it is not one sequence of trees")
        return self._fit

    def _classes_family(self, name: str) -> Discrete:
        if not isinstance(self._fit.family, Discrete):
            raise refusal(self, name, "it predicts a number, not a probability")
        return self._fit.family
