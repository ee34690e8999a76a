"""What a forest needs to know about the thing that it predicts."""

from collections.abc import Sequence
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

    def variants(self, data: Data) -> Sequence[Self]:
        """The targets among which tuning chooses. They share this one's trees."""
