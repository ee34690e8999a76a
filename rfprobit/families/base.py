"""What learners and results ask of a kind of outcome.

A learner's `outputs` are [row, output], and NaN in a row that has no prediction. An `index` is the
one output of an `IndexFamily`, as a vector.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..engine.criteria.derivatives import Derivatives
from ..engine.links import Curve, Function, MeanLink, curve


class IntervalScale(NamedTuple):
    """An interval is symmetric in these outputs, and its ends are then transformed."""

    outputs: list[int]
    transform: Function = np.asarray
    slope: Function = np.ones_like  # of the transform, for the delta method


class Response(NamedTuple):
    """One mean on which effects are measured: of a number, or of an event's indicator."""

    y: np.ndarray
    link: MeanLink
    to_index: Function  # from the learner's outputs, on the link's scale
    output: int  # the output that holds it
    linear: bool  # whether that output is the mean itself, rather than the index


class Family(ABC):
    """What a learner's outputs say about the outcome."""

    loss_name: ClassVar[str]
    statistic_names: ClassVar[tuple[str, ...]]  # the keys of `statistics`

    @property
    @abstractmethod
    def predictions(self) -> dict[str, Function]:
        """By `which`, the default first: from outputs to a value for each row.

        "class" gives positions among the classes. A matrix has a column for each class.
        """

    @property
    @abstractmethod
    def intervals(self) -> dict[str, IntervalScale]:
        """The predictions that have intervals, the default first."""

    @abstractmethod
    def losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each row's loss, by which learners are tuned and variables ranked."""

    def mean_loss(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        return mean_where_predicted(self.losses, outputs, y, weights)

    @abstractmethod
    def error(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        """The share of wrong classes, or the root mean squared error."""

    @abstractmethod
    def metrics(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        """Measures of fit, by name."""

    def statistics(
        self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        """What results report of their held-out fit, by the names of their attributes."""
        given = outputs, y, weights
        return {"oob_loss": self.mean_loss(*given), "oob_error": self.error(*given)}

    @abstractmethod
    def summary_rows(self, statistics: dict[str, float], held_out: str) -> dict[str, str]:
        """The statistics as a summary shows them. `held_out` is "OOB" or "OOF"."""

    @abstractmethod
    def responses(self, y: np.ndarray) -> list[Response]:
        """The means on which effects are measured."""

    def log_responses(self, y: np.ndarray) -> list[Response]:
        """The same, up to a factor, for effects on their logarithms."""
        return self.responses(y)

    def population_factors(self, y: np.ndarray) -> np.ndarray | None:
        """Factors on the rows' weights, if the predictions are for another mix of outcomes."""
        return None


class IndexFamily(Family):
    """A likelihood in one index: all that the booster, the splines, the kernel and the stack need.

    Parameters besides the index are fields of the family, which `refitted` estimates.
    """

    scale: float = 1.0  # of the latent error, where the outcome has units

    @property
    @abstractmethod
    def mean_link(self) -> MeanLink: ...

    @property
    @abstractmethod
    def index_variance(self) -> float:
        """The latent error's variance against the probit's, by which priors are converted."""

    @property
    @abstractmethod
    def compiled(self) -> Derivatives:
        """The likelihood as the tree grower reads it."""

    @abstractmethod
    def constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        """The best index that is the same in every row."""

    @abstractmethod
    def log_likelihoods(self, index: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each row's, up to a term that is free of the index."""

    def curve(self, index: np.ndarray) -> Curve:
        """The mean outcome, and its slope in the index."""
        return curve(self.mean_link, index)

    def derivatives(self, index: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score in the index, and its expected information."""
        at = self.curve(index)
        gain = at.gain / self.scale**2
        return gain * (y - at.mean), gain * at.slope

    def refitted(
        self, index: np.ndarray, y: np.ndarray, weights: np.ndarray, df: float = 0.0
    ) -> Self:
        """With its own parameters estimated at an index that used `df` degrees of freedom."""
        return self

    def null_model(self, y: np.ndarray, weights: np.ndarray) -> Self:
        """With its own parameters estimated at the constant index."""
        return self.refitted(np.full(len(y), self.constant(y, weights)), y, weights)

    def origin(self, y: np.ndarray, weights: np.ndarray) -> float:
        """What may be taken from both the outcome and the index, to keep sums of them precise."""
        return 0.0

    def scarce_rows(self, y: np.ndarray) -> np.ndarray:
        """A mask of the rows that no fit can do without, such as those of the rarer outcome."""
        return np.zeros(len(y), bool)

    def calibrating_shift(self, index: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        """What to add to an out-of-sample index, so that the mean prediction is right."""
        return 0.0

    def error_of(self, mean_miss: np.ndarray) -> np.ndarray:
        """`error`, from the mean of the misses that the tree grower records."""
        return mean_miss


def mean_where_predicted(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
    outputs: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> float:
    """The mean of `measure(outputs, y)` over the rows that have a prediction."""
    known = ~np.isnan(outputs[:, 0])
    if not known.any():
        return np.nan
    return float(np.average(measure(outputs[known], y[known]), weights=weights[known]))


def first_output(outputs: np.ndarray) -> np.ndarray:
    return outputs[:, 0]
