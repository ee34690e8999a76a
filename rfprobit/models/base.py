"""What every model class shares: it holds a checked sample."""

from typing import Any

import numpy as np

from ..design import Sample
from ..errors import InputError
from ..limits import MAX_COLUMNS, MAX_ROWS
from ..results.arrays import Arrays


class Model:
    def _hold(self, sample: Sample, weights: Any) -> None:
        for size, most, name in zip(
            sample.x.shape, (MAX_COLUMNS, MAX_ROWS), ("variables", "rows"), strict=True
        ):
            if size > most:
                raise InputError(
                    f"The model has {size:,} {name}, and may have {most:,}. Use fewer."
                )
        self.arrays = Arrays(sample, weights if isinstance(weights, str) else None)
        if self.arrays.data.n_units < 2:
            unit = "row" if sample.groups is None else "cluster in groups"
            raise InputError(f"There is only one {unit}. Resampling needs at least two.")

    @property
    def formula(self) -> str | None:
        """None if the model was made from arrays."""
        return self.arrays.sample.design.formula

    @property
    def nobs(self) -> int:
        """The number of rows in the estimation sample."""
        return self.arrays.data.n_rows

    @property
    def endog(self) -> np.ndarray:
        """The outcome on the estimation rows; classes are given by position."""
        return _read_only(self.arrays.sample.y)

    @property
    def exog(self) -> np.ndarray:
        """The splitting variables on the estimation rows; levels are given by position."""
        return _read_only(self.arrays.sample.x.T)

    @property
    def endog_names(self) -> str:
        """The outcome's name."""
        return self.arrays.sample.outcome.name

    @property
    def exog_names(self) -> list[str]:
        """The names of the splitting variables."""
        return [column.name for column in self.arrays.sample.design.columns]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.formula or self.endog_names}, {self.nobs:,} rows>"


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
