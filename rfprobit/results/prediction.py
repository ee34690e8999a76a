"""Predictions with their standard errors."""

import html
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..families import IntervalScale
from ..inference.intervals import critical_value

Prediction: TypeAlias = pd.Series | pd.DataFrame


@with_shared_text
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

    Examples
    --------
    >>> predictions = res.get_prediction(data.head(2))
    """

    predicted: Prediction
    note: str
    raw_variance: np.ndarray
    _outputs: np.ndarray  # what `_se` is of: the index, if there is a link
    _se: np.ndarray
    _scale: IntervalScale
    _df: float
    n_trees: int = 0
    conservative: bool = False

    @property
    def se(self) -> Prediction:
        """The standard error of each prediction."""
        return self._like_predicted(self._se * self._scale.slope(self._outputs))

    @names_its_arguments
    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """The interval of each prediction.

        Parameters
        ----------
        {alpha}

        Returns
        -------
        DataFrame
            `ci_lower` and `ci_upper`.

        Examples
        --------
        >>> res.get_prediction(data.head(3)).conf_int(0.1).shape
        (3, 2)
        """
        return self.summary_frame(alpha)[["ci_lower", "ci_upper"]]

    @names_its_arguments
    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The predictions with their errors and intervals.

        Parameters
        ----------
        {alpha}

        Returns
        -------
        DataFrame
            `predicted`, `se`, `ci_lower` and `ci_upper`; for classes, by class.

        Examples
        --------
        >>> res.get_prediction(data.head(3)).summary_frame().shape
        (3, 4)
        """
        margin = critical_value(arguments.proper_share("alpha", alpha), self._df) * self._se
        columns = {"predicted": self.predicted, "se": self.se}
        for name, sign in (("ci_lower", -1), ("ci_upper", 1)):
            columns[name] = self._like_predicted(
                self._scale.transform(self._outputs + sign * margin)
            )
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
