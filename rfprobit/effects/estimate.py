"""Estimated effects with their uncertainty, and the tests and transforms that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ..errors import InputError
from ..inference.intervals import Inference, infer
from ..sampling import SamplingDesign


class WaldTest(NamedTuple):
    """Chi-squared; or F, where the effects have finite degrees of freedom.

    Examples
    --------
    >>> bool(effects.wald_test().pvalue < 0.01)
    True
    """

    statistic: float
    pvalue: float
    df: int
    df_denom: float | None


@np.errstate(invalid="ignore", divide="ignore")
def log_scale(means: np.ndarray, of_odds: bool) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of means or of their odds, and their slopes. Both are NaN out of range."""
    rest = 1 - means if of_odds else 1.0
    means = np.where((means > 0) & (rest > 0), means, np.nan)
    return np.log(means / rest), 1 / (means * rest)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Effects by estimand, subgroup and response; the last varies fastest."""

    values: np.ndarray
    covariance: np.ndarray
    df: np.ndarray  # of each effect; infinite for the normal
    overlap: np.ndarray  # the share of rows that have it; for a number, of its variance left free
    problems: Sequence[str]  # why an effect is not identified, or ""
    n_rows: np.ndarray
    # These are [effect, row], and None once the sample is gone.
    influence: np.ndarray | None = None  # weighted, so that a row of it sums to the effect's error
    rows: np.ndarray | None = None  # a mask of those that each effect averages over
    # The Riesz representer a, so that the correction is the weighted mean of a times the residual.
    representers: np.ndarray | None = None
    residuals: np.ndarray | None = None

    @classmethod
    def from_influence(
        cls,
        values: np.ndarray,
        influence: np.ndarray,
        rows: np.ndarray,
        sampling: SamplingDesign,
        *,
        added: np.ndarray | float = 0.0,
        df: np.ndarray | float = np.inf,
        overlap: np.ndarray | float = np.nan,
        problems: Sequence[str] | None = None,
    ) -> Self:
        """`added` is any covariance that the rows' influence leaves out.

        No effect gets more degrees of freedom than the sampling design has.
        """
        ones = np.ones(len(values))
        return cls(
            values,
            sampling.covariance(influence) + added,
            np.minimum(df, sampling.df) * ones,
            overlap * ones,
            problems or [""] * len(values),
            rows.sum(axis=1),
            influence,
            rows,
        )

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))

    @property
    def finite(self) -> np.ndarray:
        return np.isfinite(self.values + np.diag(self.covariance))

    def infer(self, alpha: float) -> Inference:
        return infer(self.values, self.se, alpha, self.df)

    def identified(self, otherwise: str) -> Self:
        """With NaN for each effect that has a problem. One that is not finite gets `otherwise`."""
        pairs = zip(self.problems, self.finite, strict=True)
        problems = [problem or ("" if finite else otherwise) for problem, finite in pairs]
        known = np.where(np.array(problems) == "", 1.0, np.nan)
        covariance = self.covariance * np.outer(known, known)
        return replace(self, values=self.values * known, covariance=covariance, problems=problems)

    def transformed(self, values: np.ndarray, jacobian: np.ndarray) -> Self:
        """Functions of the effects, by the delta method. `jacobian` is [function, effect].

        Each takes the first problem, and the least overlap and degrees of freedom, of the effects
        that it uses. An effect that is not finite spoils only the functions that use it.
        """
        uses, finite = jacobian != 0, self.finite
        known = np.where(uses @ ~finite, np.nan, 1.0)
        slopes = jacobian[:, finite] * known[:, None]
        covariance = slopes @ self.covariance[np.ix_(finite, finite)] @ slopes.T
        rows = None if self.rows is None else np.array([self.rows[u].any(axis=0) for u in uses])
        return type(self)(
            values * known,
            covariance,
            np.where(uses, self.df, np.inf).min(axis=1),
            np.where(uses, self.overlap, np.inf).min(axis=1),
            [next(filter(None, np.array(self.problems, object)[u]), "") for u in uses],
            (uses * self.n_rows).max(axis=1) if rows is None else rows.sum(axis=1),
            None if self.influence is None else slopes @ self.influence[finite],
            rows,
        )

    def log_ratios(self, n_inner: int, of_odds: bool) -> Self:
        """Of each second block of `n_inner` means to the block before it."""
        logs, slopes = log_scale(self.values, of_odds)
        signs = np.kron(np.eye(len(logs) // n_inner // 2), np.kron([-1, 1], np.eye(n_inner)))
        before, after = logs.reshape(-1, 2, n_inner).swapaxes(0, 1)
        return self.transformed((after - before).ravel(), np.where(signs, signs * slopes, 0))

    @np.errstate(over="ignore", invalid="ignore")
    def exp(self) -> Self:
        slopes = np.exp(self.values)
        influence = None if self.influence is None else slopes[:, None] * self.influence
        covariance = self.covariance * np.outer(slopes, slopes)
        return replace(self, values=slopes, covariance=covariance, influence=influence)

    def summing_to(self, n_classes: int, total: float) -> Self:
        """Each class is estimated alone. Share out what they miss of their sum, by variance."""
        variances = np.diag(self.covariance).reshape(-1, n_classes)
        sums = variances.sum(axis=1, keepdims=True)
        shares = (variances / np.where(sums == 0, np.inf, sums)).ravel()
        missed = (self.values.reshape(-1, n_classes).sum(axis=1) - total).repeat(n_classes)
        together = np.kron(np.eye(len(sums), dtype=bool), np.ones((n_classes, n_classes), bool))
        jacobian = np.eye(len(shares)) - np.where(together, shares[:, None], 0)
        found = self.transformed(self.values - shares * missed, jacobian)
        return replace(found, df=self.df, representers=self.representers, residuals=self.residuals)

    def wald_test(
        self, matrix: np.ndarray, expected: np.ndarray | float, n_clusters: int | None
    ) -> WaldTest:
        """Of the restrictions that `matrix` times the effects is `expected`.

        The covariance is taken for a Wishart matrix, as in Hotelling's test. Its degrees of freedom
        are Welch's for separate cells, but no more than the clusters have.
        """
        gaps = replace(self, influence=None, rows=None).transformed(
            matrix @ np.where(self.finite, self.values, 0) - expected, matrix
        )
        sd = np.where(gaps.se == 0, np.inf, gaps.se)
        # Effects on all classes sum to zero, so restrictions may be redundant.
        eigenvalues, vectors = np.linalg.eigh(gaps.covariance / np.outer(sd, sd))
        kept, scores = eigenvalues > 1e-9, gaps.values / sd @ vectors
        statistic, df = float(np.sum(scores[kept] ** 2 / eigenvalues[kept])), int(kept.sum())
        with np.errstate(divide="ignore"):
            wishart = (df + 2) / 3 / np.mean(1 / gaps.df)
        if np.isinf(wishart := min(wishart, (n_clusters or np.inf) - 1)):
            return WaldTest(statistic, float(special.chdtrc(df, statistic)), df, None)
        if (denominator := float(wishart - df + 1)) <= (df < len(matrix)):
            raise InputError(
                f"There are too few rows or clusters to test {df} restrictions at once."
            )
        statistic *= float(denominator / (wishart * df))
        return WaldTest(
            statistic, float(special.fdtrc(df, denominator, statistic)), df, denominator
        )
