"""Plug-in effects: Appendix C of Zhang (2024), on the whole fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..engine.links import curve
from ..frame import Columns
from ..inference.crossfit import CrossFit, Term
from ..learners.data import Data
from ..progress import counted
from .estimand import Estimand, Population
from .estimate import Estimate

# From changed columns to each response's mean, and its slope in the output; both [row, response].
Means = Callable[[Columns], tuple[np.ndarray, np.ndarray]]


class Averages(NamedTuple):
    values: np.ndarray
    influence: np.ndarray  # of the rows on the average, with the fit held fixed
    rows: np.ndarray
    terms: list[Term]  # the values, linearised in the fit's outputs


@np.errstate(invalid="ignore", divide="ignore")  # the logarithm of a mean of zero is reported later
def average(
    means_under: Means, weights: np.ndarray, estimands: Sequence[Estimand], population: Population
) -> Averages:
    """The estimands, evaluated at any model of the mean outcome."""
    values: list[float] = []
    influence, rows, terms = [], [], []
    for _, treatment, counterfactuals in counted(estimands, "Effects", len(estimands)):
        observed = ~np.isnan(treatment.values)
        masks = np.array(population.subgroups) & observed
        shares, by_row = masks * weights / (masks @ weights)[:, None], np.zeros((1, 1))
        for counterfactual in counterfactuals:
            means, slopes = means_under(columns := counterfactual.columns())
            if population.log:
                means, slopes = np.log(means), slopes / means
            factor = np.where(observed, counterfactual.factor, 0.0)[:, None]
            by_row = by_row + factor * means
            own = slice(len(values), len(values) + len(masks) * means.shape[1])
            terms.append(Term(columns, own, shares[:, :, None] * factor * slopes))
        for mask, share in zip(masks, shares, strict=True):
            for effects in by_row.T:
                values.append(share @ effects)
                influence.append(share * (effects - values[-1]))
                rows.append(mask)
    return Averages(np.array(values), np.array(influence), np.array(rows), terms)


@np.errstate(invalid="ignore", divide="ignore")
def plug_in(
    fit: CrossFit, rows: Data, estimands: Sequence[Estimand], population: Population, method: str
) -> Estimate:
    """Effects averaged over `rows`: the sample, or a single point.

    The covariance adds the variation of the rows to that of the fit, found by `method`.
    """
    predictions, responses = fit.predictions(rows), fit.family.responses(fit.data.y)

    def means_under(columns: Columns) -> tuple[np.ndarray, np.ndarray]:
        outputs = predictions.under(columns)
        curves = [curve("linear" if r.linear else r.link, outputs[:, r.output]) for r in responses]
        return np.transpose([c.mean for c in curves]), np.transpose([c.slope for c in curves])

    values, influence, masks, terms = average(means_under, rows.weights, estimands, population)
    covariance, df = fit.covariance(rows, terms, len(values), method)
    n_rows, ones = masks.sum(axis=1), np.ones(len(values))
    problems = ["" if count else "never observed" for count in n_rows]
    if rows.n_rows == 1:
        return Estimate(values, covariance, df * ones, np.nan * ones, problems, n_rows)
    estimate = Estimate.from_influence(
        values, influence, masks, rows.sampling, added=covariance, problems=problems
    )
    # Satterthwaite's degrees of freedom, where only the fit's part of the variance has few.
    inflation = np.fmax(np.diag(estimate.covariance) / np.diag(covariance), 1)
    return replace(estimate, df=np.minimum(df * inflation**2, estimate.df))
