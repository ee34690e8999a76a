"""Effects by the user's variables for statsmodels' single-index models, by the delta method."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from .. import arguments
from ..errors import InputError
from ..inference.intervals import infer
from ..report.numbers import show
from ..results.causes import UserVariable, as_typed
from .column import SLOPE, Estimate, ModelColumn, Request, Row, spelt
from .index_model import IndexModel
from .regressors import regressors_of

# A row's effect sums the mean outcome at each value of the variable, times its factor.
Settings = Sequence[tuple[Any, Any]]

_SMALL = 1e-4  # of a variable's usual step: the reach of a numerical derivative


class Parametric:
    """Makes the effects of one statsmodels fit."""

    def __init__(self, results: Any, request: Request) -> None:
        self._model, self._request = IndexModel.of(results), request
        self._regressors = regressors_of(results.model)
        self.variables = {name: self._variable(name) for name in self._regressors.frame}
        held = {n: self._typical(n) for n in self.variables} if request.at != "overall" else {}
        for name in request.atexog.keys() & self.variables.keys():
            held[name] = self._as_held(name, request.atexog[name])
        self._held = held
        # Directions in which collinear regressors leave the coefficients undetermined.
        self._scale = np.linalg.norm(results.model.exog, axis=0).clip(1e-300)
        self._free = linalg.null_space(np.linalg.qr(results.model.exog / self._scale, "r"), 1e-10)

    def own_rows(self, name: str) -> list[Row]:
        """A variable's rows as `get_margeff` would make them."""
        variable, contrast = self.variables[name], self._request.contrasts.get(name)
        if contrast is not None:
            if isinstance(contrast, str) or np.shape(contrast) != (2,):
                raise arguments.refuse(f"contrasts[{name!r}]", contrast, "a pair (x0, x1)")
            return [Row(name, name, _change(*(self._as_held(name, value) for value in contrast)))]
        if variable.categorical:
            base, *others = variable.distinct
            return [Row(f"{name}[T.{show(v).strip()}]", name, _change(base, v)) for v in others]
        return [
            Row(name, name, _change(*variable.distinct[[0, -1]]) if variable.discrete else SLOPE)
        ]

    def column(self, rows: Sequence[Row]) -> ModelColumn:
        """The effects that `rows` describe, but for those at levels that this fit lacks."""
        estimates, groups = {}, dict(self._subgroups())
        for row in rows:
            settings = self._slope(row.variable) if row.change == SLOPE else self._difference(row)
            if settings:
                effects, gradients = self._by_row(row.variable, settings)
                for within, shares in groups.items():
                    average = self._estimate(shares @ effects, shares @ gradients)
                    estimates[row._replace(within=within)] = average
        model = self._model
        how = model.how + ", each column taken as a variable" * (not model.has_formula)
        return ModelColumn(
            estimates, model.outcome, model.statistics, how, model.event, model.happened
        )

    def _variable(self, name: str) -> UserVariable:
        values, levels = self._regressors.frame[name], self._regressors.levels.get(name)
        positions, distinct = pd.factorize(values, sort=True)
        distinct = pd.Index(np.asarray(distinct)) if values.dtype == "category" else distinct
        if levels is None or values.dtype.kind == "b":
            return UserVariable(name, distinct, positions, distinct.dtype.kind not in "fiubmM")
        distinct = pd.Index([level for level in levels if level in distinct])
        return UserVariable(name, distinct, distinct.get_indexer(values), True)

    def _as_held(self, name: str, value: Any) -> Any:
        """A user's value as these data hold it: our models strip the spaces that patsy keeps."""
        variable = self.variables[name]
        levels = {spelt(level): level for level in variable.distinct} if variable.discrete else {}
        return variable.place(levels.get(spelt(value), value))[0]

    def _typical(self, name: str) -> Any:
        """As in `get_margeff`: a discrete variable takes its commonest value, not a fraction."""
        variable, at = self.variables[name], self._request.at
        shares = variable.shares(self._model.weights)
        if variable.discrete:
            return variable.distinct[0 if at == "zero" else shares.argmax()]
        if at == "median":
            return variable.distinct[np.searchsorted(shares.cumsum(), 0.5)]
        number = shares @ variable.numbers if at == "mean" else 0.0
        is_time = variable.distinct.dtype.kind in "mM"
        return variable.distinct[0] + pd.Timedelta(days=number) if is_time else number

    def _subgroups(self) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
        """Each subgroup, with each row's share in its average."""
        by, weights, source = self._request.by, self._model.weights, self._regressors.source
        if by is None:
            yield (), weights / weights.sum()
            return
        if by not in source:
            raise arguments.refuse("by", by, "a column of its data")
        codes, groups = pd.factorize(source[by], sort=True)
        for k, group in enumerate(as_typed(pd.Index(groups))):
            yield (spelt(group),), weights * (codes == k) / (weights @ (codes == k) or np.nan)

    def _difference(self, row: Row) -> Settings:
        """Read "x0 to x1", whose levels may themselves hold the word."""
        variable, words = self.variables[row.variable], row.change.split(" to ")
        known = {spelt(value): value for value in variable.distinct}
        is_free = variable.distinct.dtype.kind in "fiu" and not variable.categorical
        for k in range(1, len(words)):
            ends = " to ".join(words[:k]), " to ".join(words[k:])
            if known.keys() >= {*ends}:
                return [(known[ends[1]], 1.0), (known[ends[0]], -1.0)]
            numbers = pd.to_numeric(pd.Series(ends), errors="coerce")
            if is_free and numbers.notna().all():
                return [(numbers[1], 1.0), (numbers[0], -1.0)]
        return []

    def _slope(self, name: str) -> Settings:
        """The derivative or, where the fit moves in steps, the slope over our models' window."""
        variable = self.variables[name]
        if variable.distinct.dtype.kind not in "fiumM" or len(variable.distinct) < 2:
            return []
        positions, distinct = pd.factorize(variable.distinct[variable.positions], sort=True)
        variable = UserVariable(name, distinct, positions, False)
        x, step = variable.numbers[positions], variable.usual_step()
        if name in self._held:
            is_time = distinct.dtype.kind in "mM"
            x = np.full(
                len(x), variable.place(self._held[name])[1] if is_time else self._held[name]
            )
        times = x if self._request.method.endswith("ex") else 1.0

        def between(low: Any, high: Any, width: np.ndarray) -> Settings:
            return [(high, times / width), (low, -times / width)]

        def derivative(small: float) -> Settings:
            # Relative to x near zero, where a logarithm bends; in range, as a spline needs.
            reach = small * abs(x).clip(_SMALL * step, step)
            ends = min(variable.numbers[0], x.min()), max(variable.numbers[-1], x.max())
            low, high = (x - reach).clip(*ends), (x + reach).clip(*ends)
            return between(low, high, high - low)

        low, high = variable.window(x, step)
        width = variable.numbers[high] - variable.numbers[low]
        window = between(distinct.array.take(low), distinct.array.take(high), width)
        if name in self._regressors.stepped or distinct.dtype.kind in "mM":
            return window
        tried = derivative(2 * _SMALL), derivative(_SMALL), window
        fine, finer, wide = (self._steepness(name, settings) for settings in tried)
        # A jump is either missed by a derivative, or makes it grow as its reach shrinks.
        jumps = (finer < 1e-6 * wide) | (finer > 1.1 * fine + 1e-6 * wide)
        return window if jumps.any() else derivative(_SMALL)

    def _steepness(self, name: str, slope: Settings) -> np.ndarray:
        """The mean size of each regressor's slope in the variable."""
        (high, factor), (low, _) = slope
        return abs(factor) @ abs(self._matrix(name, high) - self._matrix(name, low)) / len(factor)

    def _matrix(self, name: str, values: Any) -> np.ndarray:
        frame = self._regressors.frame.copy()
        for changed, value in (self._held | {name: values}).items():
            dtype = frame[changed].dtype
            frame[changed] = value
            if dtype == "category":
                frame[changed] = frame[changed].astype(dtype)
            elif dtype.kind in "iuf" and changed not in self._regressors.stepped:
                frame[changed] = frame[changed].astype(float)
        try:
            return self._regressors.matrix(frame)
        except Exception as error:  # the formula may run any code
            raise InputError(f"its terms are undefined at the values of {name}: {error}") from None

    @np.errstate(invalid="ignore", divide="ignore")  # a mean of zero or less has no logarithm
    def _by_row(self, name: str, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        """Each row's effect, and its gradient in the coefficients."""
        model, effects, gradients = self._model, np.zeros(1), np.zeros(1)
        for value, factor in settings:
            matrix = self._matrix(name, value)
            index = matrix @ model.params + model.offset
            mean, slope = model.mean(index), model.slope(index)
            if self._request.method.startswith("ey"):
                mean, slope = np.log(mean), slope / mean
            effects = effects + factor * mean
            gradients = gradients + (factor * slope)[:, None] * matrix
        return effects, gradients

    def _estimate(self, effect: float, gradient: np.ndarray) -> Estimate:
        scaled = gradient / self._scale
        determined = np.linalg.norm(scaled @ self._free) < 1e-5 * np.linalg.norm(scaled)
        if np.isnan(effect) or not determined:
            return Estimate(np.nan, np.nan, np.nan)
        se = np.sqrt(abs(gradient @ self._model.covariance @ gradient))
        return Estimate(effect, se, float(infer(np.array(effect), se, 0.05, self._model.df).pvalue))


def _change(before: Any, after: Any) -> str:
    return f"{spelt(before)} to {spelt(after)}"
