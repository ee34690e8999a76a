"""Designs for the coverage of average effects. Each has the variables a, d, and some controls.

`a` is continuous, `d` is 0 or 1, and `none` has no effect.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

FORMULA = "y ~ a + d + b + c + none"


class Design(NamedTuple):
    covariates: Callable  # (rng, n) -> frame
    index: Callable  # frame -> the probit's index
    contrast: tuple  # of a
    linear: bool = False
    cluster_size: int = 1
    informative_weights: bool = False


def coin(rng, index):
    return (index > rng.standard_normal(len(index))) * 1


def normal(rng, n):
    b, c, e, u = rng.standard_normal((4, n))
    a = 0.4 * b + 0.9 * e
    return pd.DataFrame(
        {"a": a, "d": coin(rng, 0.4 * b - 0.3 * c), "b": b, "c": c, "none": 0.5 * a + u}
    )


def uniform(rng, n):
    a, b, c, none = rng.uniform(-1, 1, (4, n))
    return pd.DataFrame({"a": a, "d": rng.integers(0, 2, n), "b": b, "c": c, "none": none})


def confounder(x):
    return 0.6 * np.sin(2 * x.b) + 0.3 * (x.c**2 - 1).clip(upper=3) + 0.6 * (x.b > 0.3) * (x.c < 0)


def confounded(rng, n):
    x = pd.DataFrame(rng.standard_normal((n, 2)), columns=["b", "c"])
    common = confounder(x)
    noise = rng.standard_normal((2, n))
    return x.assign(a=common + 0.8 * noise[0], d=coin(rng, common), none=common + noise[1])


def skewed(rng, n):
    b, c = rng.exponential(size=n), rng.lognormal(0, 0.8, n)
    a = rng.gamma(3, 1 / 3, n) * np.exp(0.2 * b.clip(max=3))
    return pd.DataFrame(
        {
            "a": a,
            "d": coin(rng, 0.4 * np.log(c) - 0.5),
            "b": b,
            "c": c,
            "none": rng.chisquare(2, n) + a,
        }
    )


def linear(x):
    return 0.5 * x.a + 0.4 * x.d - 0.5 * x.b + 0.3 * x.c - 0.2


def varied(x):
    return 0.4 * x.a + x.d * (0.4 + 0.3 * x.c) + 0.5 * np.cos(1.5 * x.b) + 0.25 * x.a * x.b - 0.4


DESIGNS = {
    "linear, normal": Design(normal, linear, (-0.5, 0.5), linear=True),
    "linear, uniform": Design(uniform, linear, (-0.5, 0.5), linear=True),
    "curved, uniform": Design(
        uniform,
        lambda x: 0.6 * np.sin(2.5 * x.a) + 0.4 * x.d + x.b * x.c + 0.7 * (x.b > 0.4) - 0.4,
        (-0.5, 0.5),
    ),
    "nonlinear confounding": Design(
        confounded, lambda x: 0.3 * x.a + 0.4 * x.d + confounder(x) - 0.4, (-0.5, 0.5)
    ),
    "skewed": Design(
        skewed,
        lambda x: np.log(0.5 + x.a) + 0.5 * x.d - 0.6 * np.sqrt(x.b) + 0.3 * np.log(x.c),
        (0.7, 1.5),
    ),
    "rare (4%)": Design(
        normal, lambda x: 0.3 * x.a + 0.3 * x.d + 0.2 * x.b**2 - 0.2 * x.c - 2.35, (-0.5, 0.5)
    ),
    "clusters of 5": Design(normal, varied, (-0.5, 0.5), cluster_size=5),
    "informative weights": Design(normal, varied, (-0.5, 0.5), informative_weights=True),
}
CLUSTER_SHARE = 0.3  # of the error's variance


def draw(design, n, seed):
    """A sample, and the model's options for it."""
    rng, size = np.random.default_rng(seed), design.cluster_size
    pool = 4 * n if design.informative_weights else n
    x, error = design.covariates(rng, pool), rng.standard_normal(pool)
    if size > 1:  # d, b and c are the cluster's; a and none vary within it too
        cluster = np.arange(n) // size
        noise = rng.standard_normal((2, n))
        shared = x.iloc[cluster].reset_index(drop=True)
        own = shared.a - 0.4 * shared.b
        a = 0.4 * shared.b + (own + 0.9 * noise[0]) / np.sqrt(2)
        x = shared.assign(a=a, none=0.5 * a + noise[1])
        error = np.sqrt(CLUSTER_SHARE) * error[cluster] + np.sqrt(
            1 - CLUSTER_SHARE
        ) * rng.standard_normal(n)
    data = x.assign(y=(design.index(x) > error) * 1)
    if design.informative_weights:  # sampled on the outcome, and on a covariate
        chance = (1 + 1.5 * data.y * data.d) * np.where(data.c > 0, 1.5, 1) / 3.75
        data = data.assign(w=1 / chance)[rng.random(pool) < chance][:n]
        return data, {"weights": "w"}
    return (data.assign(g=cluster), {"groups": "g"}) if size > 1 else (data, {})


def truth(design):
    """The population's average derivatives and changes. They take no account of any step."""
    x = design.covariates(np.random.default_rng(0), 2_000_000)

    def mean(**changed):
        return ndtr(design.index(x.assign(**changed))).mean()

    return pd.Series(
        {
            "a": (mean(a=x.a + 1e-4) - mean(a=x.a - 1e-4)) / 2e-4,
            "d": mean(d=1) - mean(d=0),
            "none": 0.0,
            "contrast": mean(a=design.contrast[1]) - mean(a=design.contrast[0]),
        }
    )
