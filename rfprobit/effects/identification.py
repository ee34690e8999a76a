"""Whether the data can tell an effect at all, and which rows it rests on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..frame import Columns
from ..learners.data import Data
from .basis import Basis
from .constants import DETERMINED, FENCE_SHARE, LEAST_OVERLAP, LEAST_UNITS, N_CURVES, NO_CHANCE
from .estimand import Counterfactual, Treatment
from .first_stage import FirstStage

_DETERMINED = "determined by the other variables"
_ROUNDING = 1e-11  # an eigenvalue of a correlation matrix that is zero but for single precision
_ENOUGH_ROWS = 2000  # to see an exact relation


class Support(NamedTuple):
    rows: np.ndarray  # a mask of those that the effect averages over
    donors: np.ndarray  # and of those whose outcomes stand in for theirs
    overlap: float
    problem: str


def _too_few(data: Data, rows: np.ndarray) -> str:
    n_units = np.count_nonzero(np.bincount(data.units[rows]))
    return f"fewer than {LEAST_UNITS} {data.sampling.units_name}" if n_units < LEAST_UNITS else ""


def level_support(
    data: Data,
    stage: FirstStage,
    treatment: Treatment,
    counterfactuals: Sequence[Counterfactual],
    subgroup: np.ndarray,
    trim: float | None,
) -> Support:
    values, weights = treatment.values, data.weights
    levels = [int(one.value) for one in counterfactuals]
    if any(too_few := [_too_few(data, values == level) for level in levels]):
        base = 0 in levels and too_few[levels.index(0)] and len(stage.means) > 2
        where = "the base level; choose another" if base else "one level"
        return Support(subgroup, subgroup, np.nan, f"{max(too_few)} at {where}")
    kept, chances = ~np.isnan(values), stage.held_out[levels]
    shares = np.array([weights @ (values == level) for level in levels]) / (weights @ kept)
    # A subgroup such as the treated is made of whole levels, and the other levels stand in for it.
    own = np.isin(np.arange(len(stage.means)), values[subgroup])
    whole = not own.all() and np.array_equal(subgroup, np.isin(values, np.flatnonzero(own)))
    if trim:
        kept &= (chances > trim * (chances.sum(axis=0) if len(levels) > 1 else 1)).all(axis=0)
    rows, donors = subgroup & kept, kept if whole else subgroup & kept
    covered = (chances >= NO_CHANCE * shares[:, None])[~(own[levels] & whole)].all(axis=0)
    covered |= not stage.telling
    overlap = weights @ (rows & covered) / (weights @ rows or np.inf)
    problem = max(_too_few(data, donors & (values == level)) for level in levels)
    problem = problem and f"{problem} at one level"
    if stage.free_shares[levels].min() < DETERMINED:
        overlap = 0.0
    if overlap < LEAST_OVERLAP:
        # Neither remedy helps where next to no row could have had another level.
        untried = not (trim or whole) and overlap > 1 - LEAST_OVERLAP
        problem = "no overlap; try trim, or the effect on the treated" if untried else "no overlap"
    return Support(rows, donors, overlap, problem)


def number_support(
    data: Data,
    stage: FirstStage,
    treatment: Treatment,
    counterfactuals: Sequence[Counterfactual],
    subgroup: np.ndarray,
    doses: Sequence[np.ndarray | float],
) -> Support:
    values, problem = treatment.values, _too_few(data, subgroup)
    if not problem and values[subgroup].min() == values[subgroup].max():
        problem = "constant in the subgroup"
    for one, dose in zip(counterfactuals, doses, strict=True):
        if np.ndim(one.value) == 0 and _beyond_reach(data, stage, treatment, dose, subgroup):
            problem = "no overlap: most rows could not have that value"
    if any(np.min(one.value) < np.nanmin(values) for one in counterfactuals) or any(
        np.max(one.value) > np.nanmax(values) for one in counterfactuals
    ):
        problem = "outside the range of the data"
    if any((np.isnan(one.factor) & subgroup).any() for one in counterfactuals):
        problem = "its slope is too large or small to compute; change its units"
    if stage.free_shares[0] < DETERMINED:
        problem = _DETERMINED
    return Support(subgroup, subgroup, float(stage.free_shares[0]), problem)


def _beyond_reach(
    data: Data, stage: FirstStage, treatment: Treatment, dose: np.ndarray | float, rows: np.ndarray
) -> bool:
    """Whether most rows would need a residual more extreme than almost any that is seen."""
    assert stage.functions is not None
    own, needed = (
        stage.functions.at(at, [0])[0] - stage.means[0] for at in (stage.functions.values, dose)
    )
    low, high = np.quantile(
        own[~np.isnan(treatment.values)], [FENCE_SHARE / 10, 1 - FENCE_SHARE / 10]
    )
    return bool(
        data.weights @ (rows & ((needed < low) | (needed > high))) > data.weights @ rows / 2
    )


class Dependence:
    """Exact relations among the columns. Nothing is shrunk here, so no prior can hide one."""

    def __init__(self, basis: Basis) -> None:
        self._basis = basis
        self._columns = np.array([j for j, _ in basis.lines])
        self._numbers = [
            k for k, (j, i) in enumerate(basis.lines) if not i and basis.functions[j].curves
        ]
        self._lines = lines = self._unfenced(dict(enumerate(basis.x)))
        lines -= lines.mean(axis=1, keepdims=True)
        self._spreads = np.linalg.norm(lines, axis=1).clip(min=1e-150)
        lines /= self._spreads[:, None]
        sizes, vectors = np.linalg.eigh(lines @ lines.T)
        # With about as many columns as rows, any column is a sum of the others.
        telling = np.sum(sizes > _ROUNDING) + 2 * LEAST_UNITS < lines.shape[1]
        self._relations = vectors[:, (sizes <= _ROUNDING) & telling]

    def _unfenced(self, columns: Columns) -> np.ndarray:
        """The lines of these columns, in order; a number's is whole, however far out."""
        return np.vstack([self._basis.functions[j].unfenced(columns[j]) for j in sorted(columns)])

    def problem(
        self, counterfactuals: Sequence[tuple[np.ndarray | float, Columns]], rows: np.ndarray
    ) -> str:
        """Whether the effect would break a linear relation that holds in every row."""
        own = np.isin(self._columns, list(counterfactuals[0][1]))
        if not (abs(self._relations[own]) > 1e-4).any():
            return ""
        now = self._unfenced({j: self._basis.x[j] for j in counterfactuals[0][1]})
        moves = sum(factor * (self._unfenced(columns) - now) for factor, columns in counterfactuals)
        move = np.nan_to_num(moves)[:, rows].mean(axis=1) / self._spreads[own]
        broken = np.linalg.norm(move @ self._relations[own]) > 1e-3 * np.linalg.norm(move)
        return _DETERMINED if broken else ""

    def relation(self, columns: Sequence[int], alone: Sequence[int], suspect: bool) -> str:
        """Why a number cannot move alone, if it is tied to another by a curve or a product.

        `columns` read it, and those that are `alone` read nothing else. It is `suspect` if the
        other columns predict it well.
        """
        own = [k for k in self._numbers if self._columns[k] in alone][:1]
        others = np.array([k for k in self._numbers if self._columns[k] not in columns], int)
        if not (own and len(others)):
            return ""
        if suspect:
            nearest = others[np.argsort(-abs(self._lines[others] @ self._lines[own[0]]))[:3]]
            if any(self._makes(k, np.array(own)) for k in nearest):
                return _DETERMINED
        return "determines another variable" if self._makes(own[0], others) else ""

    def _makes(self, source: int, targets: np.ndarray) -> bool:
        """Whether some target line is a curve in the source, or its product with a third line."""
        basis, rows = self._basis, slice(None, None, 1 + self._lines.shape[1] // _ENOUGH_ROWS)
        lines = self._lines[:, rows]
        n_lines, n_rows = lines.shape
        if n_rows < 2 * (n_lines + LEAST_UNITS) + N_CURVES:
            return False
        functions = basis.functions[self._columns[source]]
        curves = functions.at(functions.values[rows], functions.curves)
        gram = np.cov(np.vstack([lines, lines * lines[source], curves]))
        spreads = np.sqrt(np.diag(gram)).clip(min=1e-150)
        gram = gram / np.outer(spreads, spreads) + 1e-9 * np.eye(len(gram))
        free = 1 / np.diag(np.linalg.inv(gram[:n_lines, :n_lines]))[targets] / (n_rows - n_lines)
        # A target is regressed on all the terms but itself and its own product.
        both = np.c_[targets, n_lines + targets]
        left = np.linalg.inv(np.linalg.inv(gram)[both[:, :, None], both[:, None]])[:, 0, 0]
        return bool((left / (n_rows - len(gram)) < DETERMINED * free).any())
