"""The terms that one treatment adds to the outcome's regression, and their priors.

The treatment's own lines and its first stage are unpenalised, so that no shrinkage leaves
confounding in an effect. The other terms let the effect vary where that would bias its average:
with the propensity, with the treatment's spread, and along the treatment itself. Were they
unpenalised, the Riesz representer would be the inverse propensity; without them it would be the
treatment's residual. Their learnt priors choose a point between the two.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..frame import Columns
from .basis import Functions
from .constants import DECAY, FLAT, HIDING, LEAST_BEND, LEAST_VARIATION, MOST_TILT, PROPENSITY_FLOOR
from .first_stage import FirstStage
from .outcome import Outcome

_ONE = [-1]  # the position of the constant among the treatment's functions


class Block(NamedTuple):
    """Terms that share a prior. Each is a function of the treatment times one of the others."""

    own: np.ndarray  # positions among the treatment's functions
    others: np.ndarray  # [term, row]
    least: float = LEAST_VARIATION  # the smallest prior variance that may be learnt, or FLAT
    shape: np.ndarray | float = 1.0  # each term's share of that variance
    absent: float = 0.0  # the prior chance that the terms are all zero


def _decaying(n_curves: int) -> np.ndarray:
    return np.arange(1.0, 1 + n_curves) ** -DECAY


def _crossed(
    own: Sequence[int] | np.ndarray, others: np.ndarray, least: float = LEAST_VARIATION
) -> Block:
    """Each of `own` times each of `others`."""
    return Block(np.repeat(own, len(others)), np.tile(others, (len(own), 1)), least)


def _varying(own: np.ndarray, curves: np.ndarray, least: float = LEAST_VARIATION) -> Block:
    """One of the treatment's functions times each of `curves`, which start from the smoothest."""
    return _crossed(own, curves, least)._replace(shape=_decaying(len(curves)))


def _bends(index: np.ndarray) -> np.ndarray:
    """An index's line and its smoothest curves."""
    functions = Functions(index := index.round(8))
    return functions.at(index, [0, *functions.curves[:3]])


def _own_curves(fit: Outcome, functions: Functions, columns: Sequence[int]) -> list[Block]:
    """A number's two smoothest curves, and its rougher ones.

    Unless a bend is clear, the rougher ones are taken to be absent or plain to see. So are any that
    would swamp the line's slope. An interval that allowed for every faint curve would be twice as
    wide for a uniform variable, and fifty times for a very skewed one.
    """
    ones, tilts = np.ones((1, len(fit.y))), functions.tilts()
    information = fit.information.sum() / fit.inflation(ones)[0]
    straight, blocks = fit.bent_columns().isdisjoint(columns), []
    for curves, rough in zip(np.split(np.arange(len(tilts)), [2]), (False, True), strict=True):
        shape, chance = _decaying(len(curves)), HIDING / (HIDING + rough * information)
        chance /= max(1, shape @ (tilts[curves] / MOST_TILT) ** 2)
        least = LEAST_BEND if straight or not rough else LEAST_VARIATION
        others = ones.repeat(len(curves), axis=0)
        blocks.append(Block(2 + curves, others, least, shape, straight * (1 - chance)))
    return blocks


class ExtraTerms:
    """For a treatment that `columns` read, while the `held` columns are set to given values.

    The treatment's functions are its residuals, then its dummies or its line and curves.
    """

    def __init__(
        self,
        fit: Outcome,
        stage: FirstStage,
        doses: np.ndarray,
        columns: Sequence[int],
        held: Sequence[int],
    ) -> None:
        self._basis, self._stage = basis, _ = fit.basis, stage
        weights, ones = fit.weights * ~np.isnan(doses), np.ones((1, len(doses)))
        weights, n_levels = weights / weights.sum(), len(stage.means)

        def standardised(values: np.ndarray) -> np.ndarray:
            values = values - (values @ weights)[:, None]
            spread = np.sqrt(values**2 @ weights)[:, None]
            return values / np.where(spread > 1e-8, spread, np.inf)

        residuals = np.arange(n_levels == 2, n_levels)  # of two levels, one says it all
        lines = n_levels + residuals
        self._by_held = [*_ONE, *lines]
        controls = standardised(
            np.vstack([stage.means[residuals], *stage.level_means[:, residuals]])
        )
        blocks = [_crossed([*_ONE, *lines], ones, FLAT), _crossed(_ONE, controls, FLAT)]
        if stage.functions is None:
            inverses = 1 / (stage.means / (stage.means @ weights)[:, None] + PROPENSITY_FLOOR)
            blocks.append(Block(np.arange(n_levels), standardised(inverses)))
        else:
            blocks += _own_curves(fit, stage.functions, columns)
            variances = np.exp(2 * stage.spread.clip(-30, 30))
            inverse = 1 / (variances / np.median(variances) + PROPENSITY_FLOOR)
            blocks.append(_crossed(residuals, standardised(inverse[None])))
            blocks.append(_varying(residuals, _bends(stage.spread)))
        if len(residuals) > 1:
            blocks.append(Block(residuals, standardised(stage.indices)))
        else:
            bends = _bends(stage.indices[-1])
            blocks += [_varying(residuals, bends), _crossed(_ONE, bends)]
            # These sharpen the fit where the link is wrong, but no bias hangs on them.
            bends, least = _bends(fit.prognosis([*columns, *held])), LEAST_VARIATION / 10
            blocks += [_varying(lines, bends, least), _crossed(_ONE, bends, least)]
        self._held = [(line,) for line in basis.lines if line[0] in held]
        self._held += [((j, k),) for j in held for k in basis.functions[j].curves[:3]]
        blocks.append(_crossed(self._by_held, basis.values(self._held)))
        self.blocks = [block for block in blocks if len(block.own)]
        self._which = np.concatenate([block.own for block in self.blocks])
        self._others = np.vstack([block.others for block in self.blocks])
        self.observed = self.at(doses, {})

    def at(self, doses: np.ndarray | float, columns: Columns) -> np.ndarray:
        """[term, row], were the treatment set to `doses` and the columns changed."""
        stage, others = self._stage, self._others
        doses, n_levels = np.broadcast_to(doses, others.shape[1]), len(stage.means)
        if stage.functions is None:
            own = 1.0 * (doses == np.arange(n_levels)[:, None])
        else:
            own = stage.functions.at(doses, [0, *stage.functions.curves])
        if self._held:
            changed = np.tile(self._basis.values(self._held, columns), (len(self._by_held), 1))
            others = np.vstack([others[: -len(changed)], changed])
        terms = np.vstack([own[:n_levels] - stage.means, own, np.ones(len(doses))])[self._which]
        terms *= others
        return terms
