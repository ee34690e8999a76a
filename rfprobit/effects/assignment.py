"""How a variable depends on the other covariates: its conditional mean, or its propensity.

Confounding that this regression misses biases an effect, whereas noise that it fits only widens
the interval a little. So it is fitted in sample, with light penalties, on the dictionary and on
the leaves of a few trees, which find jumps and interactions.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..engine.coding import without_columns
from ..engine.links import LINKS, curve
from ..engine.prediction.walk import find_leaves
from ..learners.data import Data
from ..learners.forest.forest import Settings, code_data, grow_forest
from ..learners.forest.regression import Regression
from .dictionary import FREE, Dictionary, standardiser
from .smoother import Prior, Terms, fit_glm

DETERMINED = 0.002  # the share of a variable's variance that the others must leave free
_UNDERSMOOTHING = 0.2  # the share that is kept of the penalties that would predict best
_N_TREES, _LEAF_UNITS = 4, 64
_TELLING_ABSENCE = 25  # units that a leaf would have at a level, were it assigned at random
# Leaves are shrunk as if each had this share of an average leaf's rows more, all at zero. Noise
# costs a propensity more than a residual, as it is divided by.
_SHRINKAGE, _PROPENSITY_SHRINKAGE = 0.05, 1.0


class Assignment(NamedTuple):
    """The regression of one standardised variable on the columns that do not read it."""

    target: np.ndarray
    controls: np.ndarray  # a mask of the dictionary's terms
    params: np.ndarray
    penalty: np.ndarray  # on the scale of a Gram matrix whose weights have a mean of one
    smooth: np.ndarray  # what the dictionary explains
    rough: np.ndarray  # what the leaves explain
    free_share: float  # of its variance
    leaves: Any


class Assignments:
    def __init__(self, data: Data, dictionary: Dictionary, seed: int) -> None:
        self._data, self._dictionary, self._seed = data, dictionary, seed
        self._coded = code_data(data, 256, 1)

    def among(self, rows: np.ndarray) -> "Assignments":
        """Regressions on the rows of a mask: those where the variable is observed."""
        if rows.all():
            return self
        data = self._data.on_rows(np.flatnonzero(rows))
        if data.sampling.given_weights is not None:
            data = data.with_weights(data.weights / data.weights.mean())
        return Assignments(data, self._dictionary.among(rows, data), self._seed)

    def regress(
        self,
        values: np.ndarray,
        columns: Sequence[int],
        shrinkage: float = _SHRINKAGE,
        held_out: bool = False,
    ) -> Assignment:
        """`held_out` takes from each row's fit about what the row itself put in."""
        data, dictionary, weights = self._data, self._dictionary, self._data.weights
        target = standardiser(values)(values)
        target -= np.average(target, weights=weights)
        target /= np.sqrt(np.average(target**2, weights=weights))
        controls = ~dictionary.reading(columns)
        squares = dictionary.gram[np.ix_(controls, controls)]
        moments = (dictionary.matrix @ (weights * target))[controls]
        penalty = _UNDERSMOOTHING * self._best_penalty(target, controls, squares, moments)
        leaves, params = self._leaves(target, columns), np.zeros(len(controls))
        weighted = leaves.multiply(weights).tocsc()
        cross = (weighted @ dictionary.matrix.T)[:, controls]
        own = (weighted @ leaves.T).toarray()
        ridge = shrinkage * data.n_rows * _N_TREES / max(len(own), 1)
        own += ridge * np.eye(len(own))
        system = np.block([[squares + np.diag(penalty), cross.T], [cross, own]])
        solution = np.linalg.solve(system, np.append(moments, weighted @ target))
        params[controls], heights = np.split(solution, [len(moments)])
        smooth, rough = params @ dictionary.matrix, heights @ leaves
        if held_out or data.sampling.given_weights is not None:
            # A heavy row pulls the fit towards itself, and weights may depend on the outcome.
            added = np.append(penalty, np.full(len(own), ridge))
            pull = np.sum(1 - np.diag(np.linalg.inv(system)) * added) / data.n_rows
            kept = 1 if held_out else 1 - pull
            rough += (target - smooth - rough) * (1 - kept / np.maximum(1 - pull * weights, 0.3))
        free_share = float(np.average((target - smooth - rough) ** 2, weights=weights))
        return Assignment(target, controls, params, penalty, smooth, rough, free_share, leaves)

    def _best_penalty(
        self, target: np.ndarray, controls: np.ndarray, squares: np.ndarray, moments: np.ndarray
    ) -> np.ndarray:
        dictionary, n_rows = self._dictionary, self._data.n_rows
        noise = dispersion = self._data.sampling.design_effect(target)
        prior = Prior(dictionary.block_of[controls], dictionary.kinds, dispersion / n_rows)
        for _ in range(2):
            params = prior.learn(squares / noise, moments / noise)
            noise = dispersion * max(1 - params @ (2 * moments - squares @ params) / n_rows, 1e-6)
        return prior.precision * noise

    def _leaves(self, target: np.ndarray, columns: Sequence[int]) -> Any:
        """A sparse indicator matrix, [leaf, row]."""
        from scipy import sparse  # slow to import, and only effects need it

        data = replace(self._data, y=target).with_weights(None)
        if not set(range(data.n_splitting)) - set(columns):
            return sparse.csc_array((0, data.n_rows))
        depth = int(np.clip(round(np.log2(data.n_units / _LEAF_UNITS)), 1, 7))
        mtry = min(data.n_splitting, max(12, data.n_splitting // 3))
        settings = Settings(_N_TREES, mtry, 2, 1, depth, None, 1.0, None, self._seed)
        coded = without_columns(self._coded, columns)
        batches = grow_forest(data, coded, Regression(data.n_splitting), settings, 1).batches
        cells, n_cells = [], 0
        for batch in batches:
            is_leaf = batch.trees.is_leaf
            cells.append(
                (n_cells + np.cumsum(is_leaf) - 1)[
                    find_leaves(batch.trees, data.x, complete=data.complete)
                ]
            )
            n_cells += is_leaf.sum()
        starts = _N_TREES * np.arange(data.n_rows + 1)
        return sparse.csc_array(
            (np.ones(starts[-1]), np.vstack(cells).T.ravel(), starts), (n_cells, data.n_rows)
        )

    def propensity(
        self, is_level: np.ndarray, columns: Sequence[int], held_out: bool
    ) -> np.ndarray:
        """The regression's fit, turned into a probability by a logit on it."""
        assignment = self.regress(1.0 * is_level, columns, _PROPENSITY_SHRINKAGE, held_out)
        terms = Terms(np.ones((1, len(is_level))), 5 * (assignment.smooth + assignment.rough))
        link, share = LINKS["logit"], np.average(is_level, weights=self._data.weights)
        start, free = (
            np.full(len(is_level), link.quantile(share)),
            (np.zeros(2, int), np.array([FREE])),
        )
        chance = curve(
            link, fit_glm(self._data, terms, *free, 1.0 * is_level, link, start).eta
        ).mean
        # A logit never reaches 0 or 1, but a large leaf with only one outcome shows a rule at work.
        leaves = assignment.leaves
        sizes = leaves.sum(axis=1) * self._data.n_units / self._data.n_rows
        for never, rows, usual in ((0.0, is_level, share), (1.0, ~is_level, 1 - share)):
            barred = (leaves @ (1.0 * rows) == 0) & (sizes * usual >= _TELLING_ABSENCE)
            chance[(1.0 * barred) @ leaves > _N_TREES / 2] = never
        return chance

    def determining(self, variables: Sequence[Sequence[int]]) -> set[int]:
        """The columns that have a real part in determining some variable, given as its columns."""
        dictionary, data, found = self._dictionary, self._data, set()
        inverse = np.linalg.inv(dictionary.gram + 1e-6 * data.n_rows * np.eye(len(dictionary.gram)))
        for columns in variables:
            own, j = dictionary.reading(columns), columns[0]
            observed = ~np.isnan(data.x[j])
            if (
                not own.any()
                or len(np.unique(data.x[j][observed][:1000])) <= 2
                or (j < data.n_splitting and data.n_levels[j])
            ):
                continue
            # The Gram matrix screens every variable cheaply; its first term is its line.
            if np.linalg.inv(inverse[np.ix_(own, own)])[0, 0] > 5 * DETERMINED * data.n_rows:
                continue
            assignment = self.among(observed).regress(data.x[j][observed], columns)
            for b, block in enumerate(
                dictionary.blocks if assignment.free_share < DETERMINED else ()
            ):
                terms = dictionary.block_of == b
                params = assignment.params[terms]
                if params @ dictionary.gram[np.ix_(terms, terms)] @ params > 0.01 * data.n_rows:
                    found |= set(block.columns)
        return found
