"""Plug-in effects: Appendix C of Zhang (2024), on the whole forest, with jackknife errors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.outputs import tree_outputs
from ..engine.walk import find_leaves
from ..learners.data import Data
from ..learners.forest import Batch, Forest
from .counterfactual import ForestPredictions, leaves_under
from .estimands import Cause, Columns, Estimates, Population, Response
from .forest_errors import forest_resamples
from .jackknife import Variance, jackknife
from .smoother import curve


class _Term(NamedTuple):
    """One setting's part in the linearised effects of a comparison."""

    columns: Columns
    effects: slice
    pulls: np.ndarray  # [subgroup, row, response]: the derivatives in the forest's outputs


def plug_in(
    forest: Forest,
    data: Data,
    rows: Data,
    responses: Sequence[Response],
    causes: Sequence[Cause],
    population: Population,
    method: str,
    n_trees: int,
) -> Estimates:
    """Effects averaged over `rows`: the sample `data`, or a single point."""
    predictions = ForestPredictions(forest, rows, out_of_bag=False)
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
                _Term(
                    columns, slice(k * width, (k + 1) * width), shares[:, :, None] * factor * slopes
                )
            )
        for share in shares:
            for effects in by_row.T:
                values.append(share @ effects)
                influence.append(np.bincount(rows.units, share * (effects - values[-1])))
    by_tree, outputs = np.zeros((n_trees, len(values))), np.array([r.output for r in responses])

    def linearise(forest: Forest, batch: Batch) -> None:
        leaves = find_leaves(batch.trees, rows.x, slice(0, rows.n_rows))
        found = np.empty((*leaves.shape, len(outputs)))
        for columns, effects, pulls in terms:
            tree_outputs(*leaves_under(forest, batch, rows, leaves, columns), outputs, found)
            by_tree[batch.span, effects] += np.einsum("bik,gik->bgk", found, pulls).reshape(
                len(found), -1
            )

    forest.for_each_batch(linearise, data, n_trees)
    own_noise = np.atleast_2d(np.cov(by_tree.T, ddof=0)) / forest.settings.n_trees
    variance = jackknife(by_tree, forest_resamples(forest, data, n_trees), method, full=True)
    covariance = _positive(variance) + own_noise + np.array(influence) @ np.transpose(influence)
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
    curves = [curve(None if r.linear else r.link, outputs[:, r.output]) for r in responses]
    means, slopes = np.transpose([c.mean for c in curves]), np.transpose([c.slope for c in curves])
    with np.errstate(invalid="ignore", divide="ignore"):
        return (np.log(means), slopes / means) if log else (means, slopes)


def _positive(variance: Variance) -> np.ndarray:
    """Positive variances, with the nearest correlations that a covariance matrix can have."""
    diagonal = variance._replace(raw=np.diag(variance.raw)).positive
    sd = np.sqrt(diagonal)
    correlation = np.nan_to_num(variance.raw / np.maximum(np.outer(sd, sd), 1e-300))
    np.fill_diagonal(correlation, 1)
    eigenvalues, vectors = np.linalg.eigh(correlation)
    correlation = vectors * np.maximum(eigenvalues, 1e-3) @ vectors.T
    sd /= np.sqrt(np.diag(correlation))
    return correlation * np.outer(sd, sd)
