"""The simulation designs of Zhang (2024), section 4."""

import numpy as np
import pandas as pd
from scipy.special import expit

NAMES = [f"x{j}" for j in range(1, 11)]
FORMULA = "y ~ " + " + ".join(NAMES)


def _sigmoids(x, kappa):
    return (expit(kappa * x[:, :5]) * expit(kappa * x[:, 5:10])) @ [1, -1.75, 0.5, -1.25, 1.5]


def _cells(x):
    # The paper does not publish its partition; this one is about as hard.
    rng = np.random.default_rng(351)
    cells = [np.array([-np.ones(10), np.ones(10)])]
    while len(cells) < 30:
        lower = cells.pop(rng.integers(len(cells)))
        upper, j = lower.copy(), rng.integers(10)
        lower[1, j] = upper[0, j] = lower[:, j].mean()
        cells += [lower, upper]
    inside = [((x > low) & (x <= high)).all(axis=1) for low, high in cells]
    return rng.uniform(-2, 2, 30) @ np.array(inside)


def _steps(x):
    steps = (x[:, :5] > [-0.16, 0.32, 0.9, -0.34, -0.06]) @ [0.05, -0.1, 0.85, 0.55, 0.06]
    return steps + x[:, 5:10] @ [-0.44, 0.28, 0.99, 0.12, -0.02]


INDEX = {
    "1": lambda x: np.sin(np.pi * x[:, :5] * x[:, 5:10]) @ [0.81, 0.91, 0.13, 0.91, 0.63],
    "2a": lambda x: _sigmoids(x, 10),
    "2b": lambda x: _sigmoids(x, 100),
    "3": _cells,
    "4": _steps,
}


def simulate(spec, n, seed, n_columns=10):
    """A frame with x1, x2, ... and y, and the true index."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n, n_columns))
    index = INDEX[spec](x)
    frame = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(n_columns)])
    return frame.assign(y=(index > rng.standard_normal(n)).astype(int)), index
