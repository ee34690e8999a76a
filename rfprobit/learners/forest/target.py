"""What trees need to know about the thing that they predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ...engine.growing.criterion import Criterion
from ...engine.prediction.perturb import Score
from ...families import Family
from ..data import Data


class Target(ABC):
    family: Family
    keeps_sums = False  # whether a forest needs its nodes' sums once they have values
    min_gain: float | None = None  # that a split must exceed

    @property
    def n_outputs(self) -> int:
        """How many numbers a tree predicts for a row."""
        return 1

    @property
    def least_leaf(self) -> int:
        """The fewest draws from which a leaf can be estimated."""
        return 1

    @property
    def settings(self) -> dict[str, Any]:
        """The target's own tuning values, by the names of the arguments that fix them."""
        return {}

    @abstractmethod
    def criterion(self, data: Data) -> Criterion: ...

    def node_values(self, sums: np.ndarray) -> np.ndarray:
        """What each node must keep in order to predict."""
        return sums

    @abstractmethod
    def predictor(self, values: np.ndarray, x: np.ndarray) -> Any:
        """The engine's view of `node_values`, or of several variants' side by side."""

    @abstractmethod
    def loss_score(self, data: Data) -> Score:
        """The engine's form of the family's `losses`."""

    def tree_score(self, data: Data) -> Score:
        """The same, for one tree's own outputs, where there may be a quicker way."""
        return self.loss_score(data)

    def error_score(self, data: Data) -> Score:
        """The error of a node's own decision, by which a single tree is pruned."""
        return self.loss_score(data)

    def on_rows(self, data: Data, rows: np.ndarray) -> Self:
        """The target for a tree that learns from, or is tested on, only these rows."""
        return self

    def strata(self, data: Data) -> np.ndarray | None:
        """Parts of the data whose shares of the error are given, rather than estimated."""
        return None

    def variants(self) -> Sequence[Self]:
        """This target, and then the nearby ones that tuning may move to."""
        return [self]

    def calibrated(self, out_of_bag: Callable[[], np.ndarray], data: Data) -> Self:
        """The final target, given the forest's out-of-bag outputs. It shares this one's trees."""
        return self
