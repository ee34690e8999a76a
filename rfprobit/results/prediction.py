"""Predictions with their standard errors."""

import html
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.links import LINKS
from ..inference.intervals import critical_value
from .readings import Prediction


@dataclass(frozen=True, repr=False)
class Predicted:
    """Predictions, and intervals for the estimator's expected prediction.

    The intervals leave out smoothing bias, so they are not for the true mean.

    Attributes
    ----------
    predicted : Series or DataFrame
        Equal to `predict`.
    note : str
        What the intervals are for.
    raw_variance : ndarray
        The variance formula's value for each row and output, before any adjustment.
    n_trees : int
        The trees behind a forest's standard errors.
    conservative : bool
        Whether the cap on trees left so much Monte Carlo noise that the errors are too large.
    """

    predicted: Prediction
    note: str
    raw_variance: np.ndarray
    _outputs: np.ndarray  # what `_se` is of: the index, if there is a link
    _se: np.ndarray
    _link: str | None
    _is_probability: bool
    _df: float
    n_trees: int = 0
    conservative: bool = False

    @property
    def se(self) -> Prediction:
        """The standard error of each prediction."""
        slope = np.exp(LINKS[self._link].log_pdf(self._outputs)) if self._link else 1.0
        return self._like_predicted(self._se * slope)

    @names_its_arguments
    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """`ci_lower` and `ci_upper`, at the level 1 - `alpha`."""
        return self.summary_frame(alpha)[["ci_lower", "ci_upper"]]

    @names_its_arguments
    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """`predicted`, `se`, `ci_lower` and `ci_upper`; for classes, by class."""
        margin = critical_value(arguments.proper_share("alpha", alpha), self._df) * self._se
        columns = {"predicted": self.predicted, "se": self.se}
        for name, end in (
            ("ci_lower", self._outputs - margin),
            ("ci_upper", self._outputs + margin),
        ):
            end = LINKS[self._link].cdf(end) if self._link else end
            columns[name] = self._like_predicted(end.clip(0, 1) if self._is_probability else end)
        frame = pd.concat({k: v.reset_index(drop=True) for k, v in columns.items()}, axis=1)
        frame = frame.set_axis(self.predicted.index)
        frame.attrs["note"] = self.note
        return frame

    def __repr__(self) -> str:
        return f"{self.summary_frame()}\n{self.note}"

    def _repr_html_(self) -> str:
        table = self.summary_frame().to_html(max_rows=20, max_cols=20, show_dimensions="truncate")
        return f"{table}\n<p>{html.escape(self.note)}</p>"

    def _like_predicted(self, values: np.ndarray) -> Prediction:
        if isinstance(self.predicted, pd.Series):
            return pd.Series(values[:, 0], self.predicted.index)
        return pd.DataFrame(values, self.predicted.index, self.predicted.columns)
