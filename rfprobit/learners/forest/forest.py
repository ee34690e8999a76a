"""A forest: trees grown on resamples, and the mean of their outputs."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from ...engine.coding import Coded, code_columns
from ...engine.executors import shared, worker_count
from ...engine.growing.grower import Grower
from ...engine.growing.rules import Rules, as_limit
from ...engine.prediction.outputs import add_outputs
from ...engine.prediction.walk import find_leaves
from ...engine.resample import TreeSeeds, tree_seeds
from ...engine.threads import awaited, in_order, spans, threads_worth
from ...engine.trees import Trees
from ...limits import require_memory
from ...progress import counted
from ..batches import WALK_NANOSECONDS, Batch, batch_spans, summed_outputs
from ..data import Data
from .target import Target

Result = TypeVar("Result")


@dataclass(frozen=True)
class Settings:
    n_trees: int
    mtry: int
    minsize: int
    minleaf: int
    maxdepth: int | None
    maxnode: int | None
    rsampling: float
    max_bins: int | None
    seed: int
    rsplitting: float | None = None

    def rules(self, n_columns: int, min_gain: float | None = None) -> Rules:
        maxdepth, maxnode = as_limit(self.maxdepth), as_limit(self.maxnode)
        n_allowed = allowed_columns(n_columns, self.rsplitting)
        rules = Rules(self.mtry, self.minsize, self.minleaf, maxdepth, maxnode, n_allowed)
        return rules if min_gain is None else rules._replace(min_gain=min_gain)

    @cached_property
    def seeds(self) -> TreeSeeds:
        return tree_seeds(self.seed, self.n_trees)


def allowed_columns(n_columns: int, rsplitting: float | None) -> int:
    """How many columns one tree may use."""
    return max(1, int((rsplitting or 1) * n_columns + 0.5))


def _batch_grower(
    data: Data, coded: Coded, target: Target, settings: Settings
) -> Callable[[slice], Batch]:
    given, own = (
        (coded, target.criterion(data), settings.rules(data.n_splitting, target.min_gain)),
        threading.local(),
    )
    sampler, seeds = data.sampling.sampler(settings.rsampling), settings.seeds

    def grow_batch(span: slice) -> Batch:
        own.grow = getattr(own, "grow", None) or Grower(*given)
        trees, sums = own.grow(sampler.counts(seeds.sample[span]), seeds.growth[span])
        return Batch(
            span, trees, sums if target.keeps_sums else sums[:0].copy(), target.node_values(sums)
        )

    return grow_batch


def code_data(data: Data, max_bins: int | None, n_jobs: int) -> Coded:
    return code_columns(data.x[: data.n_splitting], data.n_levels, max_bins, n_jobs)


def grow_forest(
    data: Data,
    coded: Coded,
    target: Target,
    settings: Settings,
    n_jobs: int,
    executor: Executor | None = None,
    label: str = "Trees",
) -> "Forest":
    tasks = batch_spans(settings.n_trees, data.n_rows)
    if executor is None:
        batches: list[Batch] = []
        for batch in in_order(_batch_grower(data, coded, target, settings), tasks, n_jobs, label):
            if not batches:
                _check_memory(batch, settings.n_trees)
            batches.append(batch)
    else:  # one task for each worker, so that the data travel once
        job = shared(executor, _Job(data, target, settings))
        parts = [tasks[part] for part in spans(len(tasks), worker_count(executor))]
        futures = [executor.submit(_Job.grow, job, part) for part in parts]
        done = counted(map(awaited, futures), label, len(futures))
        batches = [batch for part in done for batch in deepcopy(part)]
    return Forest(target, settings, batches, n_jobs)


def _check_memory(first: Batch, n_trees: int) -> None:
    """The size of a tree is known only once some have grown."""
    size = sum(array.nbytes for array in (*first.trees, first.sums, first.values))
    advice = "Use fewer trees, or a larger minsize."
    require_memory(size * n_trees / first.trees.n_trees, f"A forest of {n_trees:,} trees", advice)


@dataclass(frozen=True)
class _Job:
    data: Data
    target: Target
    settings: Settings

    def grow(self, tasks: list[slice]) -> list[Batch]:
        # Copied, as arrays may arrive read-only, for which numba would compile everything again.
        data, target = deepcopy((self.data, self.target))
        coded = code_data(data, self.settings.max_bins, 1)
        return list(map(_batch_grower(data, coded, target, self.settings), tasks))


@dataclass(frozen=True)
class Forest:
    target: Target
    settings: Settings
    batches: list[Batch]
    n_jobs: int

    @property
    def seed(self) -> int:
        return self.settings.seed

    def with_target(self, target: Target) -> "Forest":
        """The same trees, with their nodes valued by another target."""
        if target == self.target:
            return self
        batches = [b._replace(values=target.node_values(b.sums)) for b in self.batches]
        return replace(self, target=target, batches=batches)

    def predictor(self, batch: Batch, x: np.ndarray) -> Any:
        return self.target.predictor(batch.values, x)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The mean output of the trees, for each row."""
        target = self.target
        sums = summed_outputs(self.batches, target.predictor, x, target.n_outputs, self.n_jobs)
        return sums / self.settings.n_trees

    def out_of_bag(self, data: Data) -> np.ndarray:
        """The mean output of the trees that left each row out; NaN if none did."""

        def add(batch: Batch, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            sums, n_trees = self.empty_sums(data.n_rows)
            add_outputs(self.predictor(batch, data.x), leaves, sums, n_trees)
            return sums, n_trees

        sums, n_trees = self.empty_sums(data.n_rows)
        for batch_sums, batch_trees in self.map_leaves(add, data, out_of_bag=True):
            sums += batch_sums
            n_trees += batch_trees
        return mean_outputs(sums, n_trees)

    def trees_left_out(self, data: Data) -> np.ndarray:
        """For each row, how many trees did not draw it; NaN for none."""
        counts = np.sum(
            [(self.counts(data, b.span) == 0).sum(axis=0) for b in self.batches], axis=0
        )
        return np.where(counts > 0, counts, np.nan)

    def running_means(self, data: Data, out_of_bag: bool) -> Iterator[np.ndarray]:
        """The mean output of the first tree, of the first two, and so on."""
        sums, n_trees = self.empty_sums(data.n_rows)
        for batch, leaves in self.map_leaves(lambda *found: found, data, out_of_bag):
            for tree in range(len(leaves)):
                add_outputs(self.predictor(batch, data.x), leaves[tree : tree + 1], sums, n_trees)
                yield mean_outputs(sums, n_trees)

    def map_leaves(
        self,
        work: Callable[[Batch, np.ndarray], Result],
        data: Data,
        out_of_bag: bool,
        passes: float = 1,
        label: str = "Out-of-bag values",
    ) -> Iterator[Result]:
        """`work` on each batch and the rows' leaves in it, on threads."""

        def run(batch: Batch) -> Result:
            counts = self.counts(data, batch.span) if out_of_bag else None
            return work(batch, find_leaves(batch.trees, data.x, counts, data.complete))

        return in_order(run, self.batches, self.threads_for(data.n_rows, passes), label)

    def counts(self, data: Data, trees: slice) -> np.ndarray:
        """How often each of those trees draws each row."""
        return data.sampling.sampler(self.settings.rsampling).counts(
            self.settings.seeds.sample[trees]
        )

    def for_each_batch(
        self, work: Callable[["Forest", Batch], None], data: Data, n_trees: int
    ) -> None:
        """`work` on the first `n_trees` trees of the seed. More are grown, and not kept."""
        fitted, longer = (
            self.settings.n_trees,
            replace(self, settings=replace(self.settings, n_trees=n_trees)),
        )
        list(in_order(partial(work, longer), self.batches, self.n_jobs, "Standard errors"))
        if n_trees > fitted:
            coded = code_data(data, self.settings.max_bins, self.n_jobs)
            grow = _batch_grower(data, coded, self.target, longer.settings)
            more = [
                slice(fitted + s.start, fitted + s.stop)
                for s in batch_spans(n_trees - fitted, data.n_rows)
            ]
            list(in_order(lambda span: work(longer, grow(span)), more, self.n_jobs, "More trees"))

    def threads_for(self, n_rows: int, passes: float = 1) -> int:
        """The threads worth using on work as long as that many walks of the rows."""
        work = self.settings.n_trees * n_rows * passes
        return threads_worth(self.n_jobs, WALK_NANOSECONDS * work)

    def empty_sums(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((n_rows, self.target.n_outputs)), np.zeros(n_rows)


def mean_outputs(sums: np.ndarray, n_trees: np.ndarray) -> np.ndarray:
    return sums / np.where(n_trees > 0, n_trees, np.nan)[:, None]


def single_tree(target: Target, trees: Trees, values: np.ndarray, seed: int, n_jobs: int) -> Forest:
    """One tree as a forest, for prediction."""
    settings = Settings(1, 0, 0, 0, None, None, 1.0, None, seed)
    return Forest(target, settings, [Batch(slice(0, 1), trees, values, values)], n_jobs)
