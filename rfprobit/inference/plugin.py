"""Plug-in effects: Appendix C of Zhang (2024), on the whole fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..engine.links import curve
from ..learners.data import Data
from .estimands import Cause, Columns, Estimates, Population, Predictions, Response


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

    Their covariance adds the variation of the rows to that of the fit.
    """
    shares = np.array(
        [rows.weights * mask / (rows.weights @ mask) for mask in population.subgroups]
    )
    width = len(shares) * len(responses)
    values, influence, terms = [], [], []
    for k, comparison in enumerate(c for cause in causes for c in cause.comparisons):
        by_row = np.zeros((rows.n_rows, len(responses)))
        for setting in comparison:
            columns, factor = setting.columns(), np.reshape(setting.factor, (-1, 1))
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
    n_rows = np.resize(
        np.repeat([mask.sum() for mask in population.subgroups], len(responses)), len(values)
    )
    return Estimates(
        np.array(values), covariance, np.full(len(values), np.nan), [""] * len(values), n_rows
    )


def _means(
    outputs: np.ndarray, responses: Sequence[Response], log: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each response's mean, or its logarithm, and the derivative of that in the output."""
    curves = [curve("linear" if r.linear else r.link, outputs[:, r.output]) for r in responses]
    means, slopes = np.transpose([c.mean for c in curves]), np.transpose([c.slope for c in curves])
    return (np.log(means), slopes / means) if log else (means, slopes)
