"""Samples from the designs of Zhang (2024), as frames."""

import numpy as np
import pandas as pd

from rfprobit.montecarlo.designs import INDEXES

NAMES = [f"x{j}" for j in range(1, 11)]
FORMULA = "y ~ " + " + ".join(NAMES)


def simulate(spec, n, seed, n_columns=10):
    """A frame with x1, x2, ... and y, and the true index."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n, n_columns))
    index = INDEXES[spec](x)
    frame = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(n_columns)])
    return frame.assign(y=(index > rng.standard_normal(n)).astype(int)), index
