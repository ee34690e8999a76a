"""The regression behind every effect: of the outcome, or of a treatment, on the other columns.

To the searched terms it adds boosted trees on their residuals, and perhaps another learner. Those
are cross-fitted, and weighted by how well they predict the rows that they did not see.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..families import Gaussian
from ..frame import Columns, with_columns
from ..learners.boosting.boosting import BinnedData, BoostingParams
from ..learners.boosting.stopping import cross_boost, honest_fits
from ..learners.data import Data
from ..learners.folds import Folds, deal_folds
from .basis import reading
from .constants import LEARNING_RATE, LEAST_UNITS, TREE_DEPTH, TREE_ROUNDS, TRIFLE_OF_SPREAD
from .search import Searched

_FOLD_SEED = 0  # fixed, so that no verdict on identification depends on the seed of a fit


class Regression(Searched):
    """Its features are the terms, and after `finish` the held-out learners that it keeps."""

    def finish(self, learner: np.ndarray | None = None) -> bool:
        """Add the trees, and a learner's held-out index. True if the fit converged.

        Held-out values lean against their own row's outcome, so a negative weight is no evidence.
        """
        n_terms, self._has_learner, self._trees = len(self.terms), learner is not None, None
        learners = [] if learner is None else [learner]
        # The search tries every first split and more. Where it finds nothing in a treatment, trees
        # would only cost time.
        promising = learner is not None or self.nonlinear().n_terms
        if promising and len(np.unique(self.sampling.units[self.weights > 0])) >= 2 * LEAST_UNITS:
            self._trees = self._boost(TREE_ROUNDS if learner is not None else TREE_ROUNDS[:-1])
            learners.append(self._trees({}))
        # The likelihood counts rows, so with clusters a prior must be firmer to weigh the same.
        features = np.reshape(learners, (len(learners), len(self.y)))
        self.add(features, 1 / self.inflation(features))
        while (converged := self.converge()) and (self.params[n_terms:] < 0).any():
            worst = int(self.params[n_terms:].argmin())
            self.keep(np.arange(len(self.params)) != n_terms + worst)
            if worst == 0 and self._has_learner:
                self._has_learner = False
            else:
                self._trees = None
        return converged

    def _boost(self, rounds: Sequence[int]) -> Callable[[Columns], np.ndarray]:
        """Least squares on the working residuals, as a function of changed columns.

        The trees may also split on the index so far, and on its strongest products.
        """
        basis, allowed = self.basis, self._allowed
        weights = self.information + 1e-3 * self.information.mean() * (self.weights > 0)
        working = np.divide(self.scores, weights, where=weights > 0, out=np.zeros(len(weights)))
        products = [k for k in self._strongest() if len(self.terms[k]) > 1][:TREE_DEPTH]
        mix = np.vstack([self.params, np.eye(len(self.params))[products]])
        derived = mix @ self.features
        x = np.vstack([basis.x[allowed], derived])
        n_levels = np.pad(basis.n_levels[allowed], (0, len(mix)))
        data = Data(x, working, n_levels, self.sampling.with_weights(weights / weights.mean()))
        binned = BinnedData(data, Gaussian(), 256, _FOLD_SEED, 1)
        rows = deal_folds(data, binned.family, _FOLD_SEED)
        for n_trees in rounds:
            boosters = cross_boost(binned, BoostingParams(LEARNING_RATE, TREE_DEPTH), rows, n_trees)
            boosters = boosters._replace(fixed=False)
            losses = boosters.curves[:, :, 0].sum(axis=0)
            if losses[-1] > losses[2 * n_trees // 3 - 1] * (1 - TRIFLE_OF_SPREAD):
                break
        folds = Folds(rows, honest_fits([boosters]))

        def under(columns: Columns) -> np.ndarray:
            terms, differences = self._smooth_under(columns)
            changed = with_columns(basis.x, columns)[allowed], derived + mix[:, terms] @ differences
            return folds.predict(np.vstack(changed))[:, 0]

        return under

    def _smooth_under(self, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
        reached = np.flatnonzero(reading(self.terms, columns))
        values = self.basis.values([self.terms[k] for k in reached], columns)
        return reached, values - self.features[reached]

    def changes(
        self, columns: Columns, learner: Callable[[], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the terms that differ with these columns, and their differences."""
        terms, differences = self._smooth_under(columns)
        held_out = [learner()] if self._has_learner else []
        held_out += [self._trees(columns)] if self._trees else []
        last = range(len(self.terms), len(self.params))
        rough = [new - self.features[k] for new, k in zip(held_out, last, strict=True)]
        return np.r_[terms, last].astype(int), np.vstack([differences, *rough])
