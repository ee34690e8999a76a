"""How a variable depends on the other covariates: its conditional mean, or its propensity."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..engine.coding import Coded, without_columns
from ..engine.links import LINKS
from ..learners.data import Data
from ..learners.forest import Settings, code_data, grow_forest
from ..learners.regression import Regression
from .dictionary import FREE, Dictionary
from .smoother import Prior, curve, design_effect, fit_glm, gram

_TREE_ROWS = 15_000_000  # shared among the variables' forests
_LEAST_TREES, _MOST_TREES = 12, 100


class Assignment(NamedTuple):
    """The regression of one standardised variable on the columns that do not read it."""

    target: np.ndarray
    controls: np.ndarray  # a mask of the dictionary's terms
    params: np.ndarray
    penalty: np.ndarray  # on the scale of a Gram matrix whose weights have a mean of one
    smooth: np.ndarray  # what the dictionary explains
    rough: np.ndarray  # what a forest explains of the rest, out of bag
    free_share: float  # of its variance


class Assignments:
    def __init__(self, data: Data, dictionary: Dictionary, n_variables: int, seed: int) -> None:
        self._data, self._dictionary, self._seed = data, dictionary, seed
        self._gram = gram(dictionary.matrix, data.weights)
        self._n_trees = min(_TREE_ROWS // (data.n_rows * n_variables), _MOST_TREES)
        if n_variables <= 50:
            self._n_trees = max(self._n_trees, _LEAST_TREES)

    @cached_property
    def _coded(self) -> Coded:
        return code_data(self._data, 64, 1)

    def regress(self, values: np.ndarray, columns: Sequence[int]) -> Assignment:
        data, dictionary, weights = self._data, self._dictionary, self._data.weights
        target = (values - np.average(values, weights=weights)) / np.ptp(values)
        target /= np.sqrt(np.average(target**2, weights=weights))
        controls = ~dictionary.reading(columns)
        squares = self._gram[np.ix_(controls, controls)]
        moments = (dictionary.matrix @ (weights * target))[controls]
        params, dispersion = np.zeros(len(controls)), design_effect(data, target)
        prior = Prior(dictionary.block_of[controls], dictionary.kinds, dispersion / data.n_rows)
        variance = 1.0
        for _ in range(2):
            noise = dispersion * variance
            params[controls] = found = prior.learn(squares / noise, moments / noise, 2)[0]
            variance = max(1 - found @ (2 * moments - squares @ found) / data.n_rows, 1e-6)
        smooth = params @ dictionary.matrix
        rough = self._forest_fit(target - smooth, columns)
        free_share = float(np.average((target - smooth - rough) ** 2, weights=weights))
        return Assignment(
            target, controls, params, prior.precision * noise, smooth, rough, free_share
        )

    def _forest_fit(self, residuals: np.ndarray, columns: Sequence[int]) -> np.ndarray:
        data = self._data
        others = [j for j in range(data.n_splitting) if j not in columns]
        if not others or self._n_trees < _LEAST_TREES:
            return np.zeros(data.n_rows)
        size = int(data.n_rows / data.n_units * max(20, data.n_units**0.5))
        mtry = min(len(others), max(3, int(1.5 * len(others) ** 0.5)))
        settings = Settings(self._n_trees, mtry, size, 1, 10, None, 1.0, None, self._seed)
        data = replace(data, y=residuals)
        coded = without_columns(self._coded, columns)
        forest = grow_forest(data, coded, Regression(data.n_splitting), settings, 1)
        fitted = np.nan_to_num(forest.out_of_bag(data)[:, 0])
        weighted = data.weights * fitted
        slope = weighted @ residuals / (weighted @ fitted or 1.0)
        return np.clip(slope, 0, 2) * fitted

    def propensity(self, is_level: np.ndarray, columns: Sequence[int]) -> np.ndarray:
        """The regression's two parts, turned into a probability by a small logit."""
        assignment = self.regress(1.0 * is_level, columns)
        parts = [part for part in (assignment.smooth, assignment.rough) if part.std() > 1e-6]
        terms = np.array([np.ones(len(is_level)), *(part / part.std() / 0.2 for part in parts)])
        link, share = LINKS["logit"], np.average(is_level, weights=self._data.weights)
        start = np.full(len(is_level), link.quantile(share))
        free = np.zeros(len(terms), int), np.array([FREE])
        return curve(
            link, fit_glm(self._data, terms, *free, 1.0 * is_level, link, start).index
        ).mean

    def determining(self, assignment: Assignment) -> set[int]:
        """The columns that have a real part in explaining the variable."""
        dictionary, found = self._dictionary, set()
        for b, block in enumerate(dictionary.blocks):
            own = dictionary.block_of == b
            params = assignment.params[own]
            if params @ self._gram[np.ix_(own, own)] @ params > 0.01 * self._data.n_rows:
                found |= set(block.columns)
        return found
