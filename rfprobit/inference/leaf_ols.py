"""Least squares within one leaf, with its covariance."""

from typing import NamedTuple

import numpy as np

from ..engine.criteria.regression import COLLINEAR
from ..sampling import SamplingDesign


class LeafFit(NamedTuple):
    """Terms that are collinear in the leaf are omitted: their entries are NaN."""

    params: np.ndarray
    cov: np.ndarray
    df: int  # for t tests; 0 where the rows leave nothing from which to estimate the variance
    nobs: int
    scale: float  # the residual variance


def fit_leaf(z: np.ndarray, y: np.ndarray, constant: bool, sampling: SamplingDesign) -> LeafFit:
    """`z` has a row for each regressor. The covariance is classical, unless there are weights
    (it is then robust, as HC1) or groups (it is then clustered)."""
    n_terms = len(z) + constant
    params, cov = np.full(n_terms, np.nan), np.full((n_terms, n_terms), np.nan)
    if not len(y):
        return LeafFit(params, cov, 0, 0, np.nan)
    # With a constant, measuring from the first row keeps the digits of distant values.
    z_origin, y_origin = constant * z[:, 0], constant * y[0]
    root = np.sqrt(sampling.weights / sampling.weights.mean())
    terms = np.vstack([np.ones((int(constant), len(y))), z - z_origin[:, None]]).T * root[:, None]
    kept = _independent(terms)
    q, r = np.linalg.qr(terms[:, kept])
    outcome = (y - y_origin) * root
    residuals = outcome - q @ (q.T @ outcome)
    to_params = np.linalg.inv(r)
    if constant:
        to_params[0] -= np.append(0, z_origin)[kept] @ to_params
    params[kept] = to_params @ (q.T @ outcome)
    params[0] += y_origin
    df = len(y) - len(kept)
    if df == 0:
        return LeafFit(params, cov, 0, len(y), np.nan)
    scale = residuals @ residuals / df
    middle = scale * np.eye(len(kept))
    if sampling.clusters is not None or sampling.given_weights is not None:
        middle, df = (
            sampling.covariance(q.T * residuals, len(kept)),
            df if np.isinf(sampling.df) else int(sampling.df),
        )
    cov[np.ix_(kept, kept)] = to_params @ middle @ to_params.T
    return LeafFit(params, cov, df, len(y), scale)


def _independent(terms: np.ndarray) -> list[int]:
    """The terms that are not combinations of earlier ones, by the grower's tolerance."""
    kept: list[int] = []
    for j, column in enumerate(terms.T):
        r = np.linalg.qr(terms[:, [*kept, j]])[1]
        if len(r) > len(kept) and abs(r[-1, -1]) > COLLINEAR * np.linalg.norm(column):
            kept.append(j)
    return kept
