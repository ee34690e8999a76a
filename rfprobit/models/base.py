"""What every model class shares: it holds a checked sample."""

import numpy as np

from ..design import Sample
from ..engine.trees import MAX_COLUMNS
from ..errors import InputError


class Model:
    sample: Sample

    def _hold(self, sample: Sample) -> None:
        if len(sample.x) > MAX_COLUMNS:
            raise InputError(
                f"The model has {len(sample.x):,} variables, and may have {MAX_COLUMNS:,}."
            )
        self.sample = sample

    @property
    def formula(self) -> str | None:
        return self.sample.design.formula

    @property
    def nobs(self) -> int:
        return len(self.sample.y)

    @property
    def endog(self) -> np.ndarray:
        """The outcome on the estimation rows; classes are given by position."""
        return _read_only(self.sample.y)

    @property
    def exog(self) -> np.ndarray:
        """The splitting variables on the estimation rows; levels are given by position."""
        return _read_only(self.sample.x.T)

    @property
    def endog_names(self) -> str:
        return self.sample.outcome.name

    @property
    def exog_names(self) -> list[str]:
        return [column.name for column in self.sample.design.columns]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.formula or self.endog_names}, {self.nobs:,} rows>"


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
