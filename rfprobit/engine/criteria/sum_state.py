"""What a sum of trees carries from one tree to the next."""

from typing import NamedTuple

import numpy as np

from ..compiling.jit import inlined
from .derivatives import Derivatives, look_up, miss


class State(NamedTuple):
    fitted: np.ndarray  # the index of each row
    # With no rows, each tree adds to the others. Otherwise trees take turns to replace one of
    # these parts of the index, and a node splits only if the evidence outweighs its prior.
    parts: np.ndarray
    uses: np.ndarray  # [part, column]: the splits in the index
    n_grown: np.ndarray  # one entry
    held_out: np.ndarray  # rows
    curve: np.ndarray  # [tree]: their total loss and misses after it
    shares: np.ndarray  # of each row in the error variance: 0 if it is held out
    least_variance: float


@inlined
def turn(state: State) -> int:
    """The part that the tree under way belongs to."""
    return state.n_grown[0] % len(state.uses)


@inlined
def weigh_columns(state: State, part: int, log_priors: np.ndarray) -> None:
    """Columns that are in use are the likelier to be drawn again (Linero 2018)."""
    total, imagined = 0.0, 0.5 if len(state.parts) else 20.0  # boosting makes far more splits
    for column in range(len(log_priors)):
        if len(state.parts):
            state.uses[part, column] = 0
        log_priors[column] = imagined
        for uses in state.uses[:, column]:
            log_priors[column] += uses
        total += log_priors[column]
    for column in range(len(log_priors)):
        log_priors[column] = np.log(log_priors[column] / total)


@inlined
def error_variance(state: State, y: np.ndarray) -> float:
    """That of least squares, which falls as the trees explain more."""
    variance = 0.0
    for row in range(len(y)):
        variance += state.shares[row] * (y[row] - state.fitted[row]) ** 2
    return max(variance, state.least_variance)


@inlined
def move(state: State, part: int, row: int, step: float) -> None:
    if len(state.parts):
        state.fitted[row] -= state.parts[part, row]
        state.parts[part, row] = step
        step = state.parts[part, row]  # as it was rounded
    state.fitted[row] += step


@inlined
def record_loss(state: State, derivatives: Derivatives, y: np.ndarray, weights: np.ndarray) -> None:
    loss = error = 0.0
    for row in state.held_out:
        loss += weights[row] * look_up(derivatives, y[row], state.fitted[row])[0]
        error += weights[row] * miss(derivatives, y[row], state.fitted[row])
    state.curve[state.n_grown[0], 0], state.curve[state.n_grown[0], 1] = loss, error
