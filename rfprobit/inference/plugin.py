"""Plug-in effects: Appendix C of Zhang (2024), on the whole fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..engine.links import curve
from ..families import Response
from ..learners.data import Data
from .estimands import Cause, Columns, Estimates, Population, Predictions


class Term(NamedTuple):
    """One setting's part in the linearised effects of a comparison."""

    columns: Columns
    effects: slice
    pulls: np.ndarray  # [subgroup, row, response]: the derivatives in the learner's outputs


@np.errstate(invalid="ignore", divide="ignore")  # the logarithm of a mean of zero is reported later
def plug_in(
    predictions: Predictions,
    fit_covariance: Callable[[Sequence[Term], int], np.ndarray],
    rows: Data,
    responses: Sequence[Response],
    causes: Sequence[Cause],
    population: Population,
) -> Estimates:
    """Effects averaged over `rows`: the sample, or a single point.

    A variable's effects leave out the rows where it is missing. The covariance adds the variation
    of the rows to that of the fit.
    """
    width = len(population.subgroups) * len(responses)
    values, influence, terms, n_rows = [], [], [], []
    comparisons = [(cause, comparison) for cause in causes for comparison in cause.comparisons]
    for k, (cause, comparison) in enumerate(comparisons):
        observed = ~np.isnan(cause.values)
        masks = np.array(population.subgroups) & observed
        shares = masks * rows.weights / (masks @ rows.weights)[:, None]
        n_rows += masks.sum(axis=1).repeat(len(responses)).tolist()
        by_row = np.zeros((rows.n_rows, len(responses)))
        for setting in comparison:
            columns, factor = setting.columns(), np.where(observed, setting.factor, 0.0)[:, None]
            means, slopes = _means(predictions.under(columns), responses, population.log)
            by_row += factor * means
            terms.append(
                Term(
                    columns, slice(k * width, (k + 1) * width), shares[:, :, None] * factor * slopes
                )
            )
        for share in shares:
            for effects in by_row.T:
                values.append(share @ effects)
                influence.append(np.bincount(rows.units, share * (effects - values[-1])))
    covariance = fit_covariance(terms, len(values)) + np.array(influence) @ np.transpose(influence)
    problems = ["" if count else "never observed" for count in n_rows]
    overlap = np.full(len(values), np.nan)
    return Estimates(np.array(values), covariance, overlap, problems, np.array(n_rows))


def _means(
    outputs: np.ndarray, responses: Sequence[Response], log: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each response's mean, or its logarithm, and the derivative of that in the output."""
    curves = [curve("linear" if r.linear else r.link, outputs[:, r.output]) for r in responses]
    means, slopes = np.transpose([c.mean for c in curves]), np.transpose([c.slope for c in curves])
    return (np.log(means), slopes / means) if log else (means, slopes)
