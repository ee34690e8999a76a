"""The binary choice model as a forest's target: trees predict its index."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..engine.binary import TABLE_SIZE, BinaryLikelihood
from ..engine.likelihood import (
    INDEX,
    VALUE,
    link_pieces,
    penalised_likelihood,
    small_node_table,
    solve,
)
from ..engine.links import LINKS
from ..engine.outputs import Constants, LogLoss
from .data import Data, Rows

USUAL_PENALTY = {"probit": 0.25, "logit": 0.1, "cloglog": 0.2}  # alike on each link's own scale
_PENALTY_REACH = 128  # tuning stays within this factor of the usual penalty
UNBALANCED_SHARE = 1 / 3


def overall_index(data: Data, link: str) -> float:
    """The index of the events' share if an outcome is scarce, and otherwise the paper's zero."""
    share = np.average(data.y, weights=data.weights)
    if min(share, 1 - share) >= UNBALANCED_SHARE:
        return 0.0
    # Rounded, so that similar samples share their tables of small nodes.
    return round(float(LINKS[link].quantile(share)), 1)


@dataclass(frozen=True)
class BinaryChoice:
    link: str
    penalty: float
    penalty_type: str
    penalty_center: float
    shift: float = 0.0  # added to every node's index
    tune_penalty: bool = False
    tune_shift: bool = False

    n_outputs = 1

    @property
    def settings(self) -> dict[str, Any]:
        return {"penalty": self.penalty}

    @property
    def _key(self) -> tuple[str, float, str, float]:
        return self.link, self.penalty, self.penalty_type, self.penalty_center

    def criterion(self, data: Data) -> BinaryLikelihood:
        table = small_node_table(self._key, TABLE_SIZE, VALUE).ravel()
        return BinaryLikelihood(data.y.astype(np.uint8), penalised_likelihood(*self._key), table)

    def node_values(self, sums: np.ndarray) -> np.ndarray:
        table = small_node_table(self._key, 96, INDEX)
        return solve(penalised_likelihood(*self._key), sums, INDEX, table)[:, None] + self.shift

    def predictor(self, values: np.ndarray, rows: Rows) -> Constants:
        return Constants(values)

    def loss(self, data: Data) -> LogLoss:
        return LogLoss(data.y, link_pieces(self.link))

    def losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        index, event, losses = outputs[:, 0], y == 1, np.empty(len(y))
        losses[event] = -LINKS[self.link].log_cdf(index[event])
        losses[~event] = -LINKS[self.link].log_sf(index[~event])
        return losses

    def probability(self, outputs: np.ndarray) -> np.ndarray:
        return LINKS[self.link].cdf(outputs[:, 0])

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """1 where the event is more likely than not."""
        return (outputs[:, 0] > LINKS[self.link].quantile(np.array(0.5))).astype(np.float64)

    def variants(self) -> list[Self]:
        usual = USUAL_PENALTY[self.link]
        penalties = [self.penalty * factor for factor in (0.5, 2, 0.25, 4) if self.tune_penalty]
        in_reach = (p for p in penalties if usual / _PENALTY_REACH <= p <= usual * _PENALTY_REACH)
        return [self, *(replace(self, penalty=penalty) for penalty in in_reach)]

    def calibrated(self, out_of_bag: Callable[[], np.ndarray], data: Data) -> Self:
        """Shift the index so that the mean out-of-bag probability is the events' share.

        F of a mean of noisy indices understates a rare outcome's probability, as F is convex there.
        """
        if not self.tune_shift:
            return self
        index = out_of_bag()[:, 0]
        seen = ~np.isnan(index)
        index, y, weights = index[seen], data.y[seen], data.weights[seen]
        if len(np.unique(y)) < 2:
            return self
        from scipy.optimize import brentq  # slow to import, and seldom needed

        cdf = LINKS[self.link].cdf
        shift = brentq(lambda shift: np.sum(weights * (cdf(index + shift) - y)), -100, 100)
        return replace(self, shift=round(shift, 4))
