"""What inference asks of a learner: predictions that leave each row out, and their variance."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from ..families import Family
from ..frame import Columns, ModelFrame, with_columns
from ..learners.data import Data


class Learner(Protocol):
    """The fit to all rows."""

    @property
    def seed(self) -> int: ...

    @property
    def n_jobs(self) -> int: ...

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The outputs, as [row, output]."""


class Predictions(Protocol):
    """A learner's outputs for some rows."""

    outputs: np.ndarray

    def under(self, columns: Columns) -> np.ndarray:
        """The same, with some columns changed."""


class Repredicted:
    """`Predictions` by any learner: the changed rows are predicted from scratch."""

    def __init__(self, predict: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> None:
        self._predict, self._x, self.outputs = predict, x, predict(x)

    def under(self, columns: Columns) -> np.ndarray:
        return self._predict(with_columns(self._x, columns))


class Term(NamedTuple):
    """A weighted sum of the outputs at changed rows. Linearised effects are sums of these."""

    columns: Columns
    effects: slice  # those that it adds to, by subgroup and then by response
    weights: np.ndarray  # [subgroup, row, response]


class Importance(NamedTuple):
    mean: np.ndarray
    se: np.ndarray
    note: str  # what the standard error covers


class PredictionErrors(NamedTuple):
    se: np.ndarray  # [row, output]
    raw_variance: np.ndarray  # the formula's value, before any adjustment
    df: float
    n_trees: int = 0  # behind a forest's errors
    capped: bool = False  # whether more trees were wanted, so that the errors are too large


class CrossFit(ABC):
    """A learner with its sample, each row of which can be predicted by a fit that left it out."""

    held_out_name: ClassVar[tuple[str, str]]  # short, and in words
    error_methods: ClassVar[Mapping[str, str]]  # the default first, with their names in words

    def __init__(self, frame: ModelFrame, family: Family, learner: Learner) -> None:
        self.frame, self.data, self.family, self.learner = frame, frame.data, family, learner
        self.seed, self.n_jobs = learner.seed, learner.n_jobs

    @cached_property
    def population(self) -> Data:
        """The sample, weighted as the population that the predictions are for."""
        data, factors = self.data, self.family.population_factors(self.data.y)
        return data if factors is None else data.with_weights(data.weights * factors)

    @property
    @abstractmethod
    def held_out(self) -> np.ndarray:
        """The sample's outputs; NaN for a row that no fit left out."""

    @abstractmethod
    def held_out_predictions(self) -> Predictions:
        """Held-out outputs for averaging over the rows, also with some columns changed."""

    def predictions(self, rows: Data) -> Predictions:
        """By the fit to all rows."""
        return Repredicted(self.learner.predict, rows.x)

    @abstractmethod
    def prediction_errors(
        self, x: np.ndarray | None, outputs: Sequence[int], method: str, n_trees: int | None
    ) -> PredictionErrors:
        """For new rows, or without `x` for the sample."""

    @abstractmethod
    def covariance(
        self, rows: Data, terms: Sequence[Term], n_effects: int, method: str
    ) -> tuple[np.ndarray, float]:
        """The covariance that the fit gives to sums of `terms`, and its degrees of freedom."""

    @abstractmethod
    def permutation_importance(self, of_error: bool) -> Importance:
        """The rise in the held-out loss, or in the error rate, when each variable is permuted."""

    @cached_property
    def importance(self) -> Importance:
        return self.permutation_importance(of_error=False)
