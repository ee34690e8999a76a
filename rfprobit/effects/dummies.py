"""Dummies that mark exclusive groups, as `black` and `hispan` do in textbooks' data."""

import numpy as np
from scipy.special import gammaln

_CHANCE = 0.001  # at most this, that a model's independent dummies pass for exclusive ones


def find_rivals(dummies: np.ndarray, units: np.ndarray | None) -> list[list[int]]:
    """For each row of `dummies` (0, 1 or NaN), those that are never 1 with it, and not by chance.

    Two small groups may well miss each other, so a set is also judged as a whole: one state's rows
    miss those of all the other states.
    """
    ones, seen = 1.0 * (dummies == 1), 1.0 * ~np.isnan(dummies)
    apart, sizes, n_rows = ones @ ones.T == 0, ones @ seen.T, seen @ seen.T  # where both are seen
    if units is not None:  # dummies that are constant in clusters have only those as evidence
        first = np.unique(units, return_index=True)[1]
        constant = (ones == ones[:, first[units]]).all(axis=1)
        share = np.where(np.outer(constant, constant), len(first) / len(units), 1.0)
        sizes, n_rows = sizes * share, n_rows * share
    limit = np.log(_CHANCE / max(len(dummies) * (len(dummies) - 1) / 2, 1))
    rivals = apart & (_log_chance_apart(sizes, sizes.T, n_rows) < limit)
    largest_first = np.argsort(-ones.sum(axis=1), kind="stable")
    for own in range(len(dummies)):
        members = [own]
        for other in largest_first[apart[own, largest_first]]:
            if apart[other, members].all():
                members.append(other)
        while len(members) > 1:
            among = np.ix_(members, members)
            size, total = sizes[among].min(axis=1), n_rows[among].min()
            chances = _log_chance_apart(size, size.sum() - size, np.maximum(total, size.sum()))
            if chances.max() < limit:
                rivals[among] |= apart[among]
                break
            del members[chances.argmax()]
    return [np.flatnonzero(row).tolist() for row in rivals]


def _log_chance_apart(a: np.ndarray, b: np.ndarray, n: np.ndarray) -> np.ndarray:
    """That `a` and `b` rows, drawn independently from `n`, have none in common."""
    free = np.maximum(n - a - b, 0)
    return gammaln(n - a + 1) + gammaln(n - b + 1) - gammaln(n + 1) - gammaln(free + 1)
