"""The regression behind every effect: of the outcome, or of a treatment, on the other columns.

It starts from every column's line. Curves, steps and products enter as the data call for them,
and each coefficient is shrunk by empirical Bayes. Boosted trees on the residuals then add what is
rough, and any other learner may join them. Those are cross-fitted, and weighted by how well they
predict the rows that they did not see.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..engine.links import Link, MeanLink
from ..families import Gaussian
from ..frame import Columns, with_columns
from ..learners.boosting.boosting import BinnedData, BoostingParams
from ..learners.boosting.stopping import cross_boost, honest_fits
from ..learners.data import Data
from ..learners.folds import Folds, deal_folds
from ..sampling import SamplingDesign
from .basis import Basis, Term, reading
from .candidates import Candidate, Screen
from .constants import (
    CLEAR,
    DOUBLING_TERMS,
    FLAT,
    LEARNING_RATE,
    LEAST_CHANCE,
    LEAST_UNITS,
    MOST_PARENTS,
    MOST_ROUNDS,
    SHORTLIST,
    TREE_DEPTH,
    TREE_ROUNDS,
)
from .glm import Glm
from .shrinkage import Evidence, Mixture, variance_grid

_FOLD_SEED = 0  # fixed, so that no verdict on identification depends on the seed of a fit


class Covariates(NamedTuple):
    basis: Basis
    screen: Screen
    sampling: SamplingDesign


class Nonlinear(NamedTuple):
    """What the search added to the lines."""

    values: np.ndarray
    n_terms: int  # that are clearly not zero


class Regression(Glm):
    """Of `y`, whose variance is about one unless it is binary, on all columns but `without`."""

    def __init__(
        self,
        covariates: Covariates,
        y: np.ndarray,
        link: MeanLink,
        weights: np.ndarray,
        without: Sequence[int] = (),
    ) -> None:
        super().__init__(y, link, weights, covariates.sampling)
        self.basis, self._screen = basis, _ = covariates[:2]
        self._allowed = ~np.isin(np.arange(len(basis.x)), without)
        used = [bool(self._allowed[j]) for j, _ in basis.lines]
        lines = [factor for factor in basis.lines if self._allowed[factor[0]]]
        self.terms: list[Term] = [(), *((factor,) for factor in lines)]
        # The dummies of one column share a prior; any other term is a block by itself.
        starts = [not (k and basis.functions[j].nominal) for j, k in lines]
        self._blocks, self._prices = np.cumsum([0, *starts]), np.empty(0)
        self._tried = set(self.terms)
        mean = np.average(y, weights=weights)
        start = link.quantile(mean.clip(1e-9, 1 - 1e-9)) if isinstance(link, Link) else 0.0
        self.add(np.ones((1, len(y))), np.array([FLAT]), float(start))
        self.add(basis.line_values[used], np.full(len(lines), 0.3 / max(len(lines), 1)))
        self._moved = False
        self._grow()

    def nonlinear(self, without: Sequence[int] = ()) -> Nonlinear:
        first = len(self._blocks)
        own = first + np.flatnonzero(~reading(self.terms[first:], without))
        return Nonlinear(
            self.params[own] @ self.features[own], np.isin(own, self._strongest()).sum()
        )

    def uneven_columns(self) -> set[int]:
        """The numbers whose bins differ beyond any curve, as those of a code would."""
        scores, functions = self.scores, self.basis.functions
        design_effect = np.sum(self.sampling.totals(scores) ** 2) / (scores @ scores or 1.0)
        z = self._screen.unevenness(np.array([scores, self.information]), max(design_effect, 1))
        bent = {term[0][0] for term in self.terms[len(self._blocks) :] if len(term) == 1}
        prices = [1 + np.log(len(bent) if j in bent else len(z)) for j in range(len(z))]
        found = self._allowed & (z > np.sqrt(2 * np.array(prices)))
        return {j for j in np.flatnonzero(found).tolist() if functions[j].curves}

    def _grow(self) -> None:
        self._shrink()
        for _ in range(MOST_ROUNDS):
            self._shrink()
            self._move_steps()
            if not (self._admit(self._candidates()) or self._admit(self._triples())):
                break
        self._shrink()

    def _move_steps(self) -> None:
        """The screen knows only some places for a step, so each is moved to its best."""
        basis, scores = self.basis, self.scores
        for k in range(len(self._blocks), len(self.terms)):
            for place, (j, step) in enumerate(self.terms[k]):
                if step >= (own := basis.functions[j]).curves.stop:
                    term = self.terms[k]
                    rest = basis.values([term[:place] + term[place + 1 :]])[0]
                    jump = 2 * self.params[k] * rest
                    best = own.best_step(step, scores * jump, self.information * jump**2)
                    if best != step:
                        self.terms[k] = (*term[:place], (j, best), *term[place + 1 :])
                        moved = rest * own.at(basis.x[j], [best])[0]
                        scores -= self.information * self.params[k] * (moved - self.features[k])
                        self.features[k], self._moved = moved, True
        if self._moved:
            self._moved = False
            self._move_to(self.params)
            self.linearise()
            self.step()

    def _shrink(self) -> None:
        """Learn the priors at the present linearisation, take a step, and drop dead terms."""
        gram, moments = self.linearise()
        inflation, n_fixed = self.inflation(self.features), len(self._blocks)
        grid = np.r_[0, variance_grid(0.1 * inflation[0] / gram[0, 0])][:, None]
        n_blocks = self._blocks[-1] + 1
        blocks = np.r_[self._blocks, n_blocks + np.arange(len(self._prices))]
        prior = np.ones((len(grid), blocks[-1] + 1))
        prior[0, n_blocks:] = (len(grid) - 1) * np.exp(self._discounted(self._prices))
        for _ in range(2):
            mixture = Mixture(Evidence.of(gram, moments, self.variances, inflation), grid, blocks)
            prior[:, :n_blocks] = mixture.learnt_prior(np.arange(1, n_blocks))[:, None]
            posterior = mixture.posterior(prior)
            self.variances = np.r_[FLAT, mixture.toward(self.variances, posterior)[1:]]
        alive = posterior[0, n_blocks:] < 1 - LEAST_CHANCE
        kept = np.r_[np.ones(n_fixed, bool), alive]
        self.terms = [term for term, stays in zip(self.terms, kept, strict=True) if stays]
        self._prices = self._prices[alive]
        self.keep(kept)
        self.step()

    def _discounted(self, prices: np.ndarray) -> np.ndarray:
        """The more terms have been found, the likelier is any other; but never as likely as not."""
        return np.maximum(prices - np.log1p(len(self._prices) / DOUBLING_TERMS), 1)

    def _strongest(self) -> list[int]:
        """The terms that are clearly not zero, from the clearest."""
        z2 = self.params**2 / np.diag(self.covariance)
        return [k for k in np.argsort(-z2).tolist() if z2[k] > CLEAR**2]

    def _candidates(self) -> list[Candidate]:
        rows = np.array([self.scores, self.information])
        strong = [self.terms[k] for k in self._strongest()]
        # A product less one factor is a parent too, so that a better factor can take its place.
        parts = (
            part
            for term in strong
            for part in (term, *combinations(term, len(term) - 1 if term else 0))
        )
        parents = list(dict.fromkeys([(), *(part for part in parts if len(part) < 3)]))[
            :MOST_PARENTS
        ]
        given = parents, self.basis.values(parents), rows, self._allowed
        return [*self._screen.children(*given), *self._screen.pairs(rows, self._allowed)]

    def _triples(self) -> list[Candidate]:
        return list(self._screen.triples(np.array([self.scores, self.information]), self._allowed))

    def _admit(self, candidates: list[Candidate]) -> bool:
        """Add, one at a time, the candidates that pay their price given all that is in the fit."""
        fresh = {c.term: c for c in sorted(candidates) if c.term not in self._tried}
        shortlist = sorted(fresh.values(), reverse=True)[:SHORTLIST]
        if not shortlist:
            return False
        features = self.basis.values([candidate.term for candidate in shortlist])
        weighted = features * self.information
        cross, gram = self.features @ weighted.T, features @ weighted.T
        own, shares = np.diag(gram) + 1e-9, self.covariance @ cross
        gram -= cross.T @ shares
        scores = features @ self.scores - self.gradient @ shares
        # A term must not owe its evidence to a few large residuals, or to a few clusters.
        inflation = self.inflation(features) * np.maximum(features**2 @ self.scores**2 / own, 1)
        prices = np.array([candidate.price for candidate in shortlist])
        chosen, variances = [], []
        for _ in shortlist:
            left = np.maximum(np.diag(gram), 1e-3 * own)
            gains = scores**2 / left / inflation / 2 - self._discounted(prices)
            if gains[k := int(gains.argmax())] <= 0:
                break
            chosen.append(k)
            variances.append(min((scores[k] / left[k]) ** 2, 1.0))
            along, inflation[k] = gram[k] / left[k], np.inf
            scores, gram = scores - along * scores[k], gram - np.outer(along, gram[k])
        if chosen:
            self.terms += [shortlist[k].term for k in chosen]
            self._tried.update(self.terms)
            self._prices = np.append(self._prices, prices[chosen])
            self.add(features[chosen], np.array(variances))
        return bool(chosen)

    def finish(self, learner: np.ndarray | None = None) -> bool:
        """Add the trees, and a learner's held-out index. True if the fit converged.

        Held-out values lean against their own row's outcome, so a negative weight is no evidence.
        """
        n_terms, self._has_learner, self._trees = len(self.terms), learner is not None, None
        learners = [] if learner is None else [learner]
        if (
            self._allowed.any()
            and len(np.unique(self.sampling.units[self.weights > 0])) >= 2 * LEAST_UNITS
        ):
            self._trees = self._boost()
            learners.append(self._trees({}))
        self.add(np.reshape(learners, (len(learners), len(self.y))), np.ones(len(learners)))
        while (converged := self.converge()) and (self.params[n_terms:] < 0).any():
            worst = int(self.params[n_terms:].argmin())
            self.keep(np.arange(len(self.params)) != n_terms + worst)
            if worst == 0 and self._has_learner:
                self._has_learner = False
            else:
                self._trees = None
        return converged

    def _boost(self) -> Callable[[Columns], np.ndarray]:
        """Least squares on the working residuals, as a function of changed columns.

        The trees may also split on the index so far, and on its strongest products.
        """
        basis, allowed = self.basis, self._allowed
        weights = self.information + 1e-3 * self.information.mean() * (self.weights > 0)
        working = np.divide(self.scores, weights, where=weights > 0, out=np.zeros(len(weights)))
        products = [k for k in self._strongest() if len(self.terms[k]) > 1][:MOST_PARENTS]
        mix = np.vstack([self.params, np.eye(len(self.params))[products]])
        derived = mix @ self.features
        x = np.vstack([basis.x[allowed], derived])
        n_levels = np.pad(basis.n_levels[allowed], (0, len(mix)))
        data = Data(x, working, n_levels, self.sampling.with_weights(weights / weights.mean()))
        binned = BinnedData(data, Gaussian(), 256, _FOLD_SEED, 1)
        rows = deal_folds(data, binned.family, _FOLD_SEED)
        for n_trees in TREE_ROUNDS:
            boosters = cross_boost(binned, BoostingParams(LEARNING_RATE, TREE_DEPTH), rows, n_trees)
            boosters = boosters._replace(fixed=False)
            if boosters.best_round()[1] <= 2 * n_trees // 3:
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
