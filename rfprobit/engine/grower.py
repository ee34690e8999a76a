"""The memory that growing trees needs, and the call that grows them in it."""

import numpy as np

from .coding import Coded
from .criterion import Criterion, Layout, Workspace
from .grow import grow_trees
from .histogram import COPIES
from .intrinsics import LANES
from .slots import PADDING
from .split import UNLIMITED, Rules
from .threads import interruptibly
from .trees import NODE, Trees

_LONG_TREE = 1_000_000  # rows times drawn columns times sums


class Grower:
    """Grows batches of trees, for one thread at a time: it keeps its scratch space."""

    def __init__(self, coded: Coded, criterion: Criterion, rules: Rules) -> None:
        self._given, self._layout = (coded, criterion, rules), criterion.layout()
        self._work = _workspace(coded, rules, coded.x.shape[1], self._layout)
        self._make_room(0)

    def _make_room(self, n_trees: int) -> None:
        coded, _, rules = self._given
        self._room = _room(coded, rules, n_trees, coded.x.shape[1])
        shape = len(self._room.nodes), self._layout.n_sums
        self._sums: np.ndarray = np.empty(shape, self._layout.sums_type)

    def __call__(self, counts: np.ndarray, seeds: np.ndarray) -> tuple[Trees, np.ndarray]:
        """A tree for each seed, on the samples in the rows of `counts`; and the nodes' sums."""
        if self._room.n_trees < (n_trees := len(seeds)):
            self._make_room(n_trees)
        given = *self._given, counts, seeds, self._work, self._room, self._sums
        is_long = counts.shape[1] * self._given[2].mtry * self._layout.n_sums > _LONG_TREE
        n_words = interruptibly(grow_trees, *given) if is_long else grow_trees(*given)
        n_nodes = self._room.roots[n_trees]
        used = (n_trees + 1, n_nodes, n_words, n_nodes, n_nodes)
        trees = Trees(*(array[:size].copy() for array, size in zip(self._room, used, strict=True)))
        return trees, self._sums[:n_nodes].copy()


def queue_length(rules: Rules, n_rows: int) -> int:
    """The most places that a tree's waiting nodes need."""
    return 64 if rules.maxnode == UNLIMITED else 2 * min(n_rows, rules.maxnode)


def _room(coded: Coded, rules: Rules, n_trees: int, n_rows: int) -> Trees:
    """Room for the largest possible trees. Memory is taken only as it is written to."""
    n_nodes = n_trees * 2 * min(n_rows, rules.maxnode, 2 ** min(rules.maxdepth, 32))
    level_words = (int(coded.n_codes[coded.nominal].max(initial=0)) + 63) // 64
    return Trees(
        roots=np.zeros(n_trees + 1, np.int64),
        nodes=np.empty(n_nodes, NODE),
        level_sets=np.empty(n_nodes // 2 * level_words, np.uint64),
        draws=np.empty(n_nodes, np.uint32),
        gain=np.empty(n_nodes, np.float32),
    )


def _workspace(coded: Coded, rules: Rules, n_rows: int, layout: Layout) -> Workspace:
    stat_type = layout.stat_type
    n_codes = int(coded.n_codes.max(initial=1))
    n_slots = max(n_codes, 2 * LANES) + 4
    n_words = n_codes // 64 + 1
    return Workspace(
        rows=np.empty((2, n_rows + 1), np.uint32),
        keys=np.empty((2, n_rows + PADDING), np.uint32),
        slots=np.empty((2, n_rows + PADDING), np.uint32),
        stats=np.empty(n_rows, stat_type),
        total=np.empty(1, stat_type),
        histogram=np.zeros(max(n_slots, min(COPIES * n_slots, n_rows)), stat_type),
        tally=np.zeros(n_slots, np.uint32),
        running=np.empty(n_slots + LANES, stat_type),
        singles=np.empty((2, n_slots + LANES), np.float32),
        entropies=np.zeros(n_slots + LANES, np.int32),
        hull=np.empty(2 * n_slots, np.uint32),
        scores=np.empty(n_slots),
        order=np.empty(max(n_rows, n_slots), np.uint32),
        words=np.zeros(n_words, np.uint64),
        in_use=np.zeros(n_words + 2 * LANES, np.int8),
        ones_before=np.empty(n_words, np.uint32),
        level_sums=np.zeros((n_slots if coded.nominal.any() else 0, 2)),
        columns=np.empty(len(coded.n_codes), np.uint16),
        swaps=np.empty(len(coded.n_codes), np.uint16),
        pending=np.empty((queue_length(rules, n_rows), 5), np.int64),
        scratch=layout.scratch,
    )
