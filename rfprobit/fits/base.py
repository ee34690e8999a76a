"""What results ask of a fitted learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..effects.margins import EffectTable, Margins, listed_variables
from ..effects.request import Request
from ..errors import InputError
from ..families import Discrete, Family
from ..frame import ModelFrame
from ..inference.crossfit import CrossFit, Importance, Learner
from ..io.fields import Fields, Record
from ..io.figures import Accuracy, Figures, out_of_sample
from ..learners.data import Data

SummaryRows = tuple[dict[str, str], dict[str, str]]  # on the model, and on its fit


class Fit(ABC):
    def __init__(self, frame: ModelFrame, target: Any, learner: Learner) -> None:
        """`target` is the family or, for trees, the target that holds it."""
        self.frame, self.target, self.learner = frame, target, learner
        self.family: Family = target if isinstance(target, Family) else target.family

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The value used for each argument of `fit`."""

    @property
    @abstractmethod
    def size(self) -> str:
        """In a few words."""

    @property
    @abstractmethod
    def fitted(self) -> np.ndarray:
        """The outputs on the estimation sample."""

    @abstractmethod
    def write(self) -> Record:
        """`fit` and `figures`, without whatever has an entry for each row."""

    @classmethod
    @abstractmethod
    def read(cls, frame: ModelFrame, target: Any, fields: Fields, n_jobs: int) -> Self: ...


class OutOfSampleFit(Fit):
    """Its figures on the sample come from held-out predictions, unless they were `saved`."""

    cross_fit_type: ClassVar[type[CrossFit]]
    saved: Figures | None = None

    @cached_property
    def cross_fit(self) -> CrossFit:
        return self._cross_fit()

    @cached_property
    def margins(self) -> Margins:
        return Margins(self.cross_fit)

    @property
    def fitted(self) -> np.ndarray:
        return self.cross_fit.held_out

    @cached_property
    def accuracy(self) -> Accuracy:
        if self.saved:
            return self.saved.accuracy
        outputs, data, family = self.fitted, self.frame.data, self.family
        table = self.pred_table(family.decide(outputs)) if isinstance(family, Discrete) else None
        statistics = family.statistics(outputs, data.y, data.weights)
        return Accuracy(statistics, int(np.isnan(outputs[:, 0]).sum()), table)

    def pred_table(self, predicted: np.ndarray) -> np.ndarray:
        data, size = self.frame.data, len(self.frame.classes)
        weights = data.weights * ~np.isnan(self.fitted[:, 0])
        cells = size * data.y.astype(int) + predicted
        return np.bincount(cells, weights, size**2).reshape(size, size)

    def importance(self) -> Importance:
        return (self.saved and self.saved.importance) or self.cross_fit.importance

    def usual_effects(self) -> EffectTable | None:
        """The summary's, which outlast the sample."""
        return (self.saved and self.saved.effects) or self.computed_effects

    @cached_property
    def computed_effects(self) -> EffectTable | None:
        names = listed_variables(self.frame)
        return self.margins.effects(Request(variables=names)) if names else None

    def write(self) -> Record:
        figures = Figures(self.accuracy, _or_none(self.importance), _or_none(self.usual_effects))
        layout = out_of_sample(self.frame, self.family)
        return {"fit": self._write(), "figures": layout.write(figures)}

    @classmethod
    def read(cls, frame: ModelFrame, target: Any, fields: Fields, n_jobs: int) -> Self:
        fit = cls._read(frame, target, fields.part("fit"), n_jobs)
        fit.saved = out_of_sample(frame, fit.family).read(fields.part("figures"))
        return fit

    @property
    @abstractmethod
    def tuning(self) -> pd.DataFrame: ...

    @abstractmethod
    def summary_rows(self) -> SummaryRows: ...

    @abstractmethod
    def _cross_fit(self) -> CrossFit: ...

    @abstractmethod
    def _write(self) -> Record: ...

    @classmethod
    @abstractmethod
    def _read(cls, frame: ModelFrame, target: Any, fields: Fields, n_jobs: int) -> Self: ...


class TreeSequence(OutOfSampleFit):
    """A forest or a booster."""

    @abstractmethod
    def tree(self, b: int) -> pd.DataFrame: ...

    @abstractmethod
    def gain_importance(self) -> Importance: ...

    @abstractmethod
    def error_curve(self, rows: Data | None) -> np.ndarray:
        """[tree]: the loss and the error on `rows`, or else held out on the sample."""

    def _curve(self, running_outputs: Iterable[np.ndarray], rows: Data) -> np.ndarray:
        measures = self.family.mean_loss, self.family.error
        return np.array(
            [[f(out, rows.y, rows.weights) for f in measures] for out in running_outputs]
        )


def marked(value: str, tried: pd.Series) -> str:
    """A setting as a summary shows it."""
    return value + " (tuned)" * int(tried.nunique(dropna=False) > 1)


def _or_none(compute: Callable[[], Any]) -> Any:
    """A term may be undefined on changed rows. That stops a summary, but must not stop saving."""
    with suppress(InputError):
        return compute()
