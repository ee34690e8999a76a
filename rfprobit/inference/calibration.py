"""Predicted probabilities beside the shares that were observed."""

import numpy as np
import pandas as pd

from ..learners.data import Data
from .intervals import critical_value


def calibration_table(
    probability: np.ndarray, happened: np.ndarray, rows: Data, bins: int, alpha: float
) -> pd.DataFrame:
    """A row for each bin of about equally many rows. Equal probabilities share a bin."""
    known = ~np.isnan(probability)
    ranks = pd.Series(probability[known]).rank(method="min").to_numpy() - 1
    place = pd.factorize(ranks * bins // len(ranks), sort=True)[0]
    weights = rows.weights[known]
    shares = weights / np.bincount(place, weights)[place]
    observed = np.bincount(place, shares * happened[known]).clip(0, 1)

    # Wilson's interval, on as many independent rows as the weights and clusters leave.
    size = 1 / np.bincount(place, shares**2)
    if rows.sampling.clusters is not None:
        deviations = pd.Series(shares * (happened[known] - observed[place]), np.flatnonzero(known))
        variance = np.array(
            [
                rows.sampling.on_rows(own.index.to_numpy()).variance(own.to_numpy())
                for _, own in deviations.groupby(place)
            ]
        )
        varies = variance > 1e-20
        size[varies] = np.minimum(
            size[varies], (observed * (1 - observed))[varies] / variance[varies]
        )
    pull = critical_value(alpha, np.inf) ** 2 / size
    centre = (observed + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    columns = {
        "predicted": np.bincount(place, shares * probability[known]),
        "observed": observed,
        "ci_lower": (centre - margin).clip(0, 1),
        "ci_upper": (centre + margin).clip(0, 1),
        "nobs": np.bincount(place),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(observed) + 1, name="bin"))
