"""The functions of single columns, and their products, from which the regressions are built."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter

import numpy as np

from ..engine.prediction.interpolate import Lookup
from ..frame import Columns
from ..learners.additive.shapes import knots_of, shapes_of
from ..learners.data import Data
from .constants import FENCE_SHARE, N_CURVES

_SLICES = 50

Factor = tuple[int, int]  # a column, and the number of one of its functions
Term = tuple[Factor, ...]  # a product; the empty one is the constant


class Functions:
    """Those of one column, all centred. They are numbered: lines, then curves, and then steps.

    The lines are what a linear model would use. For a number they are its value within a fence,
    any excess beyond that, and a mark of missing values. For a nominal column they are dummies.
    There is a step above each distinct value.
    """

    def __init__(self, values: np.ndarray, n_levels: int = 0) -> None:
        self.values, self.nominal, missing = values, n_levels > 0, np.isnan(values)
        known = np.sort(values[~missing]) if not missing.all() else np.zeros(1)
        self.distinct, counts = np.unique(known, return_counts=True)
        self._n_below = counts.cumsum()
        if self.nominal:
            _, self.knots, dummies = shapes_of(
                Data.of(values[None], values, np.r_[n_levels]), 0
            ).line
            self._table, self.n_lines = 2 * dummies, dummies.shape[1]
        else:
            self.knots, lines, curves = _lines_and_curves(known, self.distinct, counts)
            self._table = np.vstack([table := np.c_[lines, curves], np.zeros(table.shape[1])])
            self.n_lines = lines.shape[1] + int(missing.any())
            if missing.any():
                mark = 2 * ((np.arange(len(self._table)) == len(self.knots)) - missing.mean())
                self._table = np.insert(self._table, lines.shape[1], mark, axis=1)
        self.curves = range(self.n_lines, self._table.shape[1])

    def at(self, values: np.ndarray | float, which: Sequence[int]) -> np.ndarray:
        """[function, row]. `which` is in rising order."""
        values, numbers = np.array(values, float, ndmin=2), np.array(which, int)
        smooth, steps = numbers[numbers < self.curves.stop], numbers[numbers >= self.curves.stop]
        out = np.empty((len(numbers), values.shape[1]))
        if len(smooth):
            out[: len(smooth)] = Lookup(0, self.knots, self._table.take(smooth, 1)).at(values).T
        for row, cut in zip(out[len(smooth) :], steps - self.curves.stop, strict=True):
            below = self._n_below[cut] / self._n_below[-1]
            row[:] = 2 * below * ~np.isnan(values) - 2.0 * (values <= self.distinct[cut])
        return out

    def unfenced(self, values: np.ndarray) -> np.ndarray:
        """The lines, but with a number's whole value in the first, and no excess."""
        lines = self.at(values, range(self.n_lines))
        if not self.nominal:
            size = abs(self.distinct).max() or 1.0
            lines[0] = np.nan_to_num(values / size - self.distinct[0] / size)
            lines[1 : self.n_lines - np.isnan(self.values).any()] = 0
        return lines

    def tilts(self) -> np.ndarray:
        """Each curve's mean slope over the rows, in units of the line's."""
        middles = (np.arange(_SLICES) + 0.5) / _SLICES * self._n_below[-1]
        places, counts = np.unique(self._n_below.searchsorted(middles), return_counts=True)
        rises = np.diff(self.at(self.distinct[places], [0, *self.curves]), axis=1)
        return rises[1:] / np.where(rises[0], rises[0], np.inf) @ counts[:-1] / _SLICES

    def step_above(self, values: np.ndarray) -> np.ndarray:
        """The numbers of the steps just above these values."""
        return self.curves.stop + np.searchsorted(self.distinct, values, "right") - 1

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.values)

    def best_step(self, step: int, scores: np.ndarray, information: np.ndarray) -> int:
        """Where a step is best moved to. The rows' derivatives are those in its jump."""
        score, bend = (a[self._order].cumsum()[self._n_below - 1] for a in (scores, information))
        now = step - self.curves.stop
        gains = score[now] - score - abs(bend - bend[now]) / 2
        return self.curves.stop + int(gains[:-1].argmax())


def _lines_and_curves(
    known: np.ndarray, distinct: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The knots, and two tables of [knot, function], from a number's sorted values."""
    cuts, _, places = knots_of(distinct, counts) if len(distinct) > 1 else 3 * (distinct,)
    knots = np.union1d(cuts, fence := _fence(known))
    size = abs(known).max() or 1.0  # divided out, so that no square overflows
    inside, within = knots.clip(*fence) / size, known.clip(*fence) / size
    width = np.ptp(within) or 1.0
    line, within = (inside - within[0]) / width, (within - within[0]) / width
    # A rare dummy, or a number that is mostly zero, must not get a wide prior for being so.
    line = (line - within.mean()) / (max(within.std(), 1 / 8) if len(cuts) > 2 else 1 / 2)
    excess = knots / size - inside
    lines = np.c_[line, 8 * excess / abs(excess).max()] if excess.any() else line[:, None]
    # Unlike waves, polynomials can rise at the ends of the range, on which a mean slope depends.
    degrees = [2, 1, *range(3, N_CURVES + 1)][: max(len(cuts) - 2, 0)]
    if not degrees:
        return knots, lines, np.empty((len(knots), 0))
    places = 2 * np.interp(knots / size, cuts / size, places) - 1
    table = np.polynomial.legendre.legvander(places, N_CURVES)[:, [0, *degrees]]
    table = np.insert(table, 1, line, axis=1)
    on_rows = Lookup(0, knots, table).at(known[None, :: 1 + len(known) // 2000])
    # Each curve is made orthogonal to those before. The ridge keeps one that only a few rows feel
    # from being blown up on them.
    ridge = np.diag([1e-9, 1e-9] + [1e-3] * len(degrees))
    root = np.linalg.cholesky(on_rows.T @ on_rows / len(on_rows) + ridge)
    return knots, lines, np.linalg.solve(root, table.T).T[:, 2:]


def _fence(known: np.ndarray) -> np.ndarray:
    """As far again beyond nearly all of the sorted values as those are wide."""
    outside = int(np.ceil(FENCE_SHARE * len(known))) * (len(known) > 2)
    low, high = known[outside], known[-1 - outside]
    if low == high:
        return known[[0, -1]]
    with np.errstate(over="ignore"):
        return np.array([low - (high - low), high + (high - low)]).clip(*known[[0, -1]])


class Basis:
    """The functions of every column of a sample."""

    def __init__(self, data: Data) -> None:
        self.x = data.x
        self.n_levels = np.pad(data.n_levels, (0, len(data.x) - data.n_splitting))
        self.functions = list(map(Functions, data.x, self.n_levels))
        self.lines = [(j, k) for j, own in enumerate(self.functions) for k in range(own.n_lines)]
        self.line_values = np.vstack(
            [own.at(x, range(own.n_lines)) for own, x in zip(self.functions, data.x, strict=True)]
        )
        self._on_sample = dict(zip(self.lines, self.line_values, strict=True))

    def values(self, terms: Sequence[Term], changed: Columns | None = None) -> np.ndarray:
        """[term, row], perhaps with some columns changed."""
        changed, known = changed or {}, dict[Factor, np.ndarray]()
        for j, group in groupby(sorted({f for term in terms for f in term}), itemgetter(0)):
            if factors := [f for f in group if j in changed or f not in self._on_sample]:
                found = self.functions[j].at(changed.get(j, self.x[j]), [k for _, k in factors])
                known.update(zip(factors, found, strict=True))
        out = np.ones((len(terms), self.x.shape[1]))
        for row, term in zip(out, terms, strict=True):
            for factor in term:
                row *= known[factor] if factor in known else self._on_sample[factor]
        return out


def reading(terms: Iterable[Term], columns: Iterable[int]) -> np.ndarray:
    """A mask of the terms that read any of the columns."""
    wanted = set(columns)
    return np.array([any(j in wanted for j, _ in term) for term in terms], bool)
