"""A regression that chooses its own terms.

It starts from every column's line. Curves, steps and products enter as the data call for them,
and each coefficient is shrunk by empirical Bayes.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..engine.links import Link, MeanLink
from ..sampling import SamplingDesign
from .basis import Basis, Term, reading
from .candidates import Candidate, Screen
from .constants import (
    CLEAR,
    DETERMINED,
    DOUBLING_TERMS,
    FLAT,
    LEAST_CHANCE,
    MOST_PARENTS,
    MOST_ROUNDS,
    SHORTLIST,
)
from .glm import Glm
from .shrinkage import Evidence, Mixture, variance_grid


class Covariates(NamedTuple):
    basis: Basis
    screen: Screen
    sampling: SamplingDesign


class Nonlinear(NamedTuple):
    """What the search added to the lines."""

    values: np.ndarray
    n_terms: int  # that are clearly not zero


class Searched(Glm):
    """Of `y`, whose variance is about one unless it is binary, on all columns but `without`.

    `leniency` is taken off the price of every candidate.
    """

    def __init__(
        self,
        covariates: Covariates,
        y: np.ndarray,
        link: MeanLink,
        weights: np.ndarray,
        without: Sequence[int] = (),
        leniency: float = 0.0,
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
        self._tried, self._leniency = set(self.terms), leniency
        mean = np.average(y, weights=weights)
        start = link.quantile(mean.clip(1e-9, 1 - 1e-9)) if isinstance(link, Link) else 0.0
        self.add(np.ones((1, len(y))), np.array([FLAT]), float(start))
        self.add(basis.line_values[used], np.full(len(lines), 0.3 / max(len(lines), 1)))
        self._grow()

    def nonlinear(self, without: Sequence[int] = ()) -> Nonlinear:
        first = len(self._blocks)
        own = first + np.flatnonzero(~reading(self.terms[first:], without))
        n_clear = len(set(own).intersection(self._strongest()))
        return Nonlinear(self.params[own] @ self.features[own], n_clear)

    def bent_columns(self) -> set[int]:
        """Those that clearly have a curve or a step of their own."""
        found = (
            self.terms[k] for k in self._strongest() if len(self._blocks) <= k < len(self.terms)
        )
        return {term[0][0] for term in found if len(term) == 1}

    def uneven_columns(self) -> set[int]:
        """The numbers whose bins differ beyond any curve, as those of a code would."""
        scores, functions = self.scores, self.basis.functions
        design_effect = max(self.clustering(scores), 1)
        z = self._screen.unevenness(np.array([scores, self.information]), design_effect)
        bent = self.bent_columns()
        prices = [1 + np.log(len(bent) if j in bent else len(z)) for j in range(len(z))]
        found = self._allowed & (z > np.sqrt(2 * np.array(prices)))
        return {j for j in np.flatnonzero(found).tolist() if functions[j].curves}

    def _grow(self) -> None:
        self._shrink()
        for _ in range(MOST_ROUNDS):
            self._shrink()
            rows = np.array([self.scores, self.information]), self._allowed
            parents = self._parents()
            children = self._screen.children(parents, self.basis.values(parents), *rows)
            found = self._admit([*children, *self._screen.pairs(*rows)])
            if not (found or self._admit(self._screen.triples(*rows))):
                return
            self.linearise()
            self.step()
            self._move_steps()
            if self.noise < DETERMINED / 10 and not self._allowed.all():
                break
        self._shrink()

    def _move_steps(self) -> None:
        """The screen knows only some places for a step, so the latest are moved to their best."""
        basis, scores = self.basis, self.scores
        for k in range(max(len(self._blocks), len(self.terms) - 2 * SHORTLIST), len(self.terms)):
            for place, (j, step) in enumerate(self.terms[k]):
                if step >= (own := basis.functions[j]).curves.stop:
                    left, right = self.terms[k][:place], self.terms[k][place + 1 :]
                    rest = basis.values([left + right])[0]
                    jump = 2 * self.params[k] * rest
                    best = own.best_step(step, scores * jump, self.information * jump**2)
                    moved = rest * own.at(basis.x[j], [best])[0]
                    scores -= self.information * self.params[k] * (moved - self.features[k])
                    self.terms[k], self.features[k] = (*left, (j, best), *right), moved
        self._move_to(self.params)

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
        return np.maximum(prices - self._leniency - np.log1p(len(self._prices) / DOUBLING_TERMS), 1)

    def _strongest(self) -> list[int]:
        """The terms that are clearly not zero, from the clearest."""
        z2 = self.params**2 / np.diag(self.covariance)
        return [k for k in np.argsort(-z2).tolist() if z2[k] > CLEAR**2]

    def _parents(self) -> list[Term]:
        """The strongest terms; and those less a factor, so that a better one can take its place."""
        parents: list[Term] = [()]
        for term in filter(None, (self.terms[k] for k in self._strongest())):
            parents += [term, *combinations(term, len(term) - 1)]
        return [parent for parent in dict.fromkeys(parents) if len(parent) < 3][:MOST_PARENTS]

    def _admit(self, candidates: Iterable[Candidate]) -> bool:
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
