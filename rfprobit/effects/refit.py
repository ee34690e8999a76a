"""A learner's out-of-sample index, refitted along a dictionary.

Trees shrink slopes and go flat at the edges of the data, which is just where an average slope is
decided. So the additive part of their index is estimated afresh, with known variance, and they
supply what the dictionary cannot: jumps and interactions.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..engine.links import Curve, curve
from ..families import Response
from ..learners.data import Data
from .assignment import Assignment
from .dictionary import FREE, PRODUCT, Dictionary
from .smoother import Terms, fit_glm


class Shift(NamedTuple):
    """What a setting does to the dictionary's terms that it reaches, and to the learner."""

    reached: np.ndarray
    terms: np.ndarray
    outputs: np.ndarray


class Refit:
    """Its terms are the dictionary's and, last, the rest of the learner's index."""

    def __init__(
        self, data: Data, dictionary: Dictionary, response: Response, outputs: np.ndarray
    ) -> None:
        self._data, self._response, self.link = data, response, response.link
        # Least squares is put on a unit scale, which the priors assume.
        y = response.y
        self.origin = float(y.mean()) if self.link == "linear" else 0.0
        self.scale = float(y.std()) or 1.0 if self.link == "linear" else 1.0
        self.y = (y - self.origin) / self.scale
        self._learnt = learnt = self._index(outputs)
        known = ~np.isnan(learnt)
        learnt = np.where(known, learnt, learnt[known].mean() if known.any() else 0.0)
        additive = dictionary.kinds[dictionary.block_of] != PRODUCT
        squares = dictionary.gram[np.ix_(additive, additive)]
        self._additive = np.zeros(len(additive))
        self._additive[additive] = np.linalg.solve(
            squares + 1e-3 * np.eye(len(squares)),
            (dictionary.matrix @ (data.weights * learnt))[additive],
        )
        rest = learnt - self._additive @ dictionary.matrix
        self._uses_learner = self._informs(rest, learnt - rest)
        self.terms = Terms(dictionary.matrix, rest * self._uses_learner)
        blocks = (
            np.append(dictionary.block_of, len(dictionary.kinds)),
            np.append(dictionary.kinds, FREE),
        )
        self.fit = fit_glm(data, self.terms, *blocks, self.y, self.link, learnt)
        self.at = curve(self.link, self.fit.eta)
        self.working = self.at.slope * self.at.gain

    def _index(self, outputs: np.ndarray) -> np.ndarray:
        return (self._response.to_index(outputs) - self.origin) / self.scale

    def _informs(self, rest: np.ndarray, additive: np.ndarray) -> bool:
        at = curve(self.link, additive)
        return bool(np.sum(self._data.weights * rest * at.gain * (self.y - at.mean)) > 0)

    def shifted(self, shift: Shift) -> tuple[Curve, np.ndarray]:
        """The curve under a setting, and the change in the last term."""
        learnt = np.nan_to_num(self._index(shift.outputs) - self._learnt)
        rest = (learnt - self._additive[shift.reached] @ shift.terms) * self._uses_learner
        params = self.fit.params
        index = self.fit.eta + params[:-1][shift.reached] @ shift.terms + params[-1] * rest
        return curve(self.link, index), rest

    def partialled(self, assignment: Assignment, observed: np.ndarray) -> np.ndarray:
        """The variable less its regression on the others, under this fit's working weights.

        The regression is on the `observed` rows, and the result means nothing in the others.
        """
        weights = self._data.weights * self.working * observed
        controls = np.append(assignment.controls, False)
        information = self.fit.information * self.fit.dispersion
        squares = information if observed.all() else self.terms.gram(weights)
        target = np.zeros(len(weights))
        target[observed] = assignment.target - assignment.rough
        params = np.zeros(len(controls))
        params[controls] = np.linalg.solve(
            squares[np.ix_(controls, controls)]
            + np.diag(assignment.penalty * weights[observed].mean()),
            self.terms.moments(weights * target)[controls],
        )
        return target - self.terms.combine(params)

    @cached_property
    def residuals(self) -> np.ndarray:
        """Enlarged for each row's pull on its own fit, as by HC2."""
        leverage = self.terms.quadratic(self.fit.covariance)
        size = np.bincount(self._data.units)[self._data.units]
        leverage *= self._data.weights * self.working / self.fit.dispersion * size**0.5
        return (self.y - self.at.mean) / np.sqrt(1 - leverage.clip(0, 0.75))
