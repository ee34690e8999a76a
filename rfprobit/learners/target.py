"""What a forest needs to know about the thing that it predicts."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import numpy as np

from ..engine.criterion import Criterion
from .data import Data, Rows


class Target(Protocol):
    @property
    def n_outputs(self) -> int:
        """How many numbers a tree predicts for a row."""

    @property
    def settings(self) -> dict[str, Any]:
        """The target's own tuning values, by the names of the arguments that fix them."""

    def criterion(self, data: Data) -> Criterion: ...

    def node_values(self, sums: np.ndarray) -> np.ndarray:
        """What each node must keep in order to predict."""

    def predictor(self, values: np.ndarray, rows: Rows) -> Any:
        """The engine's view of `node_values`, or of several variants' side by side."""

    def loss(self, data: Data) -> Any:
        """The engine's form of `losses`."""

    def losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The loss of each row."""

    def variants(self) -> Sequence[Self]:
        """This target, and then the nearby ones that tuning may move to."""

    def calibrated(self, out_of_bag: Callable[[], np.ndarray], data: Data) -> Self:
        """The final target, given the forest's out-of-bag outputs. It shares this one's trees."""
