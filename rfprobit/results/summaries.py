"""The summary of a model that predicts its own sample out of sample."""

from operator import call
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..effects.request import Request
from ..engine.threads import in_order
from ..fits.stacked import StackedFit
from ..frame import ModelFrame
from ..inference.crossfit import Importance
from ..report.numbers import fixed, number
from .effects import Effects

if TYPE_CHECKING:
    from ..report.tables import Summary
    from .out_of_sample import OutOfSampleResults


def importance_frame(found: Importance, frame: ModelFrame) -> pd.DataFrame:
    largest = found.mean.max() if found.mean.max() > 0 else np.nan
    columns = {"importance": found.mean, "se": found.se, "relative": found.mean / largest}
    table = pd.DataFrame(columns, index=list(frame.readers), copy=True)
    table.attrs["note"] = found.note
    return table


def fit_summary(results: "OutOfSampleResults", effects: bool, alpha: float) -> "Summary":
    from ..report.tables import Summary, Table, facts_table  # statsmodels is slow to import

    fit = results._fit
    frame, (short, long) = fit.frame, fit.cross_fit_type.held_out_name
    (settings, sizes), (statistics, n_unseen, _) = fit.summary_rows(), fit.accuracy
    accuracy = fit.family.summary_rows(statistics, short)
    top = facts_table(
        results._title,
        {"Dep. Variable": frame.outcome.name, **results.model._summary_rows(), **settings},
        {**frame.summary_rows(), **accuracy, **sizes, "Seed": str(fit.learner.seed)},
    )
    loss = fit.family.loss_name
    note = (
        f"{short}: {long}. Importance is the rise in {short} {loss} when the variable is permuted"
    )
    if effects:
        header, rows, notes = _effect_rows(results, alpha)
        notes = [f"{note}; imp. is relative to the largest.", *notes]
    else:
        header, notes = (
            ["", "importance", "std err", "relative"],
            [f"{note}. {fit.importance().note}"],
        )
        rows = [
            [name, number(mean), number(se), fixed(relative)]
            for name, mean, se, relative in importance_frame(fit.importance(), frame).itertuples()
        ]
    if n_unseen:
        notes.append(f"{short} figures leave out {n_unseen:,} rows that every tree drew.")
    tables = [top, Table(rows, header)]
    if isinstance(fit, StackedFit):
        stack = "stack", fit.learners.weight.sum(), statistics["oob_loss"]
        rows = [[n, fixed(w), fixed(v, 4)] for n, w, v in (*fit.learners.itertuples(), stack)]
        tables.append(Table(rows, ["learner", "weight", f"{loss} ({short})"]))
    return Summary(tables, notes)


def _effect_rows(
    results: "OutOfSampleResults", alpha: float
) -> tuple[list[str], list[list[str]], list[str]]:
    fit = results._fit
    header: list[str] = []
    notes: list[str] = []
    listed: dict[str, list[list[str]]] = {name: [] for name in fit.frame.readers}
    # Much of the effects' work is serial, so the importance is computed beside it. With two
    # threads, the caller's takes the effects, and can show their progress.
    list(in_order(call, [fit.importance, fit.usual_effects], min(fit.learner.n_jobs, 2)))
    if table := fit.usual_effects():
        effects = Effects(table, Request(), results)
        (header, cells), notes = effects.table(alpha), effects.notes
        for name, label, row in zip(effects.details.variable, effects.labels, cells, strict=True):
            listed[name].append([label, *row, ""])
    if unlisted := ", ".join(name for name, own in listed.items() if not own):
        notes.append(f"For the effects of the many levels of {unlisted}, use get_margeff.")
    rows = []
    for name, relative in importance_frame(fit.importance(), fit.frame).relative.items():
        own = listed[name] or [[name, *[""] * len(header), ""]]
        own[0][-1] = fixed(relative, 2)
        rows += own
    return ["", *header, "imp."], rows, notes
