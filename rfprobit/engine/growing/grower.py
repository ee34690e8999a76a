"""Growing trees from Python: room for them, and the call of the kernel."""

from functools import partial

import numpy as np

from ...progress import stop_if_given_up
from .. import lanes
from ..coding import Coded
from ..threads import interruptibly
from ..trees import NODE, Trees
from .criterion import Criterion
from .grow import grow_trees
from .rules import UNLIMITED, Rules
from .workspace import workspace

_MOST_CARRIED = 2**22  # words, of which each thread has two copies
_CELLS_BETWEEN_PAUSES = 20_000_000  # rows times drawn columns times sums: some tens of milliseconds


class Grower:
    """Grows batches of trees, for one thread at a time: it keeps its scratch space."""

    def __init__(self, coded: Coded, criterion: Criterion, rules: Rules) -> None:
        self._given, self._layout = (coded, criterion, rules), (layout := criterion.layout())
        n_carried = len(coded.words) * (layout.reads_columns and _is_worth_carrying(coded, rules))
        n_pending = queue_length(rules, coded.n_rows)
        self._work = workspace(coded, layout.stat_type, n_carried, n_pending, layout.scratch)
        self._make_room(0)

    def _make_room(self, n_trees: int) -> None:
        coded, _, rules = self._given
        self._room = _room(coded, rules, n_trees)
        shape = len(self._room.nodes), self._layout.n_sums
        self._sums: np.ndarray = np.empty(shape, self._layout.sums_type)

    def __call__(self, counts: np.ndarray, seeds: np.ndarray) -> tuple[Trees, np.ndarray]:
        """A tree for each seed, on the samples in the rows of `counts`; and the nodes' sums."""
        if self._room.n_trees < (n_trees := len(seeds)):
            self._make_room(n_trees)
        cells_a_row = self._given[2].mtry * self._layout.n_sums
        given = *self._given, counts, seeds, self._work, self._room, self._sums
        grow = partial(grow_trees, *given, _CELLS_BETWEEN_PAUSES // max(cells_a_row, 1))
        if counts.shape[1] * cells_a_row > _CELLS_BETWEEN_PAUSES:  # too long even for one node
            grow = partial(interruptibly, grow)
        self._work.progress[0] = 0
        while not grow():
            stop_if_given_up()
        n_words = self._work.progress["n_words"][0]
        n_nodes = self._room.roots[n_trees]
        used = (n_trees + 1, n_nodes, n_words, n_nodes, n_nodes)
        trees = Trees(*(array[:size].copy() for array, size in zip(self._room, used, strict=True)))
        return trees, self._sums[:n_nodes].copy()


def _is_worth_carrying(coded: Coded, rules: Rules) -> bool:
    """Whether moving all codes with the rows costs less than looking up those that are drawn."""
    is_narrow = len(coded.words) <= min(4 * rules.mtry, 8)
    return is_narrow and coded.words.size <= _MOST_CARRIED and lanes.packs_quickly()


def queue_length(rules: Rules, n_rows: int) -> int:
    """The most places that a tree's waiting nodes need."""
    return 64 if rules.maxnode == UNLIMITED else 2 * min(n_rows, rules.maxnode)


def _room(coded: Coded, rules: Rules, n_trees: int) -> Trees:
    """Room for the largest possible trees. Memory is taken only as it is written to."""
    n_nodes = n_trees * 2 * min(coded.n_rows, rules.maxnode, 2 ** min(rules.maxdepth, 32))
    level_words = (int(coded.n_codes[coded.nominal].max(initial=0)) + 63) // 64
    return Trees(
        roots=np.zeros(n_trees + 1, np.int64),
        nodes=np.empty(n_nodes, NODE),
        level_sets=np.empty(n_nodes // 2 * level_words, np.uint64),
        draws=np.empty(n_nodes, np.uint32),
        gain=np.empty(n_nodes, np.float32),
    )
