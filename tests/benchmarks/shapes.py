"""Samples of many shapes for timing. No default and no part of the engine was tuned on them."""

import numpy as np
import pandas as pd


def sample(n_rows, n_columns, kind="numbers", seed=0):
    """A frame of x0, x1, ... and y. Only the first five columns matter, and all are correlated."""
    rng = np.random.default_rng([n_columns, seed])
    x = rng.standard_normal((n_columns, n_rows))
    x += 0.5 * rng.standard_normal(n_rows)
    if kind == "dummies":
        x[1:] = x[1:] > np.linspace(-0.5, 1.5, n_columns - 1)[:, None]
    index = np.tanh(x[0]) + 0.5 * x[1] * (x[2] > 0) - 0.4 * abs(x[3]) + 0.3 * x[4] + 0.2
    frame = pd.DataFrame(x.T, columns=[f"x{j}" for j in range(n_columns)], copy=False)
    if kind == "levels":
        for name, n_levels in (("x5", 12), ("x6", 300)):
            codes = rng.integers(n_levels, size=n_rows)
            frame[name] = pd.Categorical.from_codes(codes, [f"l{k}" for k in range(n_levels)])
            index += 0.4 * np.sin(codes**2.0)
    latent = index + rng.standard_normal(n_rows)
    outcomes = {"number": latent, "classes": np.digitize(latent, [-1, -0.3, 0.3, 1])}
    return frame.assign(y=outcomes.get(kind, 1 * (latent > 2.8 * (kind == "rare"))))


def as_arrays(frame):
    """Levels become their codes, as the peers take no others."""
    x = frame.drop(columns="y")
    codes = {name: x[name].cat.codes for name in x.select_dtypes("category")}
    return np.ascontiguousarray(x.assign(**codes), float), frame.y.to_numpy()
