"""The criterion of boosting: each tree is a Newton step on the family's log-likelihood.

The criterion holds the index of every row, and moves it as each tree is finished. A statistic is
the row's slope times 2**32 plus its curvature, both rounded to whole units: a row then costs one
addition, and sums are exact, so a node's histograms are its parent's less its sibling's.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .. import lanes
from ..compiling.intrinsics import no_unrolling, signed
from ..compiling.jit import inlined
from ..growing.criterion import Keys, Layout, Node, Trial, is_wanted
from ..growing.workspace import ROWS, Workspace
from ..prediction.walk import IN_BAG, Walkers, descend, list_out_of_bag, usual_depth, walkers
from ..resample import random_below
from ..splitting.running import accumulate, halves, sum_up_to_cuts
from ..trees import Trees
from .derivatives import Derivatives, is_least_squares, look_up
from .inherit import NOT_KEPT, Inherited, hand_down_histograms, open_histograms
from .sum_state import State, error_variance, move, record_loss, turn, weigh_columns

_N_GUMBELS = 4096
_UNITS = 2.0**30  # in the sum over all rows of the slopes' sizes, or of the curvatures
_LEVEL_COST = 0.7  # of each level past the second, as more ways to cut them find more by chance
_LEVEL_PRIOR = 2.0  # in penalties: how far a rare level's step is shrunk when levels are ordered


@cache
def _gumbels() -> np.ndarray:
    """The cut with the best score plus such a draw is a draw in proportion to exp(score)."""
    return np.random.Generator(np.random.PCG64(0)).gumbel(size=2 * _N_GUMBELS)


class Steps(NamedTuple):
    """How trees step. A split's gain is about twice the log-likelihood that it would add."""

    rate: float  # the share of the Newton step that is taken
    penalty: float  # added to a node's curvature
    least_curvature: float  # of a child
    noise: float  # the scale of the random term in each cut's gain
    signs: np.ndarray  # for each column, the direction in which the index may move, or 0


class _Scratch(NamedTuple):
    floats: np.ndarray  # [2]: each row's slope and curvature
    stats: np.ndarray
    units: np.ndarray  # [2]: what a whole unit of each is worth
    log_priors: np.ndarray  # of the columns
    gumbels: np.ndarray
    seed: np.ndarray  # one entry: the open node's
    stretches: np.ndarray  # [node]: where its rows start, and its depth
    bounds: np.ndarray  # [node]: on its value
    at: np.ndarray
    rest: np.ndarray
    walkers: Walkers


class Newton(NamedTuple):
    """A node's sums are its step and its score. No row may be drawn twice."""

    x: np.ndarray
    nominal: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    derivatives: Derivatives
    steps: Steps
    state: State
    inherited: Inherited

    def layout(self) -> Layout:
        n_columns, n_rows = self.x.shape
        scratch = _Scratch(
            floats=np.empty((2, n_rows)),
            stats=np.empty(n_rows, np.int64),
            units=np.empty(2),
            log_priors=np.empty(n_columns),
            gumbels=np.resize(_gumbels(), 2 * (_N_GUMBELS + n_rows)),
            seed=np.empty(1, np.uint64),
            stretches=np.empty((2 * n_rows, 2), np.int64),
            bounds=np.empty((2 * n_rows, 2)),
            at=np.empty(n_rows, np.int32),
            rest=np.empty(n_rows + 1, np.uint32),
            walkers=walkers(),
        )
        return Layout(np.int64, np.float64, 2, scratch, reads_columns=False)

    def start_tree(self, work: Workspace) -> None:
        state, scratch = self.state, work.scratch
        part, slopes, curvatures = turn(state), scratch.floats[0], scratch.floats[1]
        steepness = curvature = 1e-300
        for row in range(len(self.y)):
            _, slope, bend = look_up(self.derivatives, self.y[row], state.fitted[row])
            if len(state.parts):  # as if the old part were gone
                slope += bend * state.parts[part, row]
            slopes[row], curvatures[row] = self.weights[row] * slope, self.weights[row] * bend
            steepness += abs(slopes[row])
            curvature += curvatures[row]
        variance = error_variance(state, self.y) if is_least_squares(self.derivatives) else 1.0
        scratch.units[0] = steepness / _UNITS / variance
        scratch.units[1] = curvature / _UNITS / variance
        per_slope, per_curvature = _UNITS / steepness, _UNITS / curvature
        for row in range(len(self.y)):
            whole = signed(np.rint(slopes[row] * per_slope)) << 32
            scratch.stats[row] = whole + signed(np.rint(curvatures[row] * per_curvature))
        weigh_columns(state, part, scratch.log_priors)
        self.inherited.ready[0] = False

    def summarise(self, work: Workspace, node: Node, sums: np.ndarray) -> tuple[int, float]:
        totals = lanes.of(signed(0))
        for start in range(0, len(node.rows), lanes.WIDTH):
            no_unrolling()
            stats = lanes.gather(work.scratch.stats, node.rows, start)
            stats = lanes.where(lanes.inside(start, len(node.rows)), stats, 0)
            lanes.store(work.sums.stats, start, stats)
            totals += stats
        work.total[0] = total = lanes.total(totals)
        slope, curvature = _unpack(work, total)
        sums[0] = self.steps.rate * slope / (curvature + self.steps.penalty)
        sums[1] = _whole_score(self.steps, work)
        return len(node.rows), 1.0 * (curvature >= 2 * self.steps.least_curvature)

    def open_node(self, work: Workspace, node: Node) -> float:
        open_histograms(self.inherited, work.scratch.stats, node.rows, node.place)
        work.scratch.seed[0] = node.seed
        if len(self.state.parts) == 0:
            return _whole_score(self.steps, work) if self.steps.noise == 0 else -np.inf
        # The prior odds against a split (Chipman, George and McCulloch 2010), and what one more
        # leaf costs in the marginal likelihood.
        chance, curvature = 0.95 * (1 + node.depth) ** -0.8, _unpack(work, work.total[0])[1]
        against = np.log((1 / chance - 1) * np.sqrt(1 + curvature / (5 * self.steps.penalty)))
        against += work.scratch.gumbels[random_below(node.seed, -2, _N_GUMBELS)]
        return _whole_score(self.steps, work) + self.steps.noise * against

    def hand_down(self, work: Workspace, rows: np.ndarray, smaller: int, larger: int) -> None:
        hand_down_histograms(self.inherited, work.scratch.stats, rows, smaller, larger)

    def is_summed(self, column: int) -> bool:
        return self.inherited.starts[column] != NOT_KEPT

    def response(self, work: Workspace, i: int) -> tuple[float, float]:
        """Levels are ordered by their steps away from the node's."""
        (slope, curvature), whole = _unpack(work, work.sums.stats[i]), _unpack(work, work.total[0])
        return curvature + 1e-300, slope - curvature * whole[0] / whole[1]

    def level_prior(self) -> float:
        return _LEVEL_PRIOR * self.steps.penalty

    def score_cuts(self, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
        column, noise = trial.column, self.steps.noise
        if keys.n_rows == 0:
            place, start = self.inherited.place[0], self.inherited.starts[column]
            histogram = self.inherited.histograms[place, start:]
            n_cuts = accumulate(histogram, keys, work.sums.running, trial.cut_keys)
        else:
            n_cuts = sum_up_to_cuts(work, keys, work.sums, trial.cut_keys)
        best, n_allowed = _score_cuts(self.steps, work, n_cuts, trial)
        bonus = -_LEVEL_COST * (keys.high - keys.low - 1) * self.nominal[column]
        if noise > 0:
            bonus += noise * (work.scratch.log_priors[column] - np.log(max(n_allowed, 1)))
        return best + bonus, n_cuts

    def unsplit_score(self, work: Workspace) -> float:
        return 0.0  # `end_tree` writes the gains, without their noise

    def end_tree(
        self, work: Workspace, counts: np.ndarray, trees: Trees, tree: int, sums: np.ndarray
    ) -> None:
        """From the root down: keep each step within its bounds, and move the leaves' rows."""
        state, scratch, root = self.state, work.scratch, trees.roots[tree]
        part, bounds, stretches = turn(state), scratch.bounds, scratch.stretches
        bounds[0, 0], bounds[0, 1], stretches[0, 0], stretches[0, 1] = -np.inf, np.inf, 0, 0
        for here in range(root, trees.roots[tree + 1]):
            node, left = trees.nodes[here], signed(trees.nodes[here].left)
            start, depth = stretches[here - root, 0], stretches[here - root, 1]
            low, high = bounds[here - root, 0], bounds[here - root, 1]
            if left == here:
                for row in work.sample[depth & 1, ROWS, start : start + trees.draws[here]]:
                    move(state, part, row, sums[here, 0])
                continue
            state.uses[part, node.column] += 1
            trees.gain[here] = sums[left, 1] + sums[left + 1, 1] - sums[here, 1]
            for side in range(2):
                sums[left + side, 0] = min(max(sums[left + side, 0], low), high)
                stretches[left + side - root, 0] = start + side * trees.draws[left]
                stretches[left + side - root, 1] = depth + 1
                bounds[left + side - root, 0], bounds[left + side - root, 1] = low, high
            sign = self.steps.signs[node.column]
            if sign != 0:  # no step further down may cross to the other side's
                middle = (sums[left, 0] + sums[left + 1, 0]) / 2
                bounds[left - root, int(sign > 0)] = bounds[left + 1 - root, int(sign < 0)] = middle
        if trees.draws[root] < len(counts):
            _move_the_rest(self, scratch, counts, trees, tree, sums)
            record_loss(state, self.derivatives, self.y, self.weights)
        state.n_grown[0] += 1


@inlined
def _unpack(work: Workspace, stat: int) -> tuple[float, float]:
    return (stat >> 32) * work.scratch.units[0], (stat & 0xFFFFFFFF) * work.scratch.units[1]


@inlined
def _whole_score(steps: Steps, work: Workspace) -> float:
    slope, curvature = _unpack(work, work.total[0])
    return slope * slope / (curvature + steps.penalty)


@inlined
def _score_cuts(steps: Steps, work: Workspace, n_cuts: int, trial: Trial) -> tuple[float, int]:
    """Fill the trial's scores. Returns the best, and how many cuts are allowed."""
    scratch, sign = work.scratch, steps.signs[trial.column]
    slope, curvature = _unpack(work, work.total[0])
    first_gumbel = random_below(scratch.seed[0], -3 - trial.column, _N_GUMBELS)
    best, n_allowed = lanes.of(-np.inf), 0
    for start in range(0, n_cuts, lanes.WIDTH):
        no_unrolling()
        slopes, curvatures = halves(lanes.load(work.sums.running, start))
        g = lanes.convert(slopes, np.float64) * scratch.units[0]
        h = lanes.convert(curvatures, np.float64) * scratch.units[1]
        left, right = h + steps.penalty, curvature - h + steps.penalty
        lower, upper = g * right, (slope - g) * left
        allowed = (min(h, curvature - h) >= steps.least_curvature) & (sign * (upper - lower) >= 0)
        allowed &= is_wanted(lanes.load(trial.cut_keys, start), trial)
        scores = (g * lower + (slope - g) * upper) / (left * right)
        scores += steps.noise * lanes.load(scratch.gumbels, first_gumbel + start)
        scores = lanes.where(allowed, scores, -np.inf)
        lanes.store(trial.scores, start, scores)
        best, n_allowed = max(best, scores), n_allowed + lanes.count(allowed)
    return lanes.most(best), n_allowed


@inlined
def _move_the_rest(
    criterion: Newton, scratch: Any, counts: np.ndarray, trees: Trees, tree: int, sums: np.ndarray
) -> None:
    """Rows that did not grow the tree are sent down it."""
    for row in range(len(counts)):
        scratch.at[row] = IN_BAG if counts[row] else trees.roots[tree]
    part, rest = turn(criterion.state), scratch.rest[: list_out_of_bag(scratch.at, scratch.rest)]
    descend(trees, criterion.x, rest, scratch.at, scratch.walkers, usual_depth(trees, tree))
    for row in rest:
        move(criterion.state, part, row, sums[np.uint32(scratch.at[row]), 0])
