"""The designs on which the debiased effects were tuned. No published figure comes from them."""

import numpy as np
import pandas as pd
from effect_designs import Design, clustered_errors, coin, normals, uniforms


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


def in_fives(rng, n):
    """d, b and c are the cluster's; a and none vary within it too."""
    cluster, noise = np.arange(n) // 5, rng.standard_normal((2, n))
    shared = normal(rng, n).iloc[cluster].reset_index(drop=True)
    a = 0.4 * shared.b + (shared.a - 0.4 * shared.b + 0.9 * noise[0]) / np.sqrt(2)
    return shared.assign(a=a, none=0.5 * a + noise[1], g=cluster)


def six_of_forty(rng, n):
    cluster = np.arange(n) * 40 // n
    shared = normals(rng, 40, 2).iloc[cluster].reset_index(drop=True)
    return shared.assign(b=rng.standard_normal(n), d=1 * (cluster < 6), g=cluster)


def confounded_by(common, n_columns, correlation=0.0):
    def covariates(rng, n):
        x = normals(rng, n, n_columns, correlation)
        return x.assign(d=coin(rng, 0.7 * common(x)), a=common(x) + rng.standard_normal(n))

    return covariates


def product(x):
    return x.x16 * x.x17


def dense(x):
    return x.iloc[:, :40].to_numpy() @ np.where(np.arange(40) % 3, 0.08, -0.16)


def steps(x):
    return (x.x0 > 0.3) * (x.x1 < 0.5) - 1.0 * (x.x2 < -0.5) * (x.x3 > 0) + 0.8 * (abs(x.x4) > 1)


def radial(x):
    return np.cos(2 * np.sqrt(x.x0**2 + x.x1**2 + x.x2**2)) + np.tanh(x.x3 + x.x4 - x.x5) ** 2 / 2


def calm(x):
    return x.x0 * x.x1 * x.x2 > 0


def uneven(rng, n):
    x = uniforms(rng, n, 6, -1)
    return x.assign(a=np.where(calm(x), 0.5, 1.5) * rng.standard_normal(n))


def selected(rng, n):
    x = normals(rng, n, 6)
    a = 0.5 * x.x0 + np.exp(0.35 * x.x2) * rng.standard_normal(n)
    return x.assign(d=coin(rng, 0.7 * x.x0 + 0.4 * x.x1 - 0.6), a=a)


def lognormal(rng, n):
    x = normals(rng, n, 4)
    return x.assign(a=rng.lognormal(0.4 * x.x0, 0.7), d=coin(rng, 0.3 * x.x1 - 1.3))


DESIGNS = {
    "linear, normal": Design(normal, linear, linear=True),
    "linear, uniform": Design(uniform, linear, linear=True),
    "curved, uniform": Design(
        uniform, lambda x: 0.6 * np.sin(2.5 * x.a) + 0.4 * x.d + x.b * x.c + 0.7 * (x.b > 0.4) - 0.4
    ),
    "concave, uniform": Design(
        uniform, lambda x: 0.8 * np.sqrt(x.a + 1.1) + 0.4 * x.d - 0.5 * x.b - 1
    ),
    "nonlinear confounding": Design(
        confounded, lambda x: 0.3 * x.a + 0.4 * x.d + confounder(x) - 0.4
    ),
    "skewed": Design(
        skewed, lambda x: np.log(0.5 + x.a) + 0.5 * x.d - 0.6 * np.sqrt(x.b) + 0.3 * np.log(x.c)
    ),
    "rare (4%)": Design(normal, lambda x: 0.3 * x.a + 0.3 * x.d + 0.2 * x.b**2 - 0.2 * x.c - 2.35),
    "clusters of 5": Design(in_fives, varied, errors=clustered_errors(0.3)),
    "few treated clusters": Design(
        six_of_forty, lambda x: 0.5 * x.b + 0.2 * x.x0, errors=clustered_errors(0.15)
    ),
    "informative weights": Design(
        normal, varied, chance=lambda x: (1 + 1.5 * x.y * x.d) * np.where(x.c > 0, 1.5, 1) / 3.75
    ),
    "product": Design(
        confounded_by(product, 18), lambda x: 0.4 * product(x) + x.iloc[:, :14].sum(axis=1) / 4
    ),
    "dense": Design(confounded_by(dense, 60, 0.2), lambda x: dense(x) + 0.3 * x.d + 0.2 * x.a),
    "steps": Design(
        confounded_by(steps, 10), lambda x: 0.8 * steps(x) + 0.3 * x.d + 0.2 * x.a - 0.5
    ),
    "radial": Design(
        confounded_by(radial, 8), lambda x: radial(x) + 0.5 * x.d + np.tanh(x.a), binary=False
    ),
    "uneven spread": Design(uneven, lambda x: calm(x) * x.a + x.x3, binary=False),
    "selection on gains": Design(
        selected,
        lambda x: x.x0 + x.d * (1 + 0.7 * x.x0 + 0.3 * x.x1**2) + x.a * (0.4 - 0.25 * x.x2),
        binary=False,
    ),
    "lognormal": Design(
        lognormal,
        lambda x: np.exp(0.5 * x.x0 + 0.3 * x.x1 + 0.3 * x.d) * (1 + x.a) ** 0.4,
        binary=False,
        errors=lambda rng, x: (rng.exponential(size=len(x)) - 1) * np.exp(0.5 * x.x0 + 0.3 * x.x1),
    ),
}
