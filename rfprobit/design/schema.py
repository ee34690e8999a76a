"""What is left of a sample without its rows: how it was made, its size, and digests of it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .design import Design
from .outcome import Outcome
from .sample import Counts, Sample
from .values import Values, as_floats, kind_of
from .variable import Variable

WEIGHTS, GROUPS = "the weights", "the groups"


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    design: Design
    outcome: Outcome
    regressors: Design | None
    constant: bool
    counts: Counts
    digests: Mapping[str, str]

    @classmethod
    def of(cls, sample: Sample) -> Self:
        recipe = sample.design, sample.outcome, sample.regressors, sample.constant
        return cls(*recipe, sample.counts, _digests(sample))


def digest(values: np.ndarray, rounded: bool = False) -> str:
    """Computed values are `rounded` to 8 digits, as their last bits differ between machines."""
    numbers = np.where(values == values, values + 0.0, np.inf)  # one zero, and one kind of gap
    words = numbers.astype("<f8").view("<u8")
    if rounded:
        words = ((words + np.uint64(2**23)) >> np.uint64(24)).astype("<u8")
    return hashlib.sha256(words.tobytes()).hexdigest()


def _digests(sample: Sample) -> dict[str, str]:
    outcome = sample.outcome
    found = {
        f"outcome {outcome.name!r}": digest(sample.y, not isinstance(outcome.source, Variable))
    }
    for name, values in sample.cells.items():
        if not isinstance(values, int):
            found[f"variable {name!r}"] = digest(_as_numbers(values))
    for design, matrix in ((sample.design, sample.x), (sample.regressors, sample.z)):
        if design is not None and matrix is not None:
            for column, values in zip(design.columns, matrix, strict=True):
                what = "term" if design is sample.design else "regressor"
                found[f"{what} {column.name!r}"] = digest(values, not column.is_variable)
    if sample.weights is not None and sample.counts.weighted:
        found[WEIGHTS] = digest(sample.weights, rounded=True)
    if sample.groups is not None:
        found[GROUPS] = digest(sample.groups)
    return found


def _as_numbers(values: Values) -> np.ndarray:
    """The same whichever type holds the values."""
    if kind_of(values) == "number":
        return as_floats(values)
    if kind_of(values) == "label":
        return pd.factorize(values)[0]
    return values.as_unit("us").view("i8")
