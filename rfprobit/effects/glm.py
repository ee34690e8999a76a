"""A generalised linear model with normal priors, fitted a Newton step at a time."""

import numpy as np

from ..engine.links import Link, MeanLink, curve
from ..sampling import SamplingDesign
from .constants import MOST_LEVERAGE
from .shrinkage import posterior_covariance

_MOST_STEPS = 60
_TOLERANCE = 0.01  # in log-likelihood: a tenth of a standard error or so
_LEAST_NOISE = 1e-8  # of an outcome whose variance is about one, so that an exact fit is finite


class Glm:
    """`features` is [term, row], and the first is the constant. Rows may have no weight."""

    def __init__(
        self, y: np.ndarray, link: MeanLink, weights: np.ndarray, sampling: SamplingDesign
    ) -> None:
        self.y, self.link, self.sampling = y, link, sampling
        self.weights = weights * (weights.sum() / (weights @ weights))  # to Kish's sample size
        self.features, self.variances = np.empty((0, len(y))), np.empty(0)
        self.gram = np.empty((0, 0))
        self.params, self.noise, self._df = np.empty(0), 1.0, 0.0
        self._move_to(self.params)

    def add(self, features: np.ndarray, variances: np.ndarray, params: float = 0.0) -> None:
        self.features = np.vstack([self.features, features])
        self.variances = np.append(self.variances, variances)
        self.params = np.append(self.params, np.full(len(features), params))
        if params:
            self._move_to(self.params)

    def keep(self, terms: np.ndarray) -> None:
        if not terms.all():
            self.features, self.variances = self.features[terms], self.variances[terms]
            self.gram = self.gram[np.ix_(terms, terms)]
            self._move_to(self.params[terms])

    def _move_to(self, params: np.ndarray) -> None:
        self.params, self.index = params, params @ self.features
        self.at = curve(self.link, self.index)

    @property
    def gain(self) -> np.ndarray:
        """What turns each row's residual into its score."""
        return self.weights * self.at.gain / self.noise

    @property
    def scores(self) -> np.ndarray:
        return self.gain * (self.y - self.at.mean)

    def linearise(self, same_noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The Gram matrix and the moments of the least squares problem nearest to this one."""
        at, total = self.at, self.weights.sum()
        if not (same_noise or isinstance(self.link, Link)):
            squares = self.weights @ ((self.y - at.mean) ** 2 * at.gain / at.slope)
            self.noise = max(squares / max(total - self._df, total / 10), _LEAST_NOISE)
        self.information = self.gain * at.slope
        scaled = self.features * np.sqrt(self.information)
        self.gram = scaled @ scaled.T
        return self.gram, self.gram @ self.params + self.features @ self.scores

    @property
    def gradient(self) -> np.ndarray:
        return self.features @ self.scores - self.params / self.variances

    def step(self) -> bool:
        """One Newton step from the last linearisation. True if it was too small to matter."""
        self.covariance = posterior_covariance(self.gram, self.variances)
        self._df = float(np.sum(1 - np.diag(self.covariance) / self.variances))
        step = self.covariance @ (gradient := self.gradient)
        converged = step @ gradient < 2 * _TOLERANCE
        if self.link != "linear" and not converged:
            before = self._loss(self.params)
            while not self._loss(self.params + step) <= before and step @ gradient > _TOLERANCE:
                step /= 2
        self._move_to(self.params + step)
        return bool(converged)

    def _loss(self, params: np.ndarray) -> float:
        index = params @ self.features
        if isinstance(self.link, Link):
            event, logs = self.y == 1, np.empty(len(index))
            logs[event] = self.link.log_cdf(index[event])
            logs[~event] = self.link.log_sf(index[~event])
        else:
            logs = self.y * index - np.exp(index.clip(max=300))
        return float(params**2 @ (0.5 / self.variances) - self.weights @ logs / self.noise)

    def converge(self) -> bool:
        """The noise is soon held, as it could swing to and fro with the shrinkage that it sets."""
        for n_steps in range(_MOST_STEPS):
            self.linearise(same_noise=n_steps > 2)
            if self.step():
                return True
        return False

    def leverages(self) -> np.ndarray:
        return self.information * np.einsum(
            "kn,kn->n", self.covariance @ self.features, self.features
        )

    def left_out_index(self) -> np.ndarray:
        """About what each row's index would be, were that row left out of the fit."""
        leverages = self.leverages().clip(max=MOST_LEVERAGE)
        pull = (self.y - self.at.mean) / self.at.slope
        return self.index - pull * leverages / (1 - leverages)

    def clustering(self, values: np.ndarray) -> float:
        """The sum of squares of the clusters' totals, over that of the rows."""
        return float(np.sum(self.sampling.totals(values) ** 2) / (values @ values or 1.0))

    def correlation(self) -> float:
        """Of two rows' errors in one cluster."""
        if self.sampling.clusters is None:
            return 0.0
        between = [self.clustering(v) - 1 for v in (self.scores, np.sqrt(self.information))]
        return float(np.clip(between[0] / (between[1] or 1.0), 0, 1))

    def inflation(self, features: np.ndarray) -> np.ndarray:
        """Moulton's factor: by how much clusters raise the variance of each term's coefficient."""
        if not (correlation := self.correlation()):
            return np.ones(len(features))
        scaled = features * np.sqrt(self.information)
        alike = np.sum(self.sampling.totals(scaled) ** 2, axis=1) / (
            np.sum(scaled**2, axis=1) + 1e-300
        )
        return 1 + correlation * np.maximum(alike - 1, 0)
