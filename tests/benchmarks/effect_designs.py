"""What a design for average effects is, how to draw from it, and its true effects.

A design has a number `a` or a dummy `d`, or both. It may have a number `none` and a dummy `idle`,
which have no effect.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

EFFECTS = ["a", "d", "none", "idle"]


def standard_errors(rng, x):
    return rng.standard_normal(len(x))


class Design(NamedTuple):
    covariates: Callable  # (rng, n) -> frame; a column g holds clusters
    index: Callable  # frame -> a probit's index, or a number's mean
    binary: bool = True
    errors: Callable = standard_errors  # (rng, frame); standard normal if the outcome is binary
    linear: bool = False
    chance: Callable | None = None  # frame with y -> each row's chance of being sampled


def coin(rng, index):
    return (index > rng.standard_normal(len(index))) * 1


def normals(rng, n, n_columns, correlation=0.0):
    own, common = rng.standard_normal((n, n_columns)), rng.standard_normal((n, 1))
    x = np.sqrt(1 - correlation) * own + np.sqrt(correlation) * common
    return pd.DataFrame(x).add_prefix("x")


def uniforms(rng, n, n_columns, low=0.0):
    return pd.DataFrame(rng.uniform(low, 1, (n, n_columns))).add_prefix("x")


def clustered_errors(share):
    def errors(rng, x):
        common = rng.standard_normal(x.g.max() + 1)[x.g]
        return np.sqrt(share) * common + np.sqrt(1 - share) * rng.standard_normal(len(x))

    return errors


def draw(design, n, seed):
    """A sample, and the model's options for it."""
    rng = np.random.default_rng(seed)
    x = design.covariates(rng, 5 * n if design.chance else n)
    latent = design.index(x) + design.errors(rng, x)
    data = x.assign(y=1 * (latent > 0) if design.binary else latent)
    if design.chance:
        chance = design.chance(data)
        return data.assign(w=1 / chance)[rng.random(len(data)) < chance][:n], {"weights": "w"}
    return data, {"groups": "g"} if "g" in data else {}


def formula(data):
    return "y ~ " + " + ".join(data.columns.drop(["y", "g", "w"], errors="ignore"))


def truth(design):
    """The population's average derivative and change. They take no account of any step."""
    x = design.covariates(np.random.default_rng(0), 1_000_000)

    def mean(**changed):
        index = design.index(x.assign(**changed))
        return np.mean(ndtr(index) if design.binary else index)

    effects = {name: 0.0 for name in EFFECTS if name in x}
    if "a" in x:
        effects["a"] = (mean(a=x.a + 1e-4) - mean(a=x.a - 1e-4)) / 2e-4
    if "d" in x:
        effects["d"] = mean(d=1) - mean(d=0)
    return pd.Series(effects)
