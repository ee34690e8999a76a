"""The estimation sample again, from its schema and the user's data. Nothing is learnt anew."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import InputError
from .arrays import join_arrays
from .expression import Expression
from .rows import choose, matched_as
from .sample import Found, Sample, make_sample
from .schema import GROUPS, Schema, digest
from .table import Table, by_name, has_names
from .values import Values, factorize, is_missing, tidy
from .variable import Variable


def rebuild_sample(schema: Schema, data: Any, subset: Any, weights: Any, groups: Any) -> Sample:
    """`data` is a frame, (endog, exog) or (endog, exog, regressors). The rest are as in fitting."""
    table, counts = _table(schema, data), schema.counts
    if isinstance(data, tuple):
        weights, groups = matched_as(data, weights, groups)
    if counts.weighted and weights is None:
        raise InputError("The model was fitted with weights. Pass them to load() as weights=.")
    used, weights, groups = choose(table, subset, weights, groups)
    chosen = table.take(np.flatnonzero(used))
    cells = {name: reader.read(chosen) for name, reader in schema.design.readers.items()}
    rows = _rows_with_variables(schema, cells, len(chosen))
    if weights is not None:
        rows &= ~is_missing(weights)
    if groups is None and counts.clusters is not None:
        groups = _find_groups(schema, chosen, _computed(schema, cells, rows)[0])
    rows, y = _computed(schema, cells, rows if groups is None else rows & ~is_missing(groups))
    if rows.sum() != counts.rows:
        raise _other_data(f"they give {rows.sum():,} rows, and it had {counts.rows:,}")
    used[used] = rows
    recipe = schema.design, schema.outcome, schema.regressors, schema.constant
    given = Found(cells, rows, y, weights, groups)
    sample = make_sample(*recipe, given, used, table.index, counts.dropped)
    found, expected = Schema.of(sample).digests, schema.digests
    if changed := [name for name in {**expected, **found} if found.get(name) != expected.get(name)]:
        raise _other_data(f"they differ in {', '.join(changed[:6])}")
    return sample


def _other_data(how: str) -> InputError:
    return InputError(
        f"The data are not the estimation sample: {how}. Give the same rows in the same order, "
        "with the subset, weights, groups and functions of the fit."
    )


def _table(schema: Schema, data: Any) -> Table:
    if isinstance(data, tuple) and len(data) in (2, 3):
        joined, outcome, *_ = join_arrays(data[0], data[1], data[2] if len(data) == 3 else None)
        names = [schema.outcome.readers[0].name if n == outcome else n for n in joined.names]
        return Table(names, lambda j: joined[joined.names[j]], joined.index)
    if not has_names(data):
        raise InputError("data must be a frame that holds the outcome, or a pair (endog, exog).")
    return by_name(data)


def _needed(schema: Schema) -> set[Variable | Expression]:
    """The factors without which a row is dropped."""
    designs = [d for d in (schema.design, schema.regressors) if d and not d.keeps_missing]
    parts = [part for design in designs for recipe in design.recipes for part in recipe]
    return {schema.outcome.source, *(part.source for part in parts)}


def _rows_with_variables(schema: Schema, cells: Mapping[str, Values], n_rows: int) -> np.ndarray:
    rows = np.ones(n_rows, bool)
    for source in _needed(schema):
        if isinstance(source, Variable):
            rows &= ~is_missing(cells[source.name])
        elif not source.code.handles_missing:
            rows &= ~np.any([is_missing(cells[name]) for name in source.code.variables], axis=0)
    return rows


def _computed(
    schema: Schema, cells: Mapping[str, Values], rows: np.ndarray
) -> tuple[np.ndarray, Values]:
    """Those of `rows` on which every needed factor has a value, and the outcome on them."""
    selected = {name: values[rows] for name, values in cells.items()}
    outputs = {source: source.evaluate(selected) for source in _needed(schema)}
    complete = ~np.any([is_missing(v) for columns in outputs.values() for v in columns], axis=0)
    kept = rows.copy()
    kept[rows] = complete
    return kept, outputs[schema.outcome.source][0][complete]


def _find_groups(schema: Schema, table: Table, rows: np.ndarray) -> Values:
    """The column that gave the clusters, whether by its name or as an array."""
    for name in table.names:
        with suppress(InputError):  # a column that the model never read may hold anything
            labels = tidy(table[name], name)
            codes = factorize(labels[rows & ~is_missing(labels)])[0]
            if digest(codes) == schema.digests.get(GROUPS):
                return labels
    raise _other_data("no column holds its clusters; if they are elsewhere, pass them as groups=")
