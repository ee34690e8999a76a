"""The designs of Zhang (2024), section 4, and drawing from any design."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from ..effects.variables import UserVariable
from ..errors import InputError

# From a size and a generator to the covariates and their index: its values, or a function of them.
Design = Callable[[int, np.random.Generator], tuple[Any, Any]]


def _sines(x: Any) -> np.ndarray:
    x = np.asarray(x)
    return _weighted(np.sin(np.pi * x[:, :5] * x[:, 5:10]), [0.81, 0.91, 0.13, 0.91, 0.63])


def _sigmoids(kappa: float, x: Any) -> np.ndarray:
    x = expit(kappa * np.asarray(x))
    return _weighted(x[:, :5] * x[:, 5:10], [1, -1.75, 0.5, -1.25, 1.5])


@cache
def _partition() -> tuple[list[np.ndarray], np.ndarray]:
    """Thirty cells and their heights. The paper does not publish its own; this is as hard."""
    rng = np.random.default_rng(351)
    cells = [np.array([-np.ones(10), np.ones(10)])]
    while len(cells) < 30:
        lower = cells.pop(rng.integers(len(cells)))
        upper, j = lower.copy(), rng.integers(10)
        lower[1, j] = upper[0, j] = lower[:, j].mean()
        cells += [lower, upper]
    return cells, rng.uniform(-2, 2, 30)


def _cells(x: Any) -> np.ndarray:
    columns, index = np.asarray(x).T[:10].copy(), np.zeros(len(x))
    for (low, high), height in zip(*_partition(), strict=True):
        cut = high - low < 2
        inside = (columns[cut] >= low[cut, None]) & (columns[cut] <= high[cut, None])
        index[inside.all(axis=0)] = height
    return index


def _steps(x: Any) -> np.ndarray:
    x = np.asarray(x)
    steps = _weighted(x[:, :5] > [-0.16, 0.32, 0.9, -0.34, -0.06], [0.05, -0.1, 0.85, 0.55, 0.06])
    return steps + _weighted(x[:, 5:10], [-0.44, 0.28, 0.99, 0.12, -0.02])


def _weighted(terms: np.ndarray, weights: list[float]) -> np.ndarray:
    return (terms * weights).sum(axis=1)


def _on_the_cube(
    index: Callable[[Any], np.ndarray], n: int, rng: np.random.Generator
) -> tuple[Any, Any]:
    return rng.uniform(-1, 1, (n, 10)), index


INDEXES: dict[str, Callable[[Any], np.ndarray]] = {
    "1": _sines,
    "2a": partial(_sigmoids, 10),
    "2b": partial(_sigmoids, 100),
    "3": _cells,
    "4": _steps,
}
SPECS: dict[str, Design] = {name: partial(_on_the_cube, index) for name, index in INDEXES.items()}


class Draw(NamedTuple):
    x: pd.DataFrame
    truth: np.ndarray  # the index
    y: pd.Series
    index_of: Callable[[pd.DataFrame], np.ndarray] | None


def draw(design: Design, n: int, rng: np.random.Generator) -> Draw:
    """A sample with standard normal errors. An array's columns are named x1, x2, ..."""
    drawn = design(n, rng)
    if not (isinstance(drawn, tuple) and len(drawn) == 2):
        raise InputError("A design must return a pair: the covariates, and their index.")
    given, index = drawn
    x = pd.DataFrame(given)
    is_array = isinstance(given, np.ndarray)
    x = x.rename(columns=lambda j: f"x{j + 1}") if is_array else x

    def index_of(rows: pd.DataFrame) -> np.ndarray:
        return np.asarray(
            index(rows.to_numpy().reshape(-1, *given.shape[1:]) if is_array else rows), np.float64
        )

    values = index_of(x) if callable(index) else np.asarray(index, np.float64)
    if len(x) != n or values.shape != (n,) or np.isnan(values).any():
        raise InputError(f"Asked for {n} rows, a design must give that many, each with an index.")
    return Draw(x, values, _choices(values, x, rng), index_of if callable(index) else None)


def draw_like(sample: Draw, design: Design, n: int, rng: np.random.Generator) -> Draw:
    """More rows with the sample's own index, as a design may draw its parameters or scale them."""
    drawn = draw(design, n, rng)
    if sample.index_of is None:
        return drawn
    truth = sample.index_of(drawn.x)
    return Draw(drawn.x, truth, _choices(truth, drawn.x, rng), sample.index_of)


def _choices(index: np.ndarray, x: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    return pd.Series((index > rng.standard_normal(len(index))) * 1, x.index, name="y")


def true_effects(population: Draw, variables: list[str] | None) -> dict[str, float]:
    """Average changes and slopes, defined as `get_margeff` defines them."""
    x, _, _, index_of = population
    if index_of is None:
        raise InputError(
            "For effects, a design must return its index as a function of the covariates."
        )
    numeric = [name for name in x.select_dtypes(["number", "bool"]) if x[name].nunique() > 1]
    if unknown := [name for name in variables or () if name not in numeric]:
        raise InputError(f"effects names {unknown}, but the numbers that vary are {numeric}.")
    effects = {}
    for name in variables or numeric:
        positions, distinct = pd.factorize(x[name], sort=True)
        variable = UserVariable(name, distinct, positions, categorical=False)
        numbers = variable.numbers[positions]
        steps = variable.usual_step() if variable.discrete else variable.usual_steps(numbers, False)
        low, high = variable.window(numbers, steps)
        width = 1 if variable.discrete else variable.numbers[high] - variable.numbers[low]
        below, above = (ndtr(index_of(x.assign(**{name: distinct[end]}))) for end in (low, high))
        effects[name] = float(np.mean((above - below) / width))
    return effects
