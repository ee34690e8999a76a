"""Sums of trees, each a Newton step from the others: by boosting, and by backfitting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...engine.criteria.derivatives import derivatives_of
from ...engine.criteria.inherit import KeptColumns
from ...engine.criteria.newton import Newton, Steps
from ...engine.criteria.sum_state import State
from ...engine.growing.grower import Grower, queue_length
from ...engine.growing.rules import Rules, as_limit
from ...engine.prediction.outputs import Constants
from ...engine.prediction.walk import find_leaves
from ...engine.resample import tree_seeds
from ...engine.threads import spans
from ...progress import counted, stop_if_given_up
from ..batches import Batch, summed_outputs
from ..data import Data
from ..folds import constant_index, evidence_share, index_variance, other_rows
from ..forest.forest import allowed_columns, code_data

_BATCH_CELLS = 20_000_000  # trees times rows times columns: short enough for Ctrl-C
_NO_ROWS = np.empty(0, np.int64)
_N_PARTS, _N_CHAINS, _N_SWEEPS = 16, 6, 6


@dataclass(frozen=True)
class TreeSum:
    constant: float
    batches: Sequence[Batch]

    @property
    def n_trees(self) -> int:
        return sum(batch.trees.n_trees for batch in self.batches)

    def index(self, x: np.ndarray, n_jobs: int = 1) -> np.ndarray:
        sums = summed_outputs(self.batches, lambda values, _: Constants(values), x, 1, n_jobs)
        return self.constant + sums[:, 0]

    def running_sums(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """The index after the first tree, after the first two, and so on."""
        index = np.full((x.shape[1], 1), self.constant)
        for batch in self.batches:
            for leaves in find_leaves(batch.trees, x):
                yield (index := index + batch.values[leaves])

    def shifted(self, shift: float) -> "TreeSum":
        return TreeSum(self.constant + shift, self.batches)

    def first(self, n_trees: int) -> "TreeSum":
        *whole, (span, trees, sums, values) = (b for b in self.batches if b.span.start < n_trees)
        trees = trees.first(n_trees - span.start)
        last = Batch(slice(span.start, n_trees), trees, sums, values[: len(trees.nodes)])
        return TreeSum(self.constant, [*whole, last])


def mean_of(batches: Sequence[Batch], count: int, constant: float = 0.0) -> TreeSum:
    """The sum of the trees over `count`."""
    scaled = [b._replace(sums=np.empty((0, 1)), values=b.values / count) for b in batches]
    return TreeSum(constant, scaled)


@dataclass(frozen=True)
class Recipe:
    """How each tree is grown."""

    learning_rate: float = 0.05
    maxdepth: int | None = 3
    maxnode: int | None = None
    minsize: int = 2
    penalty: float = 10.0
    noise: float = 1.5
    rsampling: float = 1.0
    rsplitting: float | None = None
    signs: tuple[int, ...] = ()  # for each column, if any is constrained

    def rules(self, n_columns: int) -> Rules:
        maxdepth, maxnode = as_limit(self.maxdepth), as_limit(self.maxnode)
        n_allowed = allowed_columns(n_columns, self.rsplitting)
        return Rules(n_allowed, self.minsize, 1, maxdepth, maxnode, n_allowed)


class Problem:
    """A sample, coded once for all the runs on it."""

    def __init__(self, data: Data, link: str, max_bins: int | None, seed: int, n_jobs: int) -> None:
        self.data, self.link, self.seed, self.n_jobs = data, link, seed, n_jobs
        self.coded = code_data(data, max_bins, n_jobs)
        self.kept, self.y = KeptColumns(self.coded), data.y.astype(np.uint8)
        self.weights = data.weights * evidence_share(data)

    def start(self, held_out: np.ndarray = _NO_ROWS) -> float:
        rows = other_rows(self.data, held_out)
        return constant_index(self.y[rows], self.weights[rows], self.link)


class Run:
    """Trees grown one after another, on the rows that are not held out."""

    def __init__(
        self,
        problem: Problem,
        recipe: Recipe,
        most_trees: int,
        held_out: np.ndarray = _NO_ROWS,
        offset: np.ndarray | None = None,
        n_parts: int = 0,
        stream: int = 0,
    ) -> None:
        data, (n_columns, n_rows) = problem.data, problem.data.x.shape
        self._sampler = None if recipe.rsampling == 1 else data.sampling.sampler(recipe.rsampling)
        self._seeds = tree_seeds([problem.seed, stream], most_trees)
        self._included = np.ones((1, n_rows), np.uint8)
        self._included[0, held_out] = 0
        self.trees_at_once = max(1, _BATCH_CELLS // (n_rows * (n_columns + 10)))
        self.constant = problem.start(held_out) if offset is None else 0.0
        self.batches: list[Batch] = []
        self._state = State(
            fitted=np.full(n_rows, self.constant) if offset is None else offset.copy(),
            parts=np.zeros((n_parts, n_rows), np.float32),
            uses=np.zeros((max(n_parts, 1), n_columns)),
            n_grown=np.zeros(1, np.int64),
            held_out=held_out.astype(np.uint32),
            curve=np.zeros((most_trees, 2)),
        )
        unit, signs = 1 / index_variance(problem.link), np.zeros(n_columns) + (recipe.signs or 0)
        steps = Steps(recipe.learning_rate, recipe.penalty * unit, unit, recipe.noise, signs)
        rules, derivatives = recipe.rules(n_columns), derivatives_of(problem.link)
        inherited = problem.kept.room(queue_length(rules, n_rows))
        rows = data.x, data.n_levels > 0, problem.y, problem.weights
        criterion = Newton(*rows, derivatives, steps, self._state, inherited)
        self._grow = Grower(problem.coded, criterion, rules)

    @property
    def n_grown(self) -> int:
        return int(self._state.n_grown[0])

    @property
    def fit(self) -> TreeSum:
        return TreeSum(self.constant, self.batches)

    @property
    def curve(self) -> np.ndarray:
        """The held-out rows' total loss and error, after each tree."""
        return self._state.curve[: self.n_grown]

    def grow(self, n_trees: int) -> list[Batch]:
        first, n_batches = self.n_grown, len(self.batches)
        parts = spans(n_trees, -(-n_trees // self.trees_at_once))
        for part in counted(parts, "Trees", len(parts)):
            stop_if_given_up()
            span, counts = slice(first + part.start, first + part.stop), self._included
            if self._sampler is not None:
                counts = counts * self._sampler.counts(self._seeds.sample[span])
            trees, sums = self._grow(counts, self._seeds.growth[span])
            self.batches.append(Batch(span, trees, np.empty((0, 1)), sums[:, :1].copy()))
        return self.batches[n_batches:]


def boost(
    problem: Problem,
    recipe: Recipe,
    n_trees: int,
    held_out: np.ndarray = _NO_ROWS,
    offset: np.ndarray | None = None,
) -> TreeSum:
    run = Run(problem, recipe, n_trees, held_out, offset)
    return TreeSum(run.constant, run.grow(n_trees))


def backfit(problem: Problem) -> TreeSum:
    """The mean over sweeps of a few trees, each drawn afresh in turn, given the others.

    This approximates a Bayesian sum of trees, as in He and Hahn (2023), with Newton steps. Early
    splits tend to stay, so several short chains do better than a long one.
    """
    recipe, batches = Recipe(learning_rate=1.0, maxdepth=10, penalty=5.0, noise=1.8), []
    for chain in range(_N_CHAINS):
        run = Run(problem, recipe, 2 * _N_SWEEPS * _N_PARTS, n_parts=_N_PARTS, stream=chain)
        run.grow(_N_SWEEPS * _N_PARTS)  # to settle
        batches += run.grow(_N_SWEEPS * _N_PARTS)
    return mean_of(batches, _N_CHAINS * _N_SWEEPS, run.constant)
