"""Random numbers, and the counts that make each tree's sample."""

from typing import NamedTuple

import numpy as np

from .compiling.intrinsics import signed, unsigned
from .compiling.jit import inlined, kernel

_GOLDEN = unsigned(0x9E3779B97F4A7C15)


@inlined
def random_word(seed: np.uint64, position: int) -> np.uint64:
    """The word at `position` of the splitmix64 stream `seed`. There is no state to carry."""
    word = seed + _GOLDEN * unsigned(position + 1)
    word = (word ^ (word >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return word ^ (word >> unsigned(31))


@inlined
def random_share(seed: np.uint64, position: int) -> float:
    """Uniform on [0, 1)."""
    return signed(random_word(seed, position) >> unsigned(12)) * 2.0**-52


@inlined
def random_below(seed: np.uint64, position: int, bound: int) -> int:
    return int(random_share(seed, position) * bound)


class TreeSeeds(NamedTuple):
    """Independent streams for each tree. Tree b's do not depend on the number of trees."""

    sample: np.ndarray
    growth: np.ndarray
    permutation: np.ndarray


def tree_seeds(seed: int | list[int], n_trees: int) -> TreeSeeds:
    words = np.random.SeedSequence(seed).generate_state(3 * n_trees, np.uint64)
    return TreeSeeds(*words.reshape(n_trees, 3).T.copy())


class Sampler(NamedTuple):
    """Draws whole units: the rows, or the clusters where `groups` gives each row's."""

    n_units: int
    share: float = 1.0  # 1 is the bootstrap; less is that share, without replacement
    groups: np.ndarray | None = None

    @property
    def n_draws(self) -> int:
        return max(1, round(self.share * self.n_units))

    def unit_counts(self, seeds: np.ndarray) -> np.ndarray:
        """How often each tree (a row of the result) draws each unit."""
        counts = np.zeros((len(seeds), self.n_units), np.uint8)
        _draw(seeds, self.n_draws, self.share == 1, counts)
        return counts

    def counts(self, seeds: np.ndarray) -> np.ndarray:
        """How often each tree draws each row."""
        counts = self.unit_counts(seeds)
        return counts if self.groups is None else counts.take(self.groups, axis=1)


@kernel
def _draw(seeds: np.ndarray, n_draws: int, replace: bool, counts: np.ndarray) -> None:
    n_units = counts.shape[1]
    for tree in range(len(seeds)):
        if replace:
            for draw in range(n_draws):
                counts[tree, unsigned(random_below(seeds[tree], draw, n_units))] += 1
        else:
            wanted = n_draws
            for unit in range(n_units):
                taken = random_below(seeds[tree], unit, n_units - unit) < wanted
                counts[tree, unit] = taken
                wanted -= taken
