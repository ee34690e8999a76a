"""The saved figures: what was computed on the sample, so that a summary can do without it."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..effects.estimand import Label
from ..effects.estimate import Estimate
from ..effects.margins import DEBIASER, FIRST_DEBIASER, EffectTable
from ..engine.trees import ANY_VALUE
from ..families import Family
from ..frame import ModelFrame
from ..inference.crossfit import Importance
from ..inference.leaf_ols import LeafFit
from ..report.cuts import Cuts
from .fields import Fields, Record, damaged
from .layout import FIGURE, TEXT, Field, Layout, array, finite, one_of, texts, whole
from .values import read_values, write_values

NodeFits = dict[tuple[int, str], LeafFit]  # by the node's number, and the sample


class Accuracy(NamedTuple):
    """Of the held-out predictions of the sample."""

    statistics: dict[str, float]
    never_held_out: int  # rows
    pred_table: np.ndarray | None = None  # for classes


class Figures(NamedTuple):
    """A term that is undefined on changed rows leaves no importance or no effects."""

    accuracy: Accuracy
    importance: Importance | None
    effects: EffectTable | None


def out_of_sample(frame: ModelFrame, family: Family) -> Layout[Figures]:
    size, n_classes = len(frame.readers), len(frame.classes)
    accuracy = Layout(
        Accuracy,
        statistics=Layout(dict, **dict.fromkeys(family.statistic_names, FIGURE)).inline(),
        never_held_out=whole(),
        **({"pred_table": array("f8", n_classes, n_classes)} if n_classes else {}),
    )
    importance = Layout(Importance, mean=array("f8", size), se=array("f8", size), note=TEXT)
    return Layout(
        Figures,
        accuracy=accuracy.inline(),
        importance=importance.part().optional(),
        effects=_effects(frame).part().optional(),
    )


def _effects(frame: ModelFrame) -> Layout[EffectTable]:
    def estimate(values: np.ndarray, df: np.ndarray | None, **others: Any) -> Estimate:
        usual = np.full(len(values), (frame.source.counts.clusters or np.inf) - 1)
        return Estimate(values, df=usual if df is None else df, **others)

    def table(estimate: Estimate, labels: Sequence[Label], debiaser: str) -> EffectTable:
        if len((found := EffectTable(estimate, labels, debiaser=debiaser)).row_index(frame)) != len(
            estimate.values
        ):
            raise damaged("its effects do not match their rows")
        return found

    label = Layout(
        Label,
        label=TEXT.named("name"),
        variable=one_of(frame.readers),
        change=TEXT,
        step=FIGURE,
        remark=TEXT.optional(""),
        ends=Field(Fields.items, write_values)
        .where(lambda ends: len(ends) in (0, 2), "that are no pair")
        .then(read_values)
        .optional(()),
    )
    numbers = Layout(
        estimate,
        values=array("f8", "effects"),
        covariance=array("f8", "effects", "effects"),
        df=array("f8", "effects").where(lambda df: not (df < 0).any(), "below zero").optional(),
        overlap=array("f8", "effects"),
        problems=texts("effects"),
        nobs=array("i8", "effects").named("n_rows"),
    )
    debiaser = one_of((DEBIASER, FIRST_DEBIASER)).optional(FIRST_DEBIASER)
    return Layout(
        table, rows=label.each().named("labels"), estimate=numbers.inline(), debiaser=debiaser
    )


def honest_tree(frame: ModelFrame, n_nodes: int, has_test: bool) -> Layout[Record]:
    is_date = [column.kind == "date" for column in frame.columns]
    cuts = Layout(
        Cuts,
        rounded_thresholds=finite(n_nodes)
        .where(lambda cuts: (cuts < ANY_VALUE).all(), "out of range")
        .named("rounded"),
        has_times=array("?", len(is_date)).then(lambda has_times: has_times & is_date),
    )
    common = {"cuts": cuts.inline(), "n_test": array("i8", n_nodes)}
    if frame.classes:
        return Layout(dict, **common)
    names = ["mean", "rmse"] + ["rmse_test"] * has_test + ["r2"] * bool(frame.regressor_names)
    variance = FIGURE.where(bool, "of zero")
    return Layout(
        dict,
        **common,
        variance=variance,
        test_variance=variance,
        nodes=Layout(dict, **dict.fromkeys(names, array("f8", n_nodes))).part(),
        regressions=_node_fits(len(frame.regressor_names) + frame.source.constant).part(),
    )


def _node_fits(n_terms: int) -> Layout[NodeFits]:
    def make(nodes: np.ndarray, samples: list[str], **columns: Any) -> NodeFits:
        fits = map(LeafFit, *itemgetter(*LeafFit._fields)(columns))
        return dict(zip(zip(nodes.tolist(), samples, strict=True), fits, strict=True))

    def column(name: str, dtype: str, *shape: int) -> Field:
        field = array(dtype, "fits", *shape).named(name)
        field = field.then(np.ndarray.tolist) if dtype == "i8" else field
        return field.of(lambda fits: [getattr(fit, name) for fit in fits.values()])

    return Layout(
        make,
        nodes=array("i8", "fits").of(lambda fits: [node for node, _ in fits]),
        samples=texts("fits").of(lambda fits: [sample for _, sample in fits]),
        params=column("params", "f8", n_terms),
        covariance=column("cov", "f8", n_terms, n_terms),
        df=column("df", "i8"),
        nobs=column("nobs", "i8"),
        scale=column("scale", "f8"),
    )
