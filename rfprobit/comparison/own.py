"""Columns for this package's models."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from ..results.effects import Effects
from .column import SLOPE, Estimate, ModelColumn, Request, Row, spelt


def of_effects(effects: Effects, variables: list[str] | None) -> ModelColumn:
    estimates, facts = {}, effects.facts
    numbers = zip(effects.params, effects.bse, effects.pvalues, strict=True)
    for row, estimate in zip(effects.details.itertuples(), numbers, strict=True):
        label, *within = row.Index if isinstance(row.Index, tuple) else [row.Index]
        change = " to ".join(map(spelt, row.change.split(" to "))) if pd.isna(row.step) else SLOPE
        if variables is None or row.variable in variables:
            key = Row(label, row.variable, change, tuple(map(spelt, within)))
            estimates[key] = Estimate(*estimate)
    how = (
        "debiased, with errors from the influence function"
        if facts["Estimator"] == "debiased"
        else "plug-in, shrunk towards zero"
    )
    how += ", clustered" * ("No. Clusters" in facts) + ", weighted" * ("Weights" in facts)
    how += f", trimmed at {facts['Trim']}" if "Trim" in facts else ""
    event = spelt(facts["Event"]) if "Event" in facts else None
    return ModelColumn(estimates, facts["Dep. Variable"], {"N": effects.nobs}, how, event)


def of_results(results: Any, request: Request) -> ModelColumn:
    known = results.model.arrays.readers
    names = known if request.variables is None else _among(request.variables, known)
    effects = results.get_margeff(
        request.at,
        request.method,
        {name: request.atexog[name] for name in _among(request.atexog, known)},
        list(names or known)[: len(names) or 1],  # one at least, for the facts
        {name: request.contrasts[name] for name in _among(request.contrasts, known)},
        by=request.by,
    )
    column, classes = (
        of_effects(effects, request.variables),
        results.model.arrays.sample.outcome.classes,
    )
    if classes is None:
        fit = {"R-squared": results.rsquared}
    else:
        fit = {"Pseudo R-squared": results.prsquared, "Error rate": results.oob_error}
    column = replace(column, statistics=column.statistics | fit | {"Fit": results._held_out[1]})
    if len(classes or ()) != 2:
        return column
    arrays = results.model.arrays
    happened = pd.Series(results.model.endog == 1, arrays.sample.index) if arrays.has_rows else None
    return replace(column, event=spelt(classes[1]), happened=happened)


def _among(names: Iterable[str], known: Iterable[str]) -> list[str]:
    return [name for name in names if name in known]
