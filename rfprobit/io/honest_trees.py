"""One tree as it was grown, with its pruning sequence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..design import Column
from ..design.outline import digest
from ..learners.cart import cart
from ..learners.cart.selection import Assessment
from ..learners.data import Data
from ..learners.forest.target import Target
from .fields import Fields, Record
from .targets import read_node_values
from .trees import read_trees, write_trees

_SETTINGS = ("lssize", "vcv", "bootstraps", "rule", "minsize", "minleaf", "seed")


@dataclass(frozen=True)
class _SavedTree(cart.GrownTree):
    """Its sequence is given, as working it out needs the rows."""

    saved_sequence: cart.Sequence
    partition: str | None  # a digest of the test sample's mask

    @property
    def sequence(self) -> cart.Sequence:
        return self.saved_sequence


def write_honest_tree(
    assessment: Assessment, step: int, settings: dict[str, Any], columns: Sequence[Column]
) -> Record:
    tree, test = assessment.tree, assessment.test
    return {
        "settings": {name: settings[name] for name in _SETTINGS},
        "trees": write_trees([tree.trees], columns),
        "values": tree.values,
        "first_split_in": tree.sequence.opens.astype(np.int64),
        "alpha": tree.sequence.alpha,
        "risk": tree.sequence.risk,
        "test_risk": assessment.test_risk,
        "test_se": assessment.test_se,
        "chosen": step,
        "partition": getattr(tree, "partition", None) if test is None else digest(test),
    }


def read_honest_tree(
    fields: Fields, target: Target, columns: Sequence[Column], data: Data, has_rows: bool
) -> tuple[Assessment, int, dict[str, Any]]:
    trees, *others = read_trees(fields.part("trees"), columns)
    fields.require(trees.n_trees == 1 and not others, "must hold one tree")
    settings, n_learning = _read_settings(fields.part("settings")), int(trees.draws[0])
    n_test, partition = data.n_rows - n_learning, fields.optional_text("partition")
    is_split = settings["lssize"] is not None
    fields.require(n_test > 0 if is_split else n_test == 0, "was grown on another number of rows")

    n_steps = len(alpha := fields.array("alpha", "f8", None))
    step = fields.whole("chosen", 0, n_steps - 1)
    risk, *tested = (fields.array(name, "f8", n_steps) for name in ("risk", "test_risk", "test_se"))
    opens = fields.array("first_split_in", "i8", len(trees.nodes))
    in_range = (opens > 0) & (opens <= n_steps) & (~trees.is_leaf | (opens == n_steps))
    fields.require(in_range.all(), "splits a node in a subtree that does not exist")
    n_leaves = 1 + np.bincount(opens, minlength=n_steps)[:n_steps].cumsum()

    test, learning = None, np.arange(data.n_rows if has_rows else 0)
    if is_split and has_rows:
        test = data.sampling.shuffled(settings["seed"]) >= int(
            settings["lssize"] * data.n_units + 0.5
        )
        learning = np.flatnonzero(~test)
        same = digest(test) == partition and len(learning) == n_learning
        fields.require(same, "has a test sample that its seed does not give again")
    values = read_node_values(fields, target, len(trees.nodes))
    sequence = cart.Sequence(n_leaves, alpha, risk, opens)
    tree = _SavedTree(target, trees, values, data, learning, sequence, partition)
    fields.require((opens >= opens[tree.parent]).all(), "splits a node before its parent")
    if has_rows:
        reached = np.bincount(tree.leaves, minlength=len(values))[trees.is_leaf]
        fields.require(reached.all(), "has a leaf that no row of the sample reaches")
    return Assessment(tree, tested[0], tested[1], test), step, settings


def _read_settings(fields: Fields) -> dict[str, Any]:
    return {
        "lssize": fields.real("lssize", 0, 1) if "lssize" in fields else None,
        "vcv": fields.optional_whole("vcv", 2),
        "bootstraps": fields.optional_whole("bootstraps", 2),
        "rule": fields.real("rule", 0),
        "minsize": fields.whole("minsize", 1),
        "minleaf": fields.whole("minleaf", 1),
        "seed": fields.whole("seed", 0, np.inf),
    }
