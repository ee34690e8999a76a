"""Average effects with their covariance, under the names of statsmodels' marginal effects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import patsy
from numpy.typing import ArrayLike

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..effects.estimate import WaldTest
from ..effects.margins import EffectTable
from ..effects.request import METHODS, Request
from ..errors import InputError
from ..fits.base import OutOfSampleFit
from ..frame import ModelFrame
from ..inference.intervals import Inference
from ..report.numbers import fixed, number, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..report.tables import Summary

Restrictions: TypeAlias = str | Sequence[str] | ArrayLike | tuple[ArrayLike, ArrayLike]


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
        fit: OutOfSampleFit,
        names: pd.Index | None = None,
    ) -> None:
        """`names` stand for those of the table's labels."""
        frame, self._request, self.method = fit.frame, request, request.method
        undefined = "a term is undefined there"
        self._estimate = estimate = table.estimate.identified(
            "a mean of zero or less has no logarithm" if request.log else undefined
        )
        index = table.row_index(frame, names)
        self._labels = [one for one in table.labels for _ in range(len(index) // len(table.labels))]
        self._rows = pd.DataFrame(self._labels, index)[["variable", "step", "change"]].assign(
            overlap=estimate.overlap,
            nobs=estimate.n_rows,
            problem=np.array(estimate.problems, object),
        )
        self._values, self._outcome, self._counts = (
            estimate.values,
            frame.outcome,
            frame.source.counts,
        )
        self._note = _describe(fit.cross_fit_type.error_methods.get(request.errors or ""))
        facts = {"Dep. Variable": frame.outcome.name, "Method": request.method, "At": request.at}
        facts |= {"Estimator": "plug-in" if request.errors else "debiased", **frame.summary_rows()}
        facts |= {"Event": show(frame.classes[1])} if len(frame.classes) == 2 else {}
        facts |= {f"At {name}": str(value) for name, value in request.atexog.items()}
        self._facts = facts | ({"Trim": f"{request.trim:g}"} if request.trim else {})

    @property
    def params(self) -> pd.Series:
        """The effects; also `margeff`."""
        return pd.Series(self._values.copy(), self._rows.index)

    @property
    def bse(self) -> pd.Series:
        """Their standard errors; also `margeff_se`."""
        return pd.Series(self._estimate.se, self._rows.index)

    margeff, margeff_se = params, bse

    @property
    def tvalues(self) -> pd.Series:
        """Each effect over its standard error."""
        return pd.Series(self._infer(0.05).statistic, self._rows.index)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided, from t with each effect's degrees of freedom, or from the normal."""
        return pd.Series(self._infer(0.05).pvalue, self._rows.index)

    @property
    def details(self) -> pd.DataFrame:
        """Each effect's variable, the change measured, its step, overlap, rows and problem."""
        return self._rows.copy()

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
        if np.isnan(self._values[used]).any():
            unknown = self._rows.index[used & np.isnan(self._values)].tolist()
            raise InputError(f"The test involves effects that are not identified: {unknown}.")
        return self._estimate.wald_test(matrix, expected)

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
            METHODS[self.method],
            "Std. Err.",
            "z",
            "Pr(>|z|)",
            "Conf. Int. Low",
            "Cont. Int. Hi.",
        ]
        columns = [self._values, self.bse.to_numpy(), *self._infer(alpha)]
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
            [label, row.change, str(row.nobs), fixed(row.overlap)]
            for label, row in zip(self.labels, self._rows.itertuples(), strict=True)
        ]
        below = tables.Table(details, ["", "change", "rows", "overlap"], labels=(0, 1))
        overlap = (
            "Overlap: for levels, the share of rows that could have either; for a number, the "
            "share of its variance that the other variables leave free."
        )
        notes = self.notes + [overlap] * bool(self._rows.overlap.notna().any())
        return tables.Summary([top, tables.Table(rows, ["", *header]), below], notes)

    @names_its_arguments
    def plot(self, alpha: float = 0.05, ax: "Axes | None" = None) -> "Figure":
        """Plot each effect with its interval; subgroups and classes get a marker each.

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
        label = (
            f"Effect on {self._outcome.name} ({METHODS[self.method]}), "
            f"{100 * (1 - alpha):g}% interval"
        )
        return plots.intervals(frame.assign(predicted=self._values), label, ax)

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
            METHODS[self.method],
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
        return [self._note] + [
            f"n.i.: not identified ({cause}): {names}."
            for cause, names in problems.items()
            if cause
        ]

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
        return self._estimate.infer(arguments.proper_share("alpha", alpha))

    def _restrictions(self, given: Any) -> tuple[np.ndarray, Any]:
        labels, variables = np.array(self.labels), self._rows.variable.to_numpy()
        names = list(labels) if given is None else [given] if isinstance(given, str) else given
        known = {*labels, *variables}
        if isinstance(names, list) and all(
            isinstance(name, str) and name in known for name in names
        ):
            return np.eye(len(labels))[np.isin(labels, names) | np.isin(variables, names)], 0.0
        try:
            constraint = patsy.DesignInfo(self.labels).linear_constraint(given)
        except (patsy.PatsyError, ValueError) as error:
            raise InputError(
                f"r_matrix cannot be read: {error}. The rows are {self.labels}."
            ) from None
        return constraint.coefs, constraint.constants[:, 0]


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


def _describe(plug_in_errors: str | None) -> str:
    if plug_in_errors:
        return (
            f"Plug-in estimates, with standard errors by the {plug_in_errors}. Intervals are "
            "for the estimator's expected value, whose effects are shrunk towards zero."
        )
    return (
        "Effects are debiased from out-of-sample predictions, with standard errors from the "
        "influence function. Intervals are for the population's average effect."
    )
