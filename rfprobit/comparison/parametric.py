"""Effects by the user's variables for statsmodels' single-index models, by the delta method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from .. import arguments
from ..effects.contrasts import Contrasts
from ..effects.estimand import Estimand, Label, Population
from ..effects.estimate import log_scale
from ..effects.plugin import average
from ..effects.request import Request
from ..effects.variables import UserVariable, subgroups
from ..errors import InputError
from ..frame import Columns
from ..inference.intervals import infer
from ..report.numbers import show
from .column import SLOPE, Entry, ModelColumn, Row, spelt
from .index_model import IndexModel
from .regressors import regressors_of

_UNKNOWN = Entry(np.nan, np.nan, np.nan)
_SMALL = 1e-4  # of a variable's usual step: the reach of a numerical derivative


class Parametric(Contrasts):
    """Gives one statsmodels fit to the estimands of this package's models."""

    def __init__(self, results: Any, request: Request) -> None:
        self._model, self._request = IndexModel.of(results), request
        self._regressors = regressors_of(results.model)
        self.variables = list(self._regressors.frame)
        super().__init__(
            self._regressors.frame, results.model.endog, self._model.weights, request.at
        )
        # Directions in which collinear regressors leave the coefficients undetermined.
        self._scale = np.linalg.norm(results.model.exog, axis=0).clip(1e-300)
        self._free = linalg.null_space(np.linalg.qr(results.model.exog / self._scale, "r"), 1e-10)

    def own_rows(self, name: str) -> list[Row]:
        """A variable's rows as `get_margeff` would make them."""
        changes = self.changes(name, self._request.contrasts.get(name))
        for end in (end for label in changes for end in label.ends):
            _as_held(self.variable(name), end)
        return list(map(Row.of, changes)) or [Row(name, name, SLOPE)]

    def column(self, rows: Sequence[Row]) -> ModelColumn:
        """The effects that `rows` describe, but for those at levels that this fit lacks."""
        model, entries, groups = self._model, {}, self._subgroups()
        population = Population(list(groups.values()), self._request.log)
        points = {}
        for point in self._request.points:
            held = {
                n: _as_held(self.variable(n), v) for n, v in point.items() if n in self.variables
            }
            key = tuple(spelt(point[name]) for name, _ in self._request.listed if name in held)
            points[key] = self.holding(held)
        for row, (key, maker) in product(rows, points.items()):
            for group, entry in zip(groups, maker._entries(row, population), strict=False):
                entries[replace(row, within=key + group)] = entry
        how = model.how + ", each column taken as a variable" * (not model.has_formula)
        return ModelColumn(
            entries, model.outcome, model.statistics, how, model.event, model.happened
        )

    def _entries(self, row: Row, population: Population) -> list[Entry]:
        """One for each subgroup; none if this fit has no such effect."""
        request = self._request
        if row.change == SLOPE:
            slope = None if request.is_ratio else self._slope(row.variable)
            return list(map(self._entry, *self._average(slope, population))) if slope else []
        if (label := self._label(row)) is None:
            return []
        if self.problem(row.variable):
            return [_UNKNOWN] * len(population.subgroups)
        if not request.is_ratio:
            return list(map(self._entry, *self._average(self.change(label), population)))
        both = [self._average(mean, population) for mean in self.both_means(label)]
        logs, slopes = log_scale(np.array([m for m, _ in both]), request.method == "oddsratio")
        before, after = slopes[:, :, None] * [gradients for _, gradients in both]
        entries = map(self._entry, logs[1] - logs[0], after - before)
        return [Entry(np.exp(e.effect), np.exp(e.effect) * e.se, e.pvalue) for e in entries]

    def _average(self, estimand: Estimand, population: Population) -> tuple[np.ndarray, np.ndarray]:
        """In each subgroup: its value, and its gradient in the coefficients."""
        values, _, _, terms = average(self._means, self._model.weights, [estimand], population)
        parts = [weights[:, :, 0] @ self._as_matrix(columns) for columns, _, weights in terms]
        return values, np.sum(parts, axis=0)

    def _read(self, name: str) -> UserVariable:
        values, levels = self._regressors.frame[name], self._regressors.levels.get(name)
        positions, distinct = pd.factorize(values, sort=True)
        distinct = pd.Index(np.asarray(distinct)) if values.dtype == "category" else distinct
        if levels is None or values.dtype.kind == "b":
            return UserVariable(name, distinct, positions, distinct.dtype.kind not in "fiubmM")
        distinct = pd.Index([level for level in levels if level in distinct])
        return UserVariable(name, distinct, distinct.get_indexer(values), True)

    def _columns(self, changed: Mapping[str, Any]) -> Columns:
        """All of them, as any may read the variable."""
        frame = self._regressors.frame.iloc[: self.n_rows].copy()
        for name, value in changed.items():
            dtype = frame[name].dtype
            frame[name] = value
            if dtype == "category":
                frame[name] = frame[name].astype(dtype)
            elif dtype.kind in "iuf" and name not in self._regressors.stepped:
                frame[name] = frame[name].astype(float)
        try:
            return dict(enumerate(self._regressors.matrix(frame).T))
        except Exception as error:  # the formula may run any code
            raise InputError(f"its terms are undefined at those values: {error}") from None

    def _as_matrix(self, columns: Columns) -> np.ndarray:
        """With a row for each of the sample's even at one point, as offsets still differ."""
        matrix = np.column_stack(list(columns.values()))
        return np.broadcast_to(matrix, (len(self._model.weights), len(columns)))

    def _means(self, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
        index = self._as_matrix(columns) @ self._model.params + self._model.offset
        return self._model.mean(index)[:, None], self._model.slope(index)[:, None]

    def _subgroups(self) -> Mapping[tuple[str, ...], np.ndarray]:
        by, source = self._request.by, self._regressors.source
        if by is None:
            return {(): np.ones(len(source), bool)}
        if by not in source:
            raise arguments.refuse("by", by, "a column of its data")
        return {(spelt(group),): mask for group, mask in subgroups(source[by]).items()}

    def _label(self, row: Row) -> Label | None:
        """With the ends as these data hold them. A format 1 row has only its wording to match."""
        variable = self.variable(row.variable)
        pairs = [row.ends] if row.ends else permutations(variable.distinct[:100], 2)
        for ends in pairs:
            if row.ends or row.change in (" to ".join(map(word, ends)) for word in (show, spelt)):
                try:
                    ends = tuple(_as_held(variable, end) for end in ends)
                except InputError:
                    return None
                return Label(row.label, row.variable, row.change, ends)
        return None

    def _slope(self, name: str) -> Estimand | None:
        """The derivative or, where the fit moves in steps, the slope over our models' window."""
        variable, per_log = self.variable(name), self._request.per_log
        if variable.distinct.dtype.kind not in "fiumM" or len(variable.distinct) < 2:
            return None
        positions, distinct = pd.factorize(variable.distinct[variable.positions], sort=True)
        variable = UserVariable(name, distinct, positions, False)
        window = self.slope(variable, None, per_log)
        if name in self._regressors.stepped or variable.is_time:
            return window
        x, step = self.numbers(variable), variable.usual_step()

        def derivative(small: float) -> Estimand:
            # Relative to x near zero, where a logarithm bends; in range, as a spline needs.
            reach = small * abs(x).clip(_SMALL * step, step)
            ends = min(variable.numbers[0], x.min()), max(variable.numbers[-1], x.max())
            low, high = (x - reach).clip(*ends), (x + reach).clip(*ends)
            return self.slope_between(variable, (low, low), (high, high), per_log)

        fine, finer, wide = map(_steepness, (derivative(2 * _SMALL), derivative(_SMALL), window))
        # A jump is either missed by a derivative, or makes it grow as its reach shrinks.
        jumps = (finer < 1e-6 * wide) | (finer > 1.1 * fine + 1e-6 * wide)
        return window if jumps.any() else derivative(_SMALL)

    def _entry(self, effect: float, gradient: np.ndarray) -> Entry:
        scaled = gradient / self._scale
        determined = np.linalg.norm(scaled @ self._free) < 1e-5 * np.linalg.norm(scaled)
        if np.isnan(effect) or not determined:
            return _UNKNOWN
        se = np.sqrt(abs(gradient @ self._model.covariance @ gradient))
        return Entry(effect, se, float(infer(np.array(effect), se, 0.05, self._model.df).pvalue))


def _as_held(variable: UserVariable, value: Any) -> Any:
    """A user's value as these data hold it: our models strip the spaces that patsy keeps."""
    levels = {spelt(level): level for level in variable.distinct} if variable.discrete else {}
    return variable.place(levels.get(spelt(value), value))[0]


def _steepness(slope: Estimand) -> np.ndarray:
    """The mean size of each regressor's slope in the variable."""
    high, low = (np.array([*one.columns().values()]) for one in slope.counterfactuals)
    return np.mean(abs((high - low) * slope.counterfactuals[0].factor), axis=1)
