"""Sums of trees, each a Newton step from the others: by boosting, and by backfitting."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from ...engine.criteria.inherit import KeptColumns
from ...engine.criteria.newton import Newton, Steps
from ...engine.criteria.sum_state import State
from ...engine.growing.grower import Grower, queue_length
from ...engine.growing.rules import Rules, as_limit
from ...engine.prediction.outputs import Constants
from ...engine.prediction.walk import find_leaves
from ...engine.resample import tree_seeds
from ...engine.threads import spans
from ...families import IndexFamily
from ...progress import counted, stop_if_given_up
from ..batches import Batch, summed_outputs
from ..data import Data
from ..folds import evidence_share, other_rows
from ..forest.forest import allowed_columns, code_data

_BATCH_CELLS = 20_000_000  # trees times rows times columns: short enough for Ctrl-C
_LEAST_VARIANCE = 1e-8  # of a numeric outcome's error, as a share of the outcome's own
_NO_ROWS = np.empty(0, np.int64)
_N_PARTS, _N_CHAINS, _N_SWEEPS = 16, 6, 6  # of backfitting: trees in a sum, chains, kept sweeps


@dataclass(frozen=True)
class TreeSum:
    """An index: a constant plus the outputs of some trees."""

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


def mean_of(batches: Sequence[Batch], count: float, constant: float = 0.0) -> TreeSum:
    """The sum of the trees over `count`."""
    scaled = [b._replace(sums=np.empty((0, 1)), values=b.values / count) for b in batches]
    return TreeSum(constant, scaled)


@dataclass(frozen=True)
class BoostingParams:
    """How each tree is grown."""

    learning_rate: float = 0.05
    maxdepth: int | None = 3
    maxnode: int | None = None
    minsize: int = 2
    penalty: float = 10.0
    noise: float = 1.5
    rsampling: float = 1.0
    rsplitting: float | None = None
    signs: tuple[int, ...] = ()  # of each column's monotone constraint, if there are any

    def rules(self, n_columns: int) -> Rules:
        maxdepth, maxnode = as_limit(self.maxdepth), as_limit(self.maxnode)
        n_allowed = allowed_columns(n_columns, self.rsplitting)
        return Rules(n_allowed, self.minsize, 1, maxdepth, maxnode, n_allowed)


class BinnedData:
    """A sample whose columns are cut into bins, once for all the boosters that run on it."""

    def __init__(
        self, data: Data, family: IndexFamily, max_bins: int | None, seed: int, n_jobs: int
    ) -> None:
        self.data, self.seed, self.n_jobs = data, seed, n_jobs
        self.coded = code_data(data, max_bins, n_jobs)
        self.kept, self.y = KeptColumns(self.coded), data.y.astype(float)
        self.weights = data.weights * evidence_share(data)
        self.family = family.null_model(self.y, self.weights)


class Run:
    """Trees grown one after another, on the rows that are not held out.

    They add to `offset`, or else to the constant fit. With `n_parts` the run backfits: the sum
    has that many trees, and each new one replaces the oldest. `stream` varies the random draws.
    """

    def __init__(
        self,
        binned: BinnedData,
        params: BoostingParams,
        most_trees: int,
        held_out: np.ndarray = _NO_ROWS,
        offset: np.ndarray | None = None,
        n_parts: int = 0,
        stream: int = 0,
    ) -> None:
        data, family, (n_columns, n_rows) = binned.data, binned.family, binned.data.x.shape
        self._sampler = None if params.rsampling == 1 else data.sampling.sampler(params.rsampling)
        self._seeds = tree_seeds([binned.seed, stream], most_trees)
        self._included = np.ones((1, n_rows), np.uint8)
        self._included[0, held_out] = 0
        self.trees_at_once = max(1, _BATCH_CELLS // (n_rows * (n_columns + 10)))
        weights, kept = binned.weights * self._included[0], other_rows(data, held_out)
        self.constant = family.constant(binned.y[kept], weights[kept]) if offset is None else 0.0
        self.batches: list[Batch] = []
        self._state = State(
            fitted=np.full(n_rows, self.constant) if offset is None else offset.copy(),
            parts=np.zeros((n_parts, n_rows), np.float32),
            uses=np.zeros((max(n_parts, 1), n_columns)),
            n_grown=np.zeros(1, np.int64),
            held_out=held_out.astype(np.uint32),
            curve=np.zeros((most_trees, 2)),
            shares=weights / weights.sum(),
            least_variance=_LEAST_VARIANCE * family.index_variance,
        )
        # Penalties are stated for the probit, and `unit` converts them to this family's scale.
        unit, signs = 1 / family.index_variance, np.zeros(n_columns) + (params.signs or 0)
        steps = Steps(params.learning_rate, params.penalty * unit, unit, params.noise, signs)
        rules = params.rules(n_columns)
        inherited = binned.kept.room(queue_length(rules, n_rows))
        rows = data.x, data.n_levels > 0, binned.y, binned.weights
        criterion = Newton(*rows, family.compiled, steps, self._state, inherited)
        self._grow = Grower(binned.coded, criterion, rules)

    @property
    def n_grown(self) -> int:
        return int(self._state.n_grown[0])

    @property
    def fit(self) -> TreeSum:
        return TreeSum(self.constant, self.batches)

    @property
    def curve(self) -> np.ndarray:
        """The held-out rows' total loss and total error, after each tree."""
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
    binned: BinnedData,
    params: BoostingParams,
    n_trees: int,
    held_out: np.ndarray = _NO_ROWS,
    offset: np.ndarray | None = None,
) -> TreeSum:
    run = Run(binned, params, n_trees, held_out, offset)
    return TreeSum(run.constant, run.grow(n_trees))


def backfit(binned: BinnedData) -> TreeSum:
    """The mean over sweeps of a few trees, each drawn afresh in turn, given the others.

    This approximates a Bayesian sum of trees, as in He and Hahn (2023), with Newton steps. Early
    splits tend to stay, so several short chains do better than a long one.
    """
    # Each tree's outputs are kept in single precision, so the outcome is brought near unit scale.
    binned, unit = copy(binned), 2.0 ** round(np.log2(binned.family.scale))
    binned.y = binned.y / unit
    binned.family = binned.family.null_model(binned.y, binned.weights)
    params, batches = BoostingParams(learning_rate=1.0, maxdepth=10, penalty=5.0, noise=1.8), []
    for chain in range(_N_CHAINS):
        run = Run(binned, params, 2 * _N_SWEEPS * _N_PARTS, n_parts=_N_PARTS, stream=chain)
        run.grow(_N_SWEEPS * _N_PARTS)  # a burn-in, which is discarded
        batches += run.grow(_N_SWEEPS * _N_PARTS)
    return mean_of(batches, _N_CHAINS * _N_SWEEPS / unit, run.constant * unit)
