"""The binary choice model as a forest's target: trees predict its index."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..engine.binary import BinaryLikelihood
from ..engine.likelihood import link_pieces, maximise_each, penalised_likelihood, small_node_table
from ..engine.links import LINKS
from ..engine.outputs import Constants, LogLoss
from .data import Data, Rows

# Multiples of the link's usual penalty, which puts the links' indices on one scale.
AUTO_PENALTIES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8)
USUAL_PENALTY = {"probit": 1.0, "logit": 0.4, "cloglog": 0.8}
RARE_SHARE = 0.1


@dataclass(frozen=True)
class BinaryChoice:
    link: str
    penalty: float
    penalty_type: str
    penalty_center: float
    tune_penalty: bool = False
    tune_center: bool = False

    n_outputs = 1

    @property
    def settings(self) -> dict[str, Any]:
        return {"penalty": self.penalty, "penalty_center": self.penalty_center}

    @property
    def _key(self) -> tuple[str, float, str, float]:
        return self.link, self.penalty, self.penalty_type, self.penalty_center

    def criterion(self, data: Data) -> BinaryLikelihood:
        table = small_node_table(*self._key)[1]
        return BinaryLikelihood(data.y.astype(np.uint8), penalised_likelihood(*self._key), table)

    def node_values(self, sums: np.ndarray) -> np.ndarray:
        values = np.empty((1, len(sums)))
        maximise_each(penalised_likelihood(*self._key), sums, small_node_table(*self._key), values)
        return values.reshape(-1, 1)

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

    def variants(self, data: Data) -> list[Self]:
        penalties, centers = [self.penalty], [self.penalty_center]
        if self.tune_penalty:
            penalties = [multiple * USUAL_PENALTY[self.link] for multiple in AUTO_PENALTIES]
        share = np.average(data.y, weights=data.weights)
        if self.tune_center and min(share, 1 - share) < RARE_SHARE:
            # A penalty about zero pulls every leaf towards one half, far from a rare outcome.
            centers = [round(float(LINKS[self.link].quantile(share)), 2)]
        return [replace(self, penalty=p, penalty_center=c) for c in centers for p in penalties]
