"""The binary choice model as a forest's target: trees predict its index."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...engine.criteria.binary import BinaryLikelihood, WeightedBinaryLikelihood, table_size
from ...engine.criteria.likelihood import (
    INDEX,
    VALUE,
    link_pieces,
    penalised_likelihood,
    small_node_table,
    solve,
)
from ...engine.growing.criterion import Criterion
from ...engine.links import LINKS
from ...engine.prediction.outputs import (
    AsItIs,
    Constants,
    DecisionCost,
    LogLoss,
    NodeLosses,
    fill_node_losses,
)
from ...engine.prediction.perturb import Score
from ...families import Binary
from ..data import Data
from .target import Target

_USUAL_PENALTY = {"probit": 0.25, "logit": 0.1, "cloglog": 0.2}  # alike on each link's own scale
_PENALTY_REACH = 128
UNBALANCED_SHARE = 1 / 3


def overall_index(data: Data, link: str) -> float:
    """The index of the events' share if an outcome is scarce, and otherwise the paper's zero."""
    share = np.average(data.y, weights=data.weights)
    if min(share, 1 - share) >= UNBALANCED_SHARE:
        return 0.0
    # Rounded, so that similar samples share their tables of small nodes.
    return round(float(LINKS[link].quantile(share)), 1)


@dataclass(frozen=True)
class BinaryChoice(Target):
    family: Binary
    penalty: float
    penalty_type: str
    penalty_center: float
    shift: float = 0.0  # added to every node's index
    penalty_range: tuple[float, float] | None = None  # within which tuning may move it
    tune_shift: bool = False
    min_gain: float | None = None

    keeps_sums = True

    @property
    def settings(self) -> dict[str, Any]:
        return {"penalty": self.penalty}

    @property
    def _key(self) -> tuple[str, float, str, float]:
        return self.family.link, self.penalty, self.penalty_type, self.penalty_center

    def criterion(self, data: Data) -> Criterion:
        y, likelihood = data.y.astype(np.uint8), penalised_likelihood(*self._key)
        if data.sampling.given_weights is not None:
            return WeightedBinaryLikelihood(y, data.weights, likelihood)
        size = table_size(data.n_rows)
        table = small_node_table(self._key, size, VALUE)
        return BinaryLikelihood(y, likelihood, table.ravel(), size)

    def node_values(self, sums: np.ndarray) -> np.ndarray:
        table = small_node_table(self._key, 96, INDEX) if sums.dtype.kind == "u" else None
        return solve(penalised_likelihood(*self._key), sums, INDEX, table)[:, None] + self.shift

    def predictor(self, values: np.ndarray, x: np.ndarray) -> Constants:
        return Constants(values)

    def loss_score(self, data: Data) -> Score:
        return Score(self.predictor, 1, LogLoss(data.y, link_pieces(self.family.link)))

    def tree_score(self, data: Data) -> Score:
        pieces, y = link_pieces(self.family.link), data.y.astype(np.uint8)

        def predictor(values: np.ndarray, x: np.ndarray) -> NodeLosses:
            fill_node_losses(pieces, values, losses := np.empty((len(values), 2)))
            return NodeLosses(losses, y)

        return Score(predictor, 1, AsItIs())

    def error_score(self, data: Data) -> Score:
        cost = DecisionCost(data.y, 1 - np.eye(2))
        return Score(
            lambda values, _: Constants(1.0 * self.family.decide(values)[:, None]), 1, cost
        )

    def variants(self) -> list[Self]:
        least, most = self.penalty_range or (self.penalty, self.penalty)
        penalties = (self.penalty * factor for factor in (1, 0.5, 2, 0.25, 4))
        return [replace(self, penalty=p) for p in penalties if least <= p <= most]

    def calibrated(self, out_of_bag: Callable[[], np.ndarray], data: Data) -> Self:
        """Shift the index so that the mean out-of-bag probability is the events' share.

        F of a mean of noisy indices understates a rare outcome's probability, as F is convex there.
        """
        if not self.tune_shift:
            return self
        shift = self.family.calibrating_shift(out_of_bag()[:, 0], data.y, data.weights)
        return replace(self, shift=shift)


def given_target(data: Data, link: str, penalty: float) -> BinaryChoice:
    """The paper's own target if the outcome is balanced, and otherwise one that suits a scarce one.

    Far from its centre, the penalty charges each child more than most cuts gain. The cut that loses
    least then peels off one row, again and again, so a node that no cut improves is left whole.
    """
    if center := overall_index(data, link):
        return BinaryChoice(Binary(link), penalty, "l2", center, tune_shift=True, min_gain=0.0)
    return BinaryChoice(Binary(link), penalty, "l2", 0.0)


def auto_target(data: Data, link: str) -> BinaryChoice:
    """The target with its penalty left to tuning.

    Rows of one cluster may be anything from independent to copies, which dilute the penalty. An
    outcome that is balanced overall may be scarce in every subgroup, so splits must always gain.
    """
    usual, cluster_size = _USUAL_PENALTY[link], data.n_rows / data.n_units
    start = usual * 2 ** round(np.log2(cluster_size) / 2)
    reach = usual / _PENALTY_REACH, usual * _PENALTY_REACH * cluster_size
    return replace(given_target(data, link, start), penalty_range=reach, min_gain=0.0)
