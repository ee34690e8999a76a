"""The saved fields of each learner, with the trials that tuned it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..engine.prediction.interpolate import Lookup
from ..engine.trees import Trees
from ..frame import ModelFrame
from ..learners.additive.smooth import Splines, WarpedKernel
from ..learners.batches import Batch
from ..learners.boosting.boosting import BoostingParams, TreeSum
from ..learners.boosting.stopping import BoostingSearch, Candidate
from ..learners.forest.classification import Classification
from ..learners.forest.forest import Forest, Settings, allowed_columns
from ..learners.forest.pilot import Trial
from ..learners.kernel.kernel import Basis, KernelIndex
from ..learners.kernel.tuning import KernelCandidate
from ..learners.stack.stacking import Blend
from ..limits import MAX_BOOSTED_LEAVES
from .fields import Fields, Record
from .layout import (
    FIGURE,
    FLAG,
    SEED,
    SHARE,
    TEXT,
    Field,
    Layout,
    array,
    finite,
    pairs,
    positive,
    real,
    whole,
)
from .trees import read_trees, write_trees


def _trees(frame: ModelFrame) -> Field:
    def read(fields: Fields, name: str) -> list[Trees]:
        trees = read_trees(fields.part(name), frame.design.columns)
        fields.agrees("nodes", sum(len(batch.nodes) for batch in trees))
        return trees

    return Field(read, lambda trees: write_trees(trees, frame.design.columns))


def _node_values(frame: ModelFrame, target: object) -> Field:
    if isinstance(target, Classification):
        return finite("nodes", len(frame.classes) + 1).where(
            lambda values: np.isin(values[:, -1], np.arange(len(frame.classes))).all(),
            "that vote for a class that does not exist",
        )
    return finite("nodes", len(frame.regressor_names) + 3 if frame.regressor_names else 1)


def _batches(frame: ModelFrame, target: Any = None) -> Field:
    def make(trees: list[Trees], values: np.ndarray, outcome_counts: Any = None) -> list[Batch]:
        sums = np.empty((0, 1)) if outcome_counts is None else outcome_counts
        ends = np.cumsum([len(own.nodes) for own in trees[:-1]], dtype=int)
        batches, n_trees = [], 0
        for own, *by_node in zip(trees, np.split(sums, ends), np.split(values, ends), strict=True):
            batches.append(Batch(slice(n_trees, n_trees := n_trees + own.n_trees), own, *by_node))
        return batches

    counts = finite("nodes", 2).of(lambda batches: np.concatenate([b.sums for b in batches]))
    return Layout(
        make,
        trees=_trees(frame).of(lambda batches: [b.trees for b in batches]),
        values=_node_values(frame, target).of(lambda bs: np.concatenate([b.values for b in bs])),
        **({"outcome_counts": counts} if target and target.keeps_sums else {}),
    ).inline()


class TunedForest(NamedTuple):
    forest: Forest
    trials: Sequence[Trial]


def forest(frame: ModelFrame, target: Any, n_jobs: int) -> Layout[TunedForest]:
    def make(batches: list[Batch], settings: Record, trials: list[Record]) -> TunedForest:
        chosen = Settings(n_trees=batches[-1].span.stop, **settings)
        for trial in trials:
            trial["settings"] = replace(chosen, **trial["settings"])
            trial["target"] = replace(target, **trial["target"])
        return TunedForest(Forest(target, chosen, batches, n_jobs), [Trial(**t) for t in trials])

    def can_grow(settings: Record) -> bool:  # standard errors grow more trees by them
        n_columns = len(frame.design.columns)
        return settings["mtry"] <= min(
            n_columns, allowed_columns(n_columns, settings["rsplitting"])
        )

    tuned = {
        "mtry": whole(1),
        "minsize": whole(1),
        "maxdepth": whole().optional(),
        "maxnode": whole(1).optional(),
    }
    settings: Layout[Any] = Layout(
        dict,
        **tuned,
        minleaf=whole(1),
        rsampling=SHARE,
        rsplitting=SHARE.optional(),
        max_bins=whole(2).optional(),
        seed=SEED,
    )
    trial: Layout[Any] = Layout(
        dict,
        settings=Layout(dict, **tuned).inline(),
        target=Layout(dict, **dict.fromkeys(target.settings, real())).inline(),
        oob_loss=FIGURE,
        validation_loss=FIGURE.optional(),
    )
    return Layout(
        make,
        batches=_batches(frame, target).of("forest.batches"),
        settings=settings.part().where(can_grow, "with too large an mtry").of("forest.settings"),
        trials=trial.each(0),
    )


def honest_tree(frame: ModelFrame, target: Any) -> Layout[Record]:
    settings: Layout[Any] = Layout(
        dict,
        lssize=real(0, 1).optional(),
        vcv=whole(2).optional(),
        bootstraps=whole(2).optional(),
        rule=real(0),
        minsize=whole(1),
        minleaf=whole(1),
        seed=SEED,
    )
    return Layout(
        dict,
        settings=settings.part(),
        trees=_trees(frame).where(lambda t: len(t) == t[0].n_trees == 1, "that are not one"),
        values=_node_values(frame, target),
        first_split_in=array("i8", "nodes"),
        **dict.fromkeys(["alpha", "risk", "test_risk", "test_se"], array("f8", "subtrees")),
        chosen=whole(),
        partition=TEXT.optional(),  # a digest of the test sample's mask
    )


def _tree_sum(frame: ModelFrame) -> Layout[TreeSum]:
    return Layout(TreeSum, constant=real(), batches=_batches(frame))


def booster(frame: ModelFrame) -> Layout[Record]:
    """With the sample, its folds are boosted again from `search`."""

    def search(fixed_rounds: bool, **others: Any) -> BoostingSearch:
        return BoostingSearch(n_trees=1 if fixed_rounds else None, **others)

    def make(fit: TreeSum, search: BoostingSearch, **others: Any) -> Record:
        search = search._replace(n_trees=search.n_trees and fit.n_trees)
        return {"fit": fit, "search": search, **others}

    def are_signs(signs: Sequence[Any]) -> bool:
        return len(signs) in (0, len(frame.columns)) and set(signs) <= {-1, 0, 1}

    params = Layout(
        BoostingParams,
        learning_rate=SHARE,
        maxdepth=whole(1).optional(),
        maxnode=whole(2, MAX_BOOSTED_LEAVES).optional(),
        minsize=whole(1),
        penalty=real(0, 1e12),
        noise=real(0, 100),
        rsampling=SHARE,
        rsplitting=SHARE.optional(),
        signs=Field(Fields.items, lambda signs: list(map(int, signs)))
        .where(are_signs, "that are not one for each column")
        .then(tuple),
    )
    searched = Layout(
        search,
        recipes=params.each().named("grid"),
        auto_depth=FLAG,
        auto_penalty=FLAG.optional(False),
        fixed_rounds=FLAG.of(lambda search: search.n_trees is not None),
        max_bins=whole(2).optional(),
        shift=real(-100, 100),
    )
    trial = Layout(
        Candidate, params=params.inline(), n_trees=whole(1), oob_loss=FIGURE.named("loss")
    )
    return Layout(
        make,
        fit=_tree_sum(frame).inline(),
        recipe=params.part().named("params"),
        search=searched.part(),
        monotone=pairs(variable=TEXT, sign=whole(-1, 1)),
        seed=SEED,
        trials=trial.each(),
        error_curve=array("f8", None, 2),
    )


def _basis(nominal: np.ndarray | None) -> Layout[Basis]:
    """A whole model's columns say which are `nominal`. A part of a stack saves that."""

    def make(rotation: np.ndarray, nominal: Any = nominal, **others: Any) -> Basis:
        basis = Basis(nominal=nominal != 0, **others)
        # Eigenvectors are not the same on every machine, and the coefficients are on these.
        object.__setattr__(basis, "rotation", rotation)
        return basis

    size = "columns" if nominal is None else len(nominal)
    return Layout(
        make,
        landmarks=finite(size, "landmarks").where(np.size, "that are empty"),
        scale=positive(size),
        relevance=positive(size),
        bandwidth=real(float(np.finfo(float).tiny)),
        rotation=finite("landmarks", "directions"),
        **({"nominal": array("?", size)} if nominal is None else {}),
    )


def _kernel_params(*shape: int | str | None) -> Field:
    """With one coefficient for the constant, and one for each direction."""

    def read(fields: Fields, name: str) -> np.ndarray:
        fields.agrees("params", 1 + fields.sizes["directions"])
        return finite(*shape).read(fields, name)

    return Field(read)


def kernel(frame: ModelFrame) -> Layout[Record]:
    trial = Layout(KernelCandidate, bandwidth=real(), penalty=real(), oob_loss=FIGURE)
    return Layout(
        dict,
        basis=_basis(frame.n_levels).inline(),
        penalty=real(0),
        params=_kernel_params("params"),
        information=_kernel_params("params", "params"),
        fold_params=_kernel_params(None, "params").where(lambda v: len(v) > 1, "for one fold"),
        loss=FIGURE,
        seed=SEED,
        partition=TEXT,  # a digest of each row's fold
        trials=trial.each(),
    )


def stack(frame: ModelFrame) -> Layout[Record]:
    def lookup(width: int | None) -> Layout[Lookup]:
        def table(fields: Fields, name: str) -> np.ndarray:  # a last row is for missing values
            return finite(fields.sizes["knots"] + 1, width).read(fields, name)

        return Layout(
            Lookup,
            column=whole(0, len(frame.columns) - 1),
            knots=finite("knots").where(lambda v: len(v) and (np.diff(v) >= 0).all(), "unsorted"),
            table=Field(table),
        )

    def is_product(lookups: Sequence[Lookup]) -> bool:
        return len({one.table.shape[1] for one in lookups}) == 1 and len(lookups) <= 2

    def places(fields: Fields, name: str) -> list[Lookup]:
        fields.agrees("columns", len(found := lookup(1).each().read(fields, name)))
        return found

    factors = lookup(None).each().where(is_product, "that are no valid product").of(list)
    warped = Layout(KernelIndex, basis=_basis(None).inline(), params=_kernel_params("params"))
    kinds: Mapping[str, tuple[type, Layout[Any]]] = {
        "trees": (TreeSum, _tree_sum(frame)),
        "splines": (
            Splines,
            Layout(
                Splines,
                constant=real(),
                terms=Layout(lambda factors: factors, factors=factors).each(0),
            ),
        ),
        "kernel": (
            WarpedKernel,
            Layout(
                WarpedKernel, places=Field(places, lookup(1).each().write), kernel=warped.inline()
            ),
        ),
    }

    def write_part(fit: object) -> Record:
        name = next(name for name, (kind, _) in kinds.items() if isinstance(fit, kind))
        return {"type": name, **kinds[name][1].write(fit)}

    fit = Field(lambda f, _: kinds[f.one_of("type", kinds)][1].read(f), write_part, inline=True)
    part = Layout(
        lambda weight, fit: (weight, fit),
        weight=real().of(itemgetter(0)),
        fit=fit.of(itemgetter(1)),
    )
    return Layout(
        dict,
        blend=Layout(Blend, constant=real(), parts=part.each(0)).inline(),
        learners=Layout(dict, name=TEXT, weight=real(), oob_loss=FIGURE).each(),
        seed=SEED,
    )
