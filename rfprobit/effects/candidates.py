"""A quick screen of the terms that might explain a regression's residuals.

A candidate's price is the logarithm of the number of its rivals, so that noise seldom pays it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .basis import Basis, Term
from .constants import MOST_PAIRED, MOST_TRIPLED, N_CURVES, SHORTLIST

_MOST_BINS = 67  # one for each knot, and one for missing values
_WIDTH = 3 + N_CURVES + _MOST_BINS  # a column's functions that are screened


class Candidate(NamedTuple):
    gain: float  # in log-likelihood, less the price, if the term is unrelated to those in the fit
    price: float
    term: Term


class Screen:
    """Its methods take each row's score and information, and a mask of the columns to use."""

    def __init__(self, basis: Basis) -> None:
        from scipy import sparse  # slow to import, and only effects need it

        (n_columns, n_rows), functions = basis.x.shape, basis.functions
        self._tables = np.zeros((n_columns, _WIDTH, _MOST_BINS), np.float32)
        self._prices = np.full((n_columns, _WIDTH), np.inf)
        self._numbers = np.zeros((n_columns, _WIDTH), int)  # of the tables' functions
        codes = np.column_stack([self._tabulate(basis, j) for j in range(n_columns)])
        self._squares = self._tables**2
        self._bins = sparse.csc_array(
            (np.ones(codes.size, np.float32), codes.ravel(), n_columns * np.arange(n_rows + 1)),
            (n_columns * _MOST_BINS, n_rows),
        )
        numbers = [j for j, own in enumerate(functions) if not own.nominal]
        lines = [(j, 0) for j in numbers]
        lines += [(j, k) for j, k in basis.lines if functions[j].nominal and k < SHORTLIST]
        bends = [(j, functions[j].curves[0]) for j in numbers if functions[j].curves]
        self._factors, self._n_lines = (lines + bends)[:MOST_PAIRED], len(lines)
        self._values = basis.values([(factor,) for factor in self._factors]).astype(np.float32)
        self._columns = np.array([j for j, _ in self._factors], int)

    def _tabulate(self, basis: Basis, j: int) -> np.ndarray:
        """Fills in the column's functions at a row of each bin, and returns the rows' bins."""
        own, values = basis.functions[j], basis.x[j]
        if own.nominal:  # levels without a dummy share a bin
            dummies = own.at(np.r_[own.knots, np.nan], range(own.n_lines))
            bins = np.where(dummies.max(axis=0) > 0, dummies.argmax(axis=0), own.n_lines)
            bins, steps = bins[np.searchsorted(own.knots, values)], np.empty(0, int)
        else:
            bins = np.searchsorted(own.knots, values)
            steps = own.step_above(own.knots[own.knots < own.distinct[-1]])[
                : _WIDTH * bool(own.curves)
            ]
        counts, numbers = np.bincount(bins), np.r_[: own.curves.stop, steps]
        middles = np.argsort(bins if own.nominal else values)[counts.cumsum() - counts // 2 - 1]
        table = own.at(values[middles], numbers)
        # The fit has the line already, so a step must be judged by what it adds to that.
        line, rough = table[0], table[own.curves.stop :]
        rough -= np.outer(rough @ (counts * line) / (counts @ line**2 or 1.0), line)
        # Neighbouring steps are much alike, so they count as fewer rivals than they are.
        rivals = [own.n_lines] * own.n_lines + [k + 1 for k in range(len(own.curves))]
        rivals += [3 * len(steps) ** 0.5] * len(steps)
        self._prices[j, : len(table)] = np.log(len(basis.x) * np.array(rivals))
        self._tables[j, : len(table), : len(counts)] = table
        self._numbers[j, : len(table)] = numbers
        return (j * _MOST_BINS + bins).astype(np.int32)

    def children(
        self, parents: Sequence[Term], values: np.ndarray, rows: np.ndarray, allowed: np.ndarray
    ) -> Iterator[Candidate]:
        """Each parent times the best functions of other columns. `rows` is [2, row]."""
        by_row = np.vstack([values * rows[0], values**2 * rows[1]]).T.astype(np.float32, order="C")
        sums = (self._bins @ by_row).reshape(len(allowed), _MOST_BINS, -1)
        scores = self._tables @ sums[:, :, : len(parents)]
        gains = _gain(scores, self._squares @ sums[:, :, len(parents) :])
        extra = np.log([2 * len(parents) if parent else 1 for parent in parents])
        gains = gains - self._prices[:, :, None] / 2
        gains[~allowed] = -np.inf
        for p, parent in enumerate(parents):
            gains[[j for j, _ in parent], :, p] = -np.inf
        best = gains.argmax(axis=1)
        gains = np.take_along_axis(gains, best[:, None], 1)[:, 0] - extra / 2
        for j, p in _largest(gains):
            price = self._prices[j, best[j, p]] + extra[p]
            yield _candidate(
                gains[j, p], price, (*parents[p], (j, int(self._numbers[j, best[j, p]])))
            )

    def unevenness(self, rows: np.ndarray, design_effect: float) -> np.ndarray:
        """For each column, a z statistic of differences among the mean residuals of its bins."""
        sums = self._bins @ np.array([rows[0], rows[1], rows[0] ** 2], np.float32).T
        score, information, seen = sums.T.reshape(3, -1, _MOST_BINS)
        df = np.maximum(np.count_nonzero(information, axis=1) - 2, 1)
        chi2 = 2 * _gain(score, np.maximum(information, seen)).sum(axis=1) / design_effect
        return ((chi2 / df) ** (1 / 3) - 1 + 2 / (9 * df)) * np.sqrt(
            4.5 * df
        )  # Wilson and Hilferty

    def pairs(self, rows: np.ndarray, allowed: np.ndarray) -> Iterator[Candidate]:
        """Products of two columns' lines or first bends, even if neither matters alone."""
        values, columns, (score, information) = self._values, self._columns, rows.astype(np.float32)
        squares = values * values
        gains = _gain((values * score) @ values.T, (squares * information) @ squares.T)
        price = np.log(self._n_lines / 2**0.5) + (np.arange(len(columns)) >= self._n_lines)
        prices = price[:, None] + price
        usable = np.triu(np.outer(*2 * [allowed[columns]]) & (columns[:, None] != columns))
        for a, b in _largest(gains := np.where(usable, gains - prices / 2, -np.inf)):
            yield _candidate(gains[a, b], prices[a, b], (self._factors[a], self._factors[b]))

    def triples(self, rows: np.ndarray, allowed: np.ndarray) -> Iterator[Candidate]:
        """Products of three lines."""
        used = np.flatnonzero(allowed[self._columns[: self._n_lines]])[:MOST_TRIPLED]
        values, columns, n_used = self._values[used], self._columns[used], len(used)
        score, gains = rows[0].astype(np.float32), np.zeros(3 * [n_used])
        for a in range(n_used - 2):
            rest = values[a + 1 :]
            gains[a, a + 1 :, a + 1 :] = np.triu((rest * (score * values[a])) @ rest.T, 1)
        variances = np.mean(values**2, axis=1)
        gains = _gain(gains, rows[1].sum() * np.einsum("a,b,c", *3 * [variances]))
        price = np.log(max(n_used, 2) ** 3 / 3)
        for places in _largest(gains := gains - price / 2):
            if len(set(columns[list(places)])) == 3:
                term = tuple(self._factors[used[place]] for place in places)
                yield _candidate(gains[places], price, term)


def _gain(scores: np.ndarray, information: np.ndarray) -> np.ndarray:
    return scores**2 / (2 * information + 1e-6)


def _largest(gains: np.ndarray) -> Iterator[tuple[int, ...]]:
    """The places of the largest positive values.

    Callers take off only half the price: a term that overlaps those in the fit gains more than
    the screen shows.
    """
    places = np.flatnonzero(gains > 0)
    places = places[np.argsort(-gains.ravel()[places], kind="stable")[:SHORTLIST]]
    return zip(*(axis.tolist() for axis in np.unravel_index(places, gains.shape)), strict=True)


def _candidate(gain: float, price: float, term: Term) -> Candidate:
    return Candidate(float(gain - price / 2), float(price), tuple(sorted(term)))
