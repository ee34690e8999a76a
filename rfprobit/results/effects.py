"""Average effects with their covariance, under the names of statsmodels' marginal effects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import patsy
from scipy import special

from .. import arguments
from ..arguments import names_its_arguments
from ..errors import InputError
from ..inference.estimands import Estimates
from ..inference.intervals import Inference, infer
from ..report.numbers import fixed, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..report.tables import Summary

METHODS = {"dydx": "dy/dx", "eyex": "d(lny)/d(lnx)", "dyex": "dy/d(lnx)", "eydx": "d(lny)/dx"}


class WaldTest(NamedTuple):
    """Chi-squared; or F, with the clusters less one as `df_denom`."""

    statistic: float
    pvalue: float
    df: int
    df_denom: float | None


class Names(NamedTuple):
    """What statsmodels' `summary_col` reads from a model."""

    endog_names: str
    exog_names: list[str]


class Effects:
    """Effects by variable. One that the data cannot identify is NaN; `details` gives the cause."""

    def __init__(
        self,
        estimates: Estimates,
        rows: pd.DataFrame,
        df: float,
        method: str,
        facts: dict[str, str],
        notes: Sequence[str],
    ) -> None:
        problems = np.array(estimates.problems, object)
        unusable = ~np.isfinite(estimates.values + np.diag(estimates.covariance))
        problems[(problems == "") & unusable] = (
            "a mean of zero or less has no logarithm"
            if method.startswith("ey")
            else "a term is undefined there"
        )
        known = np.where(problems == "", 1.0, np.nan)
        self._values, self._covariance = (
            estimates.values * known,
            estimates.covariance * np.outer(known, known),
        )
        self._rows = rows.assign(overlap=estimates.overlap, nobs=estimates.n_rows, problem=problems)
        self._df, self._facts, self._notes = df, facts, list(notes)
        self.method = method

    @property
    def params(self) -> pd.Series:
        """The effects; also `margeff`."""
        return pd.Series(self._values.copy(), self._rows.index)

    @property
    def bse(self) -> pd.Series:
        """Their standard errors; also `margeff_se`."""
        return pd.Series(np.sqrt(np.diag(self._covariance)), self._rows.index)

    margeff, margeff_se = params, bse

    @property
    def tvalues(self) -> pd.Series:
        """Each effect over its standard error."""
        return pd.Series(self._infer(0.05).statistic, self._rows.index)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided, from the normal, or from t with clusters."""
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
        return int(self._facts["No. Observations"])

    @property
    def model(self) -> Names:
        """The names of the outcome and of the rows, under which `summary_col` looks for them."""
        return Names(self._facts["Dep. Variable"], self.labels)

    @names_its_arguments
    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """The lower and the upper end of each interval, at the level 1 - `alpha`."""
        return pd.DataFrame(np.column_stack(self._infer(alpha)[2:]), self._rows.index)

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the effects."""
        return pd.DataFrame(self._covariance.copy(), self._rows.index, self._rows.index)

    @names_its_arguments
    def wald_test(self, r_matrix: Any = None) -> WaldTest:
        """Test restrictions on the effects jointly; by default, that all are zero.

        `r_matrix` is a name or a list of names, of rows or of variables, whose effects are all
        zero; or restrictions in text, such as "a = 2 * b, c = 0"; or a matrix R, or a pair (R, q).
        """
        matrix, expected = self._restrictions(r_matrix)
        used = matrix.any(axis=0)
        if np.isnan(self._values[used]).any():
            unknown = self._rows.index[used & np.isnan(self._values)].tolist()
            raise InputError(f"The test involves effects that are not identified: {unknown}.")
        matrix = matrix[:, used]
        covariance = matrix @ self._covariance[np.ix_(used, used)] @ matrix.T
        sd = np.sqrt(np.diag(covariance))
        sd[sd == 0] = np.inf
        # Effects on all classes sum to zero, so restrictions may be redundant.
        eigenvalues, vectors = np.linalg.eigh(covariance / np.outer(sd, sd))
        kept, gaps = eigenvalues > 1e-9, (matrix @ self._values[used] - expected) / sd @ vectors
        statistic, df = float(np.sum(gaps[kept] ** 2 / eigenvalues[kept])), int(kept.sum())
        if np.isinf(self._df):
            return WaldTest(statistic, float(special.chdtrc(df, statistic)), df, None)
        return WaldTest(
            statistic / df, float(special.fdtrc(df, self._df, statistic / df)), df, self._df
        )

    @names_its_arguments
    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The effects and their inference, under statsmodels' column names."""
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
        """The effects as a table, with what each measures and its overlap."""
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
        alpha : float
            One less the confidence level.
        ax : Axes, optional
            Where to draw. By default, on a new figure that grows with the rows.

        Returns
        -------
        Figure
        """
        from ..report import plots

        frame = self.conf_int(alpha).set_axis(["ci_lower", "ci_upper"], axis=1)
        label = (
            f"Effect on {self._facts['Dep. Variable']} ({METHODS[self.method]}), "
            f"{100 * (1 - alpha):g}% interval"
        )
        return plots.intervals(frame.assign(predicted=self._values), label, ax)

    def table(self, alpha: float) -> tuple[list[str], list[list[str]]]:
        """The header and the cells of the summary's estimates."""
        letter = "z" if np.isinf(self._df) else "t"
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
        return self._notes + [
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
        alpha = arguments.proper_share("alpha", alpha)
        return infer(self._values, np.sqrt(np.diag(self._covariance)), alpha, self._df)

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
