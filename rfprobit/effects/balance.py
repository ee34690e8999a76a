"""How alike the covariates are across a treatment's levels, before and after weighting."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..frame import ModelFrame
from ..report.numbers import show

_LEAST_PROPENSITY = 1e-6  # keeps a weight finite; a row that reaches it shows in the table


def covariates(frame: ModelFrame, without: Sequence[int]) -> Iterator[tuple[str, np.ndarray]]:
    """The model's columns by name, with a dummy for each level and for being missing."""
    for j, (column, values) in enumerate(zip(frame.columns, frame.data.x, strict=True)):
        if j in without:
            continue
        missing = np.isnan(values)
        if column.levels is None:
            yield column.name, values
        for k, level in enumerate(column.levels or ()):
            yield f"{column.name}[{show(level)}]", np.where(missing, np.nan, values == k)
        if missing.any():
            yield f"{column.name} is missing", 1.0 * missing


def inverse_propensities(
    levels: np.ndarray, chances: np.ndarray, treated: int | None
) -> np.ndarray:
    """Weights that make each level resemble all rows, or those at the level `treated`."""
    own = chances[np.arange(len(levels)), np.nan_to_num(levels).astype(int)]
    target = 1.0 if treated is None else chances[:, treated].clip(min=_LEAST_PROPENSITY)
    return target / own.clip(min=_LEAST_PROPENSITY)


@np.errstate(invalid="ignore", divide="ignore")  # a constant covariate has no such difference
def standardised_differences(
    values: np.ndarray, groups: Sequence[np.ndarray], weights: np.ndarray, factors: np.ndarray
) -> list[float]:
    """The second group's mean less the first's: before and after the weights get `factors`.

    Both are in units of the pooled standard deviation before, so that only the means can move them.
    """
    values = values / np.fmax.reduce(abs(values))  # so that no square overflows
    both = [group & ~np.isnan(values) for group in groups]

    def means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([weights[own] @ values[own] / weights[own].sum() for own in both])

    before, after = means(values, weights), means(values, weights * factors)
    spread = np.sqrt(means((values - before[1 * groups[1]]) ** 2, weights).mean())
    return [float((second - first) / spread) for first, second in (before, after)]
