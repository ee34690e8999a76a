"""The estimation sample again, from its outline and the user's data. Nothing is learnt anew."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .arrays import join_arrays
from .build import _own_cells
from .design import Design
from .expression import Expression
from .outline import GROUPS, Outline, digest
from .rows import aligned, mean_one, read_weights, select
from .sample import Sample
from .table import Table, by_name, has_names
from .values import Values, factorize, is_missing, tidy
from .variable import Variable


def rebuild_sample(outline: Outline, data: Any, subset: Any, weights: Any, groups: Any) -> Sample:
    """`data` is a frame, (endog, exog) or (endog, exog, regressors). The rest are as in fitting."""
    table, counts = _table(outline, data), outline.counts
    if isinstance(data, tuple) and not any(isinstance(a, pd.Series | pd.DataFrame) for a in data):
        # Plain arrays have no index to align on.
        weights, groups = (a.array if isinstance(a, pd.Series) else a for a in (weights, groups))
    if counts.weighted and weights is None:
        raise InputError("The model was fitted with weights. Pass them to load() as weights=.")
    used = np.ones(len(table), bool) if subset is None else select(subset, table)
    if weights is not None:
        weights = read_weights(aligned(weights, table, "weights")[used])
        used[used] = weights > 0
        weights = weights[weights > 0]
    chosen = table.take(np.flatnonzero(used))
    cells = {name: reader.read(chosen) for name, reader in outline.design.readers.items()}
    rows = _rows_with_variables(outline, cells, len(chosen))
    if groups is not None:
        groups = tidy(aligned(groups, table, "groups")[used], "groups")
    elif counts.clusters is not None:
        groups = _find_groups(outline, chosen, _computed(outline, cells, rows)[0])
    rows, y = _computed(outline, cells, rows if groups is None else rows & ~is_missing(groups))
    if rows.sum() != counts.rows:
        raise _other_data(f"they give {rows.sum():,} rows, and it had {counts.rows:,}")
    used[used] = rows

    def matrix(design: Design) -> np.ndarray:
        return design.assemble(cells, range(len(design.columns)), counts.rows, rows)

    sample = Sample(
        design=outline.design,
        outcome=outline.outcome,
        x=matrix(outline.design),
        y=outline.outcome.encode(y),
        index=table.index if used.all() else table.index[used],
        used=used,
        input_index=table.index,
        n_missing=counts.dropped,
        weights=None if weights is None else mean_one(weights[rows]),
        groups=None if groups is None else factorize(groups[rows])[0],
        regressors=outline.regressors,
        z=None if outline.regressors is None else matrix(outline.regressors),
        constant=outline.constant,
        cells=_own_cells(cells, rows, outline.design, outline.regressors),
    )
    found, expected = Outline.of(sample).digests, outline.digests
    if changed := [name for name in {**expected, **found} if found.get(name) != expected.get(name)]:
        raise _other_data(f"they differ in {', '.join(changed[:6])}")
    return sample


def _other_data(how: str) -> InputError:
    return InputError(
        f"The data are not the estimation sample: {how}. Give the same rows in the same order, "
        "with the subset, weights, groups and functions of the fit."
    )


def _table(outline: Outline, data: Any) -> Table:
    if isinstance(data, tuple) and len(data) in (2, 3):
        joined, outcome, *_ = join_arrays(data[0], data[1], data[2] if len(data) == 3 else None)
        names = [outline.outcome.readers[0].name if n == outcome else n for n in joined.names]
        return Table(names, lambda j: joined[joined.names[j]], joined.index)
    if not has_names(data):
        raise InputError("data must be a frame that holds the outcome, or a pair (endog, exog).")
    return by_name(data)


def _needed(outline: Outline) -> set[Variable | Expression]:
    """The factors without which a row is dropped."""
    designs = [d for d in (outline.design, outline.regressors) if d and not d.keeps_missing]
    parts = [part for design in designs for recipe in design.recipes for part in recipe]
    return {outline.outcome.source, *(part.source for part in parts)}


def _rows_with_variables(outline: Outline, cells: Mapping[str, Values], n_rows: int) -> np.ndarray:
    rows = np.ones(n_rows, bool)
    for source in _needed(outline):
        if isinstance(source, Variable):
            rows &= ~is_missing(cells[source.name])
        elif not source.code.handles_missing:
            rows &= ~np.any([is_missing(cells[name]) for name in source.code.variables], axis=0)
    return rows


def _computed(
    outline: Outline, cells: Mapping[str, Values], rows: np.ndarray
) -> tuple[np.ndarray, Values]:
    """Those of `rows` on which every needed factor has a value, and the outcome on them."""
    selected = {name: values[rows] for name, values in cells.items()}
    outputs = {source: source.evaluate(selected) for source in _needed(outline)}
    complete = ~np.any([is_missing(v) for columns in outputs.values() for v in columns], axis=0)
    kept = rows.copy()
    kept[rows] = complete
    return kept, outputs[outline.outcome.source][0][complete]


def _find_groups(outline: Outline, table: Table, rows: np.ndarray) -> Values:
    """The column that gave the clusters, whether by its name or as an array."""
    for name in table.names:
        with suppress(InputError):  # a column that the model never read may hold anything
            labels = tidy(table[name], name)
            codes = factorize(labels[rows & ~is_missing(labels)])[0]
            if digest(codes) == outline.digests.get(GROUPS):
                return labels
    raise _other_data("no column holds its clusters; if they are elsewhere, pass them as groups=")
