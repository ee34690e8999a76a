"""An outcome of 0 or 1, with P(y = 1) = F(index) for a known error law F."""

from dataclasses import dataclass

import numpy as np

from ..engine.criteria.derivatives import Derivatives, derivatives_of
from ..engine.links import LINKS, Function, Link
from .base import IndexFamily, IntervalScale, Response, first_output
from .discrete import Discrete, pseudo_rsquared


@dataclass(frozen=True)
class Binary(Discrete, IndexFamily):
    link: str = "probit"

    loss_name = "log loss"

    @property
    def mean_link(self) -> Link:
        return LINKS[self.link]

    @property
    def median(self) -> float:
        """The index above which the event is more likely than not."""
        return float(self.mean_link.quantile(np.array(0.5)))

    @property
    def index_variance(self) -> float:
        """Laws are matched by their densities at the median."""
        return float(np.exp(-2 * self.mean_link.log_pdf(np.array(self.median))) / (2 * np.pi))

    @property
    def compiled(self) -> Derivatives:
        return derivatives_of(self.link)

    def constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        least = 0.5 / (len(y) + 1)  # keeps it finite where a fold has taken every event
        share = np.clip(np.average(y, weights=weights), least, 1 - least)
        return float(self.mean_link.quantile(share))

    def log_likelihoods(self, index: np.ndarray, y: np.ndarray) -> np.ndarray:
        law, event, logs = self.mean_link, y == 1, np.empty(len(y))
        logs[event], logs[~event] = law.log_cdf(index[event]), law.log_sf(index[~event])
        return logs

    def scarce_rows(self, y: np.ndarray) -> np.ndarray:
        return y == (y.mean() < 0.5)

    def calibrating_shift(self, index: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        from scipy.optimize import brentq  # slow to import, and seldom needed

        seen, cdf = ~np.isnan(index), self.mean_link.cdf
        index, y, weights = index[seen], y[seen], weights[seen]
        if len(np.unique(y)) < 2:
            return 0.0
        return round(brentq(lambda shift: np.sum(weights * (cdf(index + shift) - y)), -100, 100), 4)

    @property
    def predictions(self) -> dict[str, Function]:
        return {"mean": self.probability, "linear": first_output, "class": self.classes}

    @property
    def intervals(self) -> dict[str, IntervalScale]:
        probability = IntervalScale([0], self._cdf, self._density)
        return {"mean": probability, "linear": IntervalScale([0])}

    def _cdf(self, index: np.ndarray) -> np.ndarray:
        return self.mean_link.cdf(index)

    def _density(self, index: np.ndarray) -> np.ndarray:
        return np.exp(self.mean_link.log_pdf(index))

    def probability(self, outputs: np.ndarray) -> np.ndarray:
        return self._cdf(outputs[:, 0])

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return np.c_[np.exp(self.mean_link.log_sf(outputs[:, 0])), self.probability(outputs)]

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs[:, 0] > self.median).astype(np.int64)

    def losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return -self.log_likelihoods(outputs[:, 0], y)

    def summary_rows(self, statistics: dict[str, float], held_out: str) -> dict[str, str]:
        return {
            f"Pseudo R-squ. ({held_out})": f"{pseudo_rsquared(statistics):.4f}",
            f"Log-Likelihood ({held_out})": f"{statistics['llf']:.2f}",
            "LL-Null": f"{statistics['llnull']:.2f}",
            f"Error rate ({held_out})": f"{statistics['oob_error']:.4f}",
        }

    def responses(self, y: np.ndarray) -> list[Response]:
        return [Response(y, self.mean_link, first_output, 0, False)]
