"""A fitted index: a sum of trees, splines, a kernel, or a weighted sum of those."""

from collections.abc import Callable, Sequence

import numpy as np

from ..design import Column
from ..engine.prediction.interpolate import Lookup
from ..learners.additive.smooth import Splines, WarpedKernel
from ..learners.boosting.boosting import TreeSum
from ..learners.folds import IndexFit
from ..learners.kernel.kernel import KernelIndex
from ..learners.stack.stacking import Blend
from .fields import Fields, Record
from .forests import as_batches
from .kernels import read_basis, write_basis
from .trees import read_trees, write_trees


def write_blend(blend: Blend, columns: Sequence[Column]) -> Record:
    parts = [{"weight": weight, **_write_part(fit, columns)} for weight, fit in blend.parts]
    return {"constant": blend.constant, "parts": parts}


def read_blend(fields: Fields, columns: Sequence[Column]) -> Blend:
    parts = [
        (one.real("weight"), _READERS[one.one_of("type", _READERS)](one, columns))
        for one in fields.parts("parts")
    ]
    return Blend(fields.real("constant"), parts)


def write_tree_sum(fit: TreeSum, columns: Sequence[Column]) -> Record:
    return {
        "constant": float(fit.constant),
        "trees": write_trees([batch.trees for batch in fit.batches], columns),
        "values": np.concatenate([batch.values for batch in fit.batches]),
    }


def read_tree_sum(fields: Fields, columns: Sequence[Column]) -> TreeSum:
    trees = read_trees(fields.part("trees"), columns)
    values = fields.finite("values", sum(len(batch.nodes) for batch in trees), 1)
    return TreeSum(fields.real("constant"), as_batches(trees, np.empty((0, 1)), values))


def _write_part(fit: IndexFit, columns: Sequence[Column]) -> Record:
    if isinstance(fit, TreeSum):
        return {"type": "trees", **write_tree_sum(fit, columns)}
    if isinstance(fit, Splines):
        terms = [{"factors": list(map(_write_lookup, term))} for term in fit.terms]
        return {"type": "splines", "constant": float(fit.constant), "terms": terms}
    assert isinstance(fit, WarpedKernel)
    return {
        "type": "kernel",
        "places": list(map(_write_lookup, fit.places)),
        "nominal": fit.kernel.basis.nominal,
        **write_basis(fit.kernel.basis),
        "params": fit.kernel.params,
    }


def _read_splines(fields: Fields, columns: Sequence[Column]) -> Splines:
    terms = []
    for term in fields.parts("terms"):
        lookups = [_read_lookup(one, columns) for one in term.parts("factors")]
        widths = {lookup.table.shape[1] for lookup in lookups}
        term.require(len(widths) == 1 and len(lookups) <= 2, "is no valid product")
        terms.append(lookups)
    return Splines(fields.real("constant"), terms)


def _read_warped_kernel(fields: Fields, columns: Sequence[Column]) -> WarpedKernel:
    places = [_read_lookup(one, columns, width=1) for one in fields.parts("places")]
    basis = read_basis(fields, fields.array("nominal", "?", len(places)) != 0)
    params = fields.finite("params", 1 + basis.rotation.shape[1])
    return WarpedKernel(places, KernelIndex(basis, params))


_READERS: dict[str, Callable[[Fields, Sequence[Column]], IndexFit]] = {
    "trees": read_tree_sum,
    "splines": _read_splines,
    "kernel": _read_warped_kernel,
}


def _write_lookup(lookup: Lookup) -> Record:
    return {"column": int(lookup.column), "knots": lookup.knots, "table": lookup.table}


def _read_lookup(fields: Fields, columns: Sequence[Column], width: int | None = None) -> Lookup:
    knots = fields.finite("knots", None)
    fields.require(len(knots) and (knots[:-1] <= knots[1:]).all(), "has knots out of order")
    table = fields.finite("table", len(knots) + 1, width)
    return Lookup(fields.whole("column", 0, len(columns) - 1), knots, table)
