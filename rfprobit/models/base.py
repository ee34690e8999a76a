"""What every model class shares: it holds a checked sample."""

from abc import ABC, abstractmethod
from typing import Any, Generic, Literal, Protocol, Self, TypeAlias, TypeVar

import numpy as np
import patsy
from numpy.typing import ArrayLike

from ..design import Sample, sample_from_formula
from ..errors import InputError
from ..families import IndexFamily
from ..frame import ModelFrame
from ..limits import MAX_COLUMNS, MAX_ROWS
from ..results.out_of_sample import OutOfSampleResults

Missing = Literal["drop", "raise", "keep"]
Column: TypeAlias = str | ArrayLike | None  # values for the rows, or the name of their column
SomeResults = TypeVar("SomeResults", bound=OutOfSampleResults)


class Columns(Protocol):
    """A DataFrame of pandas or polars, or a dict of arrays."""

    def __getitem__(self, name: str, /) -> Any: ...


class Model:
    frame: ModelFrame

    @classmethod
    def _restored(cls, frame: ModelFrame, target: Any) -> Self:
        """The model of saved results, from the family or the trees' target that they hold."""
        model = cls.__new__(cls)
        model.frame = frame
        model._take_options(target)
        return model

    def _take_options(self, target: Any) -> None:
        """Set whatever options the frame does not hold."""

    def _summary_rows(self) -> dict[str, str]:
        """The model's options, for a summary."""
        return {"Model": type(self).__name__}

    def _hold(self, sample: Sample, weights: Any) -> None:
        for size, most, name in zip(
            sample.x.shape, (MAX_COLUMNS, MAX_ROWS), ("variables", "rows"), strict=True
        ):
            if size > most:
                raise InputError(
                    f"The model has {size:,} {name}, and may have {most:,}. Use fewer."
                )
        self.frame = ModelFrame(sample, weights if isinstance(weights, str) else None)
        if self.frame.data.n_units < 2:
            unit = "row" if sample.groups is None else "cluster in groups"
            raise InputError(f"There is only one {unit}. Resampling needs at least two.")

    @property
    def formula(self) -> str | None:
        """None if the model was made from arrays."""
        return self.frame.design.formula

    @property
    def nobs(self) -> int:
        """The number of rows in the estimation sample."""
        return self.frame.n_rows

    @property
    def endog(self) -> np.ndarray:
        """The outcome on the estimation rows; classes are given by position."""
        return _read_only(self.frame.sample.y)

    @property
    def exog(self) -> np.ndarray:
        """The splitting variables on the estimation rows; levels are given by position."""
        return _read_only(self.frame.sample.x.T)

    @property
    def endog_names(self) -> str:
        """The outcome's name."""
        return self.frame.outcome.name

    @property
    def exog_names(self) -> list[str]:
        """The names of the splitting variables."""
        return [column.name for column in self.frame.design.columns]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.formula or self.endog_names}, {self.nobs:,} rows>"


class IndexModel(Model, ABC, Generic[SomeResults]):
    """A learner of one index, which a subclass pairs with a family and its results."""

    _results: type[SomeResults]

    @property
    @abstractmethod
    def family(self) -> IndexFamily: ...


def formula_sample(
    formula: str,
    data: Columns,
    kind: str,
    subset: ArrayLike | None,
    missing: Missing,
    weights: Column,
    groups: Column,
    regressors: str | None = None,
) -> Sample:
    """The formula's functions are looked up where the user called `from_formula`."""
    rows: dict[str, Any] = {"missing": missing, "weights": weights, "groups": groups}
    env = patsy.EvalEnvironment.capture(3)
    return sample_from_formula(
        formula, data, kind=kind, env=env, subset=subset, regressors=regressors, **rows
    )


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
