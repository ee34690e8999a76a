"""Average effects with their covariance, under the names of statsmodels' marginal effects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import patsy

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..effects.estimand import Label
from ..effects.estimate import Estimate, WaldTest
from ..effects.margins import DEBIASER, EffectTable
from ..effects.request import METHODS, Request
from ..effects.sensitivity import Strength, bounds, robustness
from ..errors import InputError
from ..frame import ModelFrame, needs_sample
from ..inference.intervals import Inference
from ..progress import long_call
from ..report.numbers import fixed, number, show
from .frames import ResultsFrame

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..report.tables import Summary
    from .out_of_sample import OutOfSampleResults

Numbers: TypeAlias = np.ndarray | Sequence[float] | Sequence[Sequence[float]]
Restrictions: TypeAlias = str | Sequence[str] | Numbers | tuple[Numbers, Numbers | float]


class Names(NamedTuple):
    """What statsmodels' `summary_col` reads from a model."""

    endog_names: str
    exog_names: list[str]


@with_shared_text
class Effects:
    """Effects by variable. One that the data cannot identify is NaN; `details` gives the cause.

    Examples
    --------
    The examples of all methods start from these effects, of the fit in `OutOfSampleResults`.

    >>> effects = res.get_margeff()
    """

    def __init__(
        self,
        table: EffectTable,
        request: Request,
        results: "OutOfSampleResults",
        index: pd.Index | None = None,
    ) -> None:
        """`index` stands for the table's own."""
        frame, self._request, self.method = results._frame, request, request.method
        self._results: OutOfSampleResults | None = results
        self._progress, self._heading = results._progress, METHODS[request.method]
        self._outcome, self._counts = frame.outcome, frame.source.counts
        self._sample_index = frame.sample.index if frame.has_rows else None
        self._logs, self._debiaser = table.logs, table.debiaser

        reason = "a mean of zero or less has no logarithm"
        reason = "a mean outside (0, 1) has no odds" if self.method == "oddsratio" else reason
        reason = reason if request.log or table.logs else "a term is undefined there"
        self._tested = estimate = table.estimate.identified(reason)  # the logarithms of ratios
        self._null = np.zeros(len(estimate.values))
        self._estimate = estimate.exp() if table.logs else estimate

        index = table.row_index(frame) if index is None else index
        self._labels = [one for one in table.labels for _ in range(len(index) // len(table.labels))]
        self._rows = _details(self._labels, estimate, index)
        errors = results._fit.cross_fit_type.error_methods.get(request.errors or "")
        self._notes = [_describe(errors, table.debiaser), *table.notes]
        facts = {"Dep. Variable": frame.outcome.name, "Method": request.method, "At": request.at}
        facts |= {"Estimator": "plug-in" if request.errors else "debiased", **frame.summary_rows()}
        facts |= {"Event": show(frame.classes[1])} if len(frame.classes) == 2 else {}
        facts |= {f"At {name}": str(value) for name, value in request.atexog.items()}
        trimmed = request.trim and any(np.isnan(label.step) for label in table.labels)
        self._facts = facts | ({"Trim": f"{request.trim:g}"} if trimmed else {})

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_results": None}  # a pickle of effects holds no covariates

    @property
    def params(self) -> pd.Series:
        """The effects; also `margeff`."""
        return pd.Series(self._estimate.values.copy(), self._rows.index)

    @property
    def bse(self) -> pd.Series:
        """Their standard errors; also `margeff_se`."""
        return pd.Series(self._estimate.se, self._rows.index)

    margeff, margeff_se = params, bse

    @property
    def tvalues(self) -> pd.Series:
        """Each effect over its standard error; for a ratio, on the scale of logarithms."""
        return pd.Series(self._infer(0.05).statistic, self._rows.index)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided, from t with each effect's degrees of freedom, or from the normal."""
        return pd.Series(self._infer(0.05).pvalue, self._rows.index)

    @property
    def details(self) -> pd.DataFrame:
        """Each effect's variable, the change measured, its step, overlap, rows, problem and df."""
        return self._rows.copy()

    @property
    def influence(self) -> pd.DataFrame:
        """Each row's influence on each debiased effect, with its sampling weight in it.

        An effect's error is about the mean of its column, so its variance is that of the mean:
        over rows, or over clusters' sums. A term for the model's own noise may be added to that.
        """
        if self._request.errors:
            raise InputError("A plug-in has no influence function: its errors are the fit's.")
        scale = np.where(self._rows.problem == "", self.nobs, np.nan)
        return pd.DataFrame(
            self._by_row("influence").T * scale, self._sample_index, self._rows.index
        )

    @property
    def rows(self) -> pd.DataFrame:
        """Whether each effect averages over each row, after `trim`, `by` and missing values."""
        if self._request.at != "overall":
            raise InputError("Effects at one point average over no rows.")
        return pd.DataFrame(self._by_row("rows").T, self._sample_index, self._rows.index, copy=True)

    @property
    def facts(self) -> dict[str, str]:
        """The head of the summary: the outcome, where and how effects are taken, and the sample."""
        return dict(self._facts)

    @property
    def nobs(self) -> int:
        """The number of rows in the estimation sample."""
        return self._counts.rows

    @property
    def model(self) -> Names:
        """The names of the outcome and of the rows, under which `summary_col` looks for them."""
        return Names(self._outcome.name, self.labels)

    @names_its_arguments
    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """The confidence intervals.

        Parameters
        ----------
        {alpha}

        Returns
        -------
        DataFrame
            The lower and the upper end of each.

        Examples
        --------
        >>> effects.conf_int(0.1).shape
        (3, 2)
        """
        return pd.DataFrame(np.column_stack(self._infer(alpha)[2:]), self._rows.index)

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the effects.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> effects.cov_params().shape
        (3, 3)
        """
        return pd.DataFrame(self._estimate.covariance.copy(), self._rows.index, self._rows.index)

    @names_its_arguments
    def wald_test(self, r_matrix: Restrictions | None = None) -> WaldTest:
        """Test restrictions on the effects jointly; by default, that all are zero.

        Parameters
        ----------
        r_matrix : str, list or array_like, optional
            A name or a list of names, of rows or of variables, whose effects are all zero; or
            restrictions in text, such as "a = 2 * b, c = 0"; or a matrix R, or a pair (R, q).

        Returns
        -------
        WaldTest

        Examples
        --------
        >>> effects.wald_test(["age", "college"]).df
        2
        """
        matrix, expected = self._restrictions(r_matrix)
        used = matrix.any(axis=0)
        if np.isnan(self._estimate.values[used]).any():
            unknown = self._rows.index[used & np.isnan(self._estimate.values)].tolist()
            raise InputError(f"The test involves effects that are not identified: {unknown}.")
        if expected is None:
            return self._tested.wald_test(matrix, matrix @ self._null, self._counts.clusters)
        return self._estimate.wald_test(matrix, expected, self._counts.clusters)

    @names_its_arguments
    def t_test(self, r_matrix: Restrictions) -> "LinearCombinations":
        """Estimate linear combinations of the effects, and test each alone.

        Parameters
        ----------
        r_matrix : str, list or array_like
            Combinations of `labels` in text, such as "d[T.b] - d[T.a]" or, for subgroups,
            "d | 1 - d | 0 = 0.1"; or a matrix R, or a pair (R, q).

        Returns
        -------
        LinearCombinations
            With the least degrees of freedom of the effects that each uses.

        Examples
        --------
        >>> by_college = res.get_margeff(variables="age", by="college")
        >>> by_college.t_test("age | 1 - age | 0").conf_int().shape
        (1, 2)
        """
        if r_matrix is None:
            raise arguments.refuse("r_matrix", r_matrix, 'a combination such as "a - b"')
        return LinearCombinations(self, *self._restrictions(r_matrix))

    @names_its_arguments
    @long_call
    def sensitivity(
        self, benchmark: str | Sequence[str | Sequence[str]] | None = None, alpha: float = 0.05
    ) -> ResultsFrame:
        """How strong an omitted confounder must be to explain each effect away.

        Its strength is two shares: `r2_y`, of the outcome's residual variance, and
        `r2_d`, of the variance of the Riesz representer. In a linear model these are its
        partial R-squared with the outcome and with the variable.

        Parameters
        ----------
        benchmark : str or list, optional
            Covariates whose own strength is shown, each found by fitting again without it. An
            inner list is left out together.
        {alpha}

        Returns
        -------
        ResultsFrame
            `effect`; the robustness value `rv`, at which two equal shares could make it zero; and
            `rv_alpha`, at which its interval could reach zero. With `benchmark`, a row for each
            effect and covariate, with the two shares, and the `lower` and `upper` bound on the
            effect under a confounder as strong.

        References
        ----------
        Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis (2022), "Long story short: omitted
        variable bias in causal machine learning".

        Examples
        --------
        >>> effects.sensitivity(benchmark="age").index.tolist()
        [('selfLR', 'age'), ('college', 'age')]
        """
        request, alpha = self._request, arguments.proper_share("alpha", alpha)
        if request.errors or request.log or request.is_ratio:
            raise InputError('sensitivity is for debiased effects with method "dydx" or "dyex".')
        by_row: dict[str, Any] = {k: self._by_row(k) for k in ("representers", "residuals")}
        weights = self._with_sample()._fit.cross_fit.population.weights
        values, full = (
            self._estimate.values,
            Strength.of(replace(self._estimate, **by_row), weights),
        )
        table = pd.DataFrame({"effect": values, **robustness(self._estimate, full, alpha)})
        notes = [
            "A confounder that explains under rv of both the outcome's residual variance and the "
            "representer's variance cannot make the effect zero; under rv_alpha, it cannot move "
            f"the {100 * (1 - alpha):g}% interval to zero."
        ]
        if benchmark is None:
            return ResultsFrame._of(table.set_axis(self._rows.index), "Sensitivity", notes)
        parts = []
        for names in arguments.candidates("benchmark", benchmark, self._covariates):
            if (kept := ~self._rows.variable.isin(names).to_numpy()).any():
                short = Strength.of(self._without(names), weights)
                found = bounds(values[kept], Strength(*(v[kept] for v in full)), short)
                parts.append(table[kept].assign(benchmark=" + ".join(names), **found))
        if not parts:
            raise InputError("benchmark must name a covariate, and not the effect's own variable.")
        table = pd.concat(parts).sort_index(kind="stable")
        table = table.set_axis(self._rows.index[table.index]).set_index("benchmark", append=True)
        notes.append("lower and upper bound the effect under one as strong as the benchmark.")
        return ResultsFrame._of(table, "Sensitivity", notes)

    @names_its_arguments
    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The effects and their inference.

        Parameters
        ----------
        {alpha}

        Returns
        -------
        DataFrame
            Under statsmodels' column names.

        Examples
        --------
        >>> effects.summary_frame().columns[:2].tolist()
        ['dy/dx', 'Std. Err.']
        """
        names = [
            self._heading,
            "Std. Err.",
            "z",
            "Pr(>|z|)",
            "Conf. Int. Low",
            "Cont. Int. Hi.",
        ]
        columns = [self._estimate.values, self.bse.to_numpy(), *self._infer(alpha)]
        return pd.DataFrame(np.column_stack(columns), self._rows.index, names)

    @names_its_arguments
    def summary(self, alpha: float = 0.05) -> "Summary":
        """The effects as a table, with what each measures and its overlap.

        Parameters
        ----------
        {alpha}

        Returns
        -------
        Summary
            It prints as text, and has `as_latex`, `as_html` and `as_csv`.

        Examples
        --------
        >>> latex = effects.summary().as_latex()
        """
        from ..report import tables  # statsmodels is slow to import, and only this needs it

        header, cells = self.table(alpha)
        rows = [[label, *row] for label, row in zip(self.labels, cells, strict=True)]
        facts = list(self._facts.items())
        top = tables.facts_table("Average Partial Effects", dict(facts[::2]), dict(facts[1::2]))
        details = [
            [label, row.change, str(row.nobs), fixed(row.overlap), show(round(row.df, 1))]
            for label, row in zip(self.labels, self._rows.itertuples(), strict=True)
        ]
        names, shown = ["", "change", "rows", "overlap", "df"], 4 + np.isfinite(self._rows.df).any()
        below = tables.Table([row[:shown] for row in details], names[:shown], labels=(0, 1))
        overlap = (
            "Overlap: for levels, the share of rows that could have either; for a number, the "
            "share of its variance that the other variables leave free."
        )
        notes = self.notes + [overlap] * bool(self._rows.overlap.notna().any())
        return tables.Summary([top, tables.Table(rows, ["", *header]), below], notes)

    @names_its_arguments
    def plot(self, alpha: float = 0.05, ax: "Axes | None" = None) -> "Figure":
        """Plot each effect with its interval; subgroups and classes get a marker each.

        Effects at several values of a variable in `atexog` are drawn along it, as by Stata's
        marginsplot.

        Parameters
        ----------
        {alpha}
        {ax}

        {figure}

        Examples
        --------
        >>> figure = effects.plot()
        """
        from ..report import plots

        frame = self.conf_int(alpha).set_axis(["ci_lower", "ci_upper"], axis=1)
        label = f"Effect on {self._outcome.name} ({self._heading}), {100 * (1 - alpha):g}% interval"
        frame, null = frame.assign(predicted=self._estimate.values), float(self._logs)
        if frame.index.nlevels == 1 or not self._request.listed:
            return plots.intervals(frame, label, ax, null)
        frame = frame.rename_axis(["effect", *frame.index.names[1:]]).swaplevel(0, 1)
        if len(frame.index.unique(1)) == 1:  # then no legend names the effect
            label = label.replace("Effect", f"Effect of {frame.index[0][1]}", 1)
        discrete = frame.index.get_level_values(0).dtype.kind not in "fiumM"
        return plots.dependence(frame, discrete, label, ax, null)

    def table(self, alpha: float) -> tuple[list[str], list[list[str]]]:
        """The estimates as the summary words them.

        Parameters
        ----------
        {alpha}

        Returns
        -------
        header : list of str
        cells : list of list of str

        Examples
        --------
        >>> effects.table(0.05)[0][:2]
        ['dy/dx', 'std err']
        """
        letter = "z" if np.isinf(self._estimate.df).all() else "t"
        header = [
            self._heading,
            "std err",
            letter,
            f"P>|{letter}|",
            f"[{alpha / 2:g}",
            f"{1 - alpha / 2:g}]",
        ]
        formats = (number, number, fixed, fixed, number, number)
        cells = [
            [form(v) for form, v in zip(formats, row, strict=True)]
            for row in self.summary_frame(alpha).to_numpy()
        ]
        return header, [[row[0] or "n.i.", *row[1:]] for row in cells]

    @property
    def notes(self) -> list[str]:
        """What the estimates are, and why any are missing."""
        problems = pd.Series(self.labels).groupby(self._rows.problem.to_numpy()).agg(", ".join)
        notes = [*self._notes, *dict.fromkeys(one.remark for one in self._labels if one.remark)]
        if (df := self._rows.df[self._rows.problem == ""]).nunique() > 1:
            notes.append(f"Each effect has its own degrees of freedom, of at least {df.min():.1f}.")
        causes = [(cause, names) for cause, names in problems.items() if cause]
        notes += [f"n.i.: not identified ({cause}): {names}." for cause, names in causes]
        if any(cause == "no overlap" or cause.startswith("determine") for cause, _ in causes):
            notes.append("If one variable is made from others, write it so: I(x**2), or a*b.")
        return notes

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    @property
    def labels(self) -> list[str]:
        """Each row's name as text."""
        return [
            " | ".join(map(str, key)) if isinstance(key, tuple) else str(key)
            for key in self._rows.index
        ]

    def _infer(self, alpha: float) -> Inference:
        tested, alpha = self._tested, arguments.proper_share("alpha", alpha)
        statistic, pvalue, *ends = replace(tested, values=tested.values - self._null).infer(alpha)
        with np.errstate(over="ignore"):
            ends = [np.exp(end) if self._logs else end + self._null for end in ends]
        return Inference(statistic, pvalue, *ends)

    def _with_sample(self) -> "OutOfSampleResults":
        if self._results is None or not self._results._frame.has_rows:
            raise needs_sample()
        return self._results

    def _by_row(self, name: str) -> np.ndarray:
        """An array of the estimate that is as long as the sample, which saved effects lack."""
        if (found := getattr(self._estimate, name)) is not None:
            return found
        fit = self._with_sample()._fit
        if self._debiaser != DEBIASER:
            raise InputError(
                "These effects were saved by release 0.1, whose method this one lacks. For new "
                "ones, name the variables in get_margeff."
            )
        return getattr(fit.computed_effects and fit.computed_effects.estimate, name)

    def _covariates(self, given: Any) -> tuple[str, ...]:
        names = tuple(arguments.candidates("benchmark", given, str))
        for name in names:
            arguments.one_of("benchmark", name, self._with_sample()._frame.readers)
            if name in self._request.atexog:
                raise InputError(f"{name!r} is held by atexog, so it cannot be a benchmark too.")
        return names

    def _without(self, names: Sequence[str]) -> Estimate:
        """The other variables' effects, from the same learner fitted without these variables."""
        results, request = self._with_sample(), self._request
        others, by = [v for v in dict.fromkeys(self._rows.variable) if v not in names], request.by
        by = results._frame.sample.frame[by].to_numpy() if isinstance(by, str) else by
        contrasts = {name: pair for name, pair in request.contrasts.items() if name in others}
        request = replace(request, variables=others, contrasts=contrasts, by=by)
        if isinstance(request.step, Mapping):
            request = replace(request, step={k: v for k, v in request.step.items() if k in others})
        short = results._refitted(results._frame.without(names))
        return short._fit.margins.effects(request).estimate

    def _restrictions(self, given: Any) -> tuple[np.ndarray, Any]:
        """R and q. There is no q if rows were only named, to be tested against no effect."""
        labels, variables = np.array(self.labels), self._rows.variable.to_numpy()
        names = list(labels) if given is None else [given] if isinstance(given, str) else given
        known = {*labels, *variables}
        if isinstance(names, list) and all(
            isinstance(name, str) and name in known for name in names
        ):
            return np.eye(len(labels))[np.isin(labels, names) | np.isin(variables, names)], None
        try:
            constraint = patsy.DesignInfo(self.labels).linear_constraint(given)
        except (patsy.PatsyError, ValueError) as error:
            raise InputError(
                f"r_matrix cannot be read: {error}. The rows are {self.labels}."
            ) from None
        return constraint.coefs, constraint.constants[:, 0]


class LinearCombinations(Effects):
    """The result of `Effects.t_test`. It also has the names of statsmodels' contrasts.

    Examples
    --------
    >>> effects.t_test("college - 10 * age").effect.shape
    (1,)
    """

    effect = property(lambda self: self.params.to_numpy(), doc="The combinations' values.")
    sd = property(lambda self: self.bse.to_numpy(), doc="Their standard errors.")
    tvalue = property(lambda self: self.tvalues.to_numpy().squeeze(), doc="Of each test.")
    pvalue = property(lambda self: self.pvalues.to_numpy().squeeze(), doc="Of each test.")

    def __init__(self, effects: Effects, matrix: np.ndarray, expected: np.ndarray | None) -> None:
        self.__dict__ |= effects.__dict__
        estimate, self._of, self._matrix = effects._estimate, effects, matrix
        values = matrix @ np.where(estimate.finite, estimate.values, 0)
        self._tested = self._estimate = estimate = estimate.transformed(values, matrix)
        self._null = np.full(len(matrix), float(effects._logs)) if expected is None else expected
        self._heading, self._logs, self._notes = "coef", False, effects._notes[:1]
        names = [_combination(row, effects.labels) for row in matrix]
        names = [f"{n} = {q:g}" if q else n for n, q in zip(names, self._null, strict=True)]
        self._labels = [Label(name, name, "combination") for name in names]
        self._rows = _details(self._labels, estimate, pd.Index(names))

    def _by_row(self, name: str) -> np.ndarray:
        if name not in ("rows", "influence"):
            raise InputError("sensitivity is for effects, and not for their combinations.")
        found = np.nan_to_num(self._of._by_row(name))
        return (self._matrix != 0) @ found if name == "rows" else self._matrix @ found


def _combination(factors: np.ndarray, labels: Sequence[str]) -> str:
    terms = (
        f"{'-' if factor < 0 else '+'} {f'{abs(factor):g} * ' * bool(abs(factor) != 1)}{label}"
        for factor, label in sorted(zip(factors, labels, strict=True), key=lambda t: t[0] < 0)
        if factor
    )
    return " ".join(terms).removeprefix("+ ") or "0"


def _details(labels: Sequence[Label], estimate: Estimate, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(labels, index)[["variable", "step", "change"]].assign(
        overlap=estimate.overlap,
        nobs=estimate.n_rows,
        problem=np.array(estimate.problems, object),
        df=estimate.df,
    )


def curve_frame(means: Effects, alpha: float, frame: ModelFrame) -> pd.DataFrame:
    """Mean outcomes along a variable, with their band."""
    columns, notes = ["predicted", "se", "ci_lower", "ci_upper"], means.notes
    table = means.summary_frame(alpha).iloc[:, [0, 1, 4, 5]].set_axis(columns, axis=1)
    if frame.classes:
        # An interval wholly outside [0, 1] shows an extrapolation that has run away.
        astray = (table.ci_upper < 0) | (table.ci_lower > 1)
        table = table.mask(astray).clip(0, 1)
        notes += ["NaN: the estimate extrapolates to outside [0, 1]."] * bool(astray.any())
    table.attrs["note"] = " ".join(notes)
    return table


def _describe(plug_in_errors: str | None, debiaser: str) -> str:
    if plug_in_errors:
        return (
            f"Plug-in estimates, with standard errors by the {plug_in_errors}. Intervals are "
            "for the estimator's expected value, whose effects are shrunk towards zero."
        )
    how = "Riesz regression" if debiaser == DEBIASER else "the spline dictionary of release 0.1"
    return (
        f"Effects are debiased by {how}, with standard errors from the influence function. "
        "Intervals are for the population's average effect."
    )
