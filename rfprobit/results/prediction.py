"""Predictions with their standard errors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.links import LINKS
from ..inference.intervals import critical_value
from ..inference.jackknife import METHODS
from .readings import Prediction


@dataclass(frozen=True, repr=False)
class Predicted:
    """Predictions, and intervals for the forest's expected prediction.

    The intervals leave out the forest's smoothing bias, so they are not for the true mean.

    Attributes
    ----------
    predicted : Series or DataFrame
        Equal to `predict`.
    raw_variance : ndarray
        The jackknife formula's value for each row and output, before it is made positive.
    n_trees : int
        The trees behind the standard errors.
    conservative : bool
        Whether the cap on trees left so much Monte Carlo noise that the errors are too large.
    """

    predicted: Prediction
    raw_variance: np.ndarray
    method: str
    n_trees: int
    conservative: bool
    _outputs: np.ndarray  # what was jackknifed: the index, if there is a link
    _se: np.ndarray
    _link: str | None
    _is_probability: bool
    _df: float

    @property
    def se(self) -> Prediction:
        slope = np.exp(LINKS[self._link].log_pdf(self._outputs)) if self._link else 1.0
        return self._like_predicted(self._se * slope)

    @names_its_arguments
    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        return self.summary_frame(alpha)[["ci_lower", "ci_upper"]]

    @names_its_arguments
    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """`predicted`, `se`, `ci_lower` and `ci_upper`; for classes, each with a column a class."""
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

    @property
    def note(self) -> str:
        """What the intervals are for."""
        return (
            f"Standard errors by the {METHODS[self.method]} on {self.n_trees:,} trees. Intervals are "
            "for the forest's expected prediction: they leave out its smoothing bias."
            + " The cap on trees was reached, so they are conservative."
            * self.conservative
        )

    def __repr__(self) -> str:
        return f"{self.summary_frame()}\n{self.note}"

    def _like_predicted(self, values: np.ndarray) -> Prediction:
        if isinstance(self.predicted, pd.Series):
            return pd.Series(values[:, 0], self.predicted.index)
        return pd.DataFrame(values, self.predicted.index, self.predicted.columns)
