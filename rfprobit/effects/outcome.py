"""The regression of one response, with the fitted learner's held-out predictions in it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..engine.links import Curve, curve
from ..families import Gaussian, Response
from ..frame import Columns
from .basis import reading
from .regression import Regression
from .search import Covariates


class Shifted(NamedTuple):
    """The regression once some columns are changed."""

    terms: np.ndarray  # the positions of those that differ
    differences: np.ndarray  # [term, row]
    at: Curve


class Outcome(Regression):
    """A number is standardised, by `origin` and `scale`."""

    def __init__(self, covariates: Covariates, response: Response, outputs: np.ndarray) -> None:
        weights, y = covariates.sampling.weights, response.y
        self.origin, self.scale, self._response = 0.0, 1.0, response
        if response.link == "linear":
            self.origin = Gaussian().origin(y, weights)
            size = abs(y - self.origin).max() or 1.0  # divided out, so that no square overflows
            self.scale = float(size * np.std((y - self.origin) / size)) or 1.0
        super().__init__(covariates, (y - self.origin) / self.scale, response.link, weights)
        index = response.to_index(outputs)
        self._centre = np.mean(index[np.isfinite(index)]) if np.isfinite(index).any() else 0.0
        self.uneven = self.uneven_columns()
        self.converged = self.finish(self._index(outputs))
        self.own_leverages = self.leverages()

    def _index(self, outputs: np.ndarray) -> np.ndarray:
        """A row that no fit left out gets the mean."""
        index = (self._response.to_index(outputs) - self._centre) / self.scale
        return np.where(np.isfinite(index), index, 0.0)

    def under(self, columns: Columns, outputs: Callable[[], np.ndarray]) -> Shifted:
        """`outputs` gives the learner's, with those columns."""
        terms, differences = self.changes(columns, lambda: self._index(outputs()))
        index = self.index + self.params[terms] @ differences
        return Shifted(terms, differences, curve(self.link, index))

    def prognosis(self, columns: Sequence[int]) -> np.ndarray:
        """The sum of the terms that read none of these columns."""
        others = np.flatnonzero(~reading(self.terms, columns))
        return self.params[others] @ self.features[others]

    def without_effect(self, columns: Sequence[int]) -> Curve:
        """The fit, with the terms that read these columns at their mean."""
        own = np.flatnonzero(reading(self.terms, columns))
        part = self.params[own] @ self.features[own]
        return curve(self.link, self.index - part + np.average(part, weights=self.information))
