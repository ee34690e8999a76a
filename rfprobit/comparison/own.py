"""Columns for this package's models."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from ..effects.margins import DEBIASER
from ..effects.request import Request
from ..results.effects import Effects
from ..results.out_of_sample import OutOfSampleResults
from .column import Entry, ModelColumn, Row, spelt


def of_effects(effects: Effects, variables: Iterable[str] | None) -> ModelColumn:
    estimates, request, counts, outcome = {}, effects._request, effects._counts, effects._outcome
    entries = map(Entry, effects.params, effects.bse, effects.pvalues)
    for label, key, entry in zip(effects._labels, effects.params.index, entries, strict=True):
        if variables is None or label.variable in variables:
            within = tuple(map(spelt, key[1:])) if isinstance(key, tuple) else ()
            estimates[replace(Row.of(label), within=within)] = entry
    how = "debiased, with errors from the influence function"
    how += " (release 0.1)" * (effects._debiaser != DEBIASER)
    how = "plug-in, shrunk towards zero" if request.errors else how
    how += ", clustered" * bool(counts.clusters) + ", weighted" * counts.weighted
    how += f", trimmed at {request.trim:g}" if request.trim else ""
    event = spelt(outcome.classes[1]) if outcome.classes and len(outcome.classes) == 2 else None
    return ModelColumn(estimates, outcome.name, {"N": effects.nobs}, how, event)


def of_results(results: OutOfSampleResults, request: Request) -> ModelColumn:
    known = (frame := results.model.frame).readers
    names = known if request.variables is None else _among(request.variables, known)
    names = list(names or known)[: len(names) or 1]  # one at least, for the table's foot
    effects = results.get_margeff(
        request.at,
        request.method,
        {name: request.atexog[name] for name in _among(request.atexog, known)},
        None if request.is_ratio and request.variables is None else names,
        {name: request.contrasts[name] for name in _among(request.contrasts, known)},
        by=request.by,
    )
    column = of_effects(effects, request.variables)
    if frame.classes:
        fit = {"Pseudo R-squared": results.prsquared, "Error rate": results.oob_error}
    else:
        fit = {"R-squared": results.rsquared}
    column = replace(column, statistics=column.statistics | fit | {"Fit": results._held_out[1]})
    if len(frame.classes) != 2 or not frame.has_rows:
        return column
    return replace(column, happened=pd.Series(frame.data.y == 1, frame.sample.index))


def _among(names: Iterable[str], known: Iterable[str]) -> list[str]:
    return [name for name in names if name in known]
