"""The fit statistics and the summary of any model that predicts its own sample out of sample."""

from abc import abstractmethod
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.threads import in_order
from ..inference.importance import Importance
from ..learners.data import mean_over_predicted
from ..report.numbers import fixed, number
from .effects import Effects
from .plots import FitPlots
from .with_effects import ResultsWithEffects

if TYPE_CHECKING:
    from ..report.tables import Summary

_LISTED_LEVELS = 30


class OutOfSampleResults(FitPlots, ResultsWithEffects):
    _title: str
    _held_out = "OOB", "out of bag"

    @property
    def oob_loss(self) -> float:
        """The mean out-of-sample loss, by which tuning chooses."""
        return mean_over_predicted(self._reading.target.losses, self._fitted, self._data)

    @property
    def oob_error(self) -> float:
        """The out-of-sample share of wrong classes, or root mean squared error."""
        return self._reading.error(self._fitted, self._data)

    @names_its_arguments
    def summary(self, effects: bool = True, alpha: float = 0.05) -> "Summary":
        """The settings and the out-of-sample fit, over each variable's effects and importance."""
        from ..report import tables  # statsmodels is slow to import, and only this needs it

        facts, fit = self._facts()
        top = tables.facts_table(
            self._title,
            {"Dep. Variable": self._sample.outcome.name, **facts},
            {**self._sample_facts(), **fit, "Seed": str(self.seed)},
        )
        short, long = self._held_out
        notes = [
            f"{short}: {long}. Importance is the rise in {short} {self._reading.loss_name} "
            "when the variable is permuted"
        ]
        if arguments.flag("effects", effects):
            header, rows, more = self._effect_rows(alpha)
            notes = [f"{notes[0]}; imp. is relative to the largest.", *more]
        else:
            header = ["", "importance", "std err", "relative"]
            rows = [
                [name, number(mean), number(se), fixed(relative)]
                for name, mean, se, relative in self._importance.itertuples()
            ]
            notes = [f"{notes[0]}. {self._importance.attrs['note']}"]
        if n_unseen := int(np.isnan(self._fitted[:, 0]).sum()):
            notes.append(f"{short} figures leave out {n_unseen:,} rows that every tree drew.")
        return tables.Summary([top, tables.Table(rows, header)], notes)

    @cached_property
    def _summary_effects(self) -> Effects | None:
        """Those of every variable that has few enough levels to list."""
        columns = self._arrays.columns
        names = [
            name
            for name, readers in self._arrays.readers.items()
            if all(len(columns[j].levels or ()) <= _LISTED_LEVELS for j in readers)
        ]
        return self.get_margeff(variables=names) if names else None

    def _effect_rows(self, alpha: float) -> tuple[list[str], list[list[str]], list[str]]:
        header: list[str] = []
        notes: list[str] = []
        listed: dict[str, list[list[str]]] = {name: [] for name in self._arrays.readers}
        # Much of the effects' work is serial, so the importance is computed beside it.
        both = "_importance", "_summary_effects"
        _, effects = in_order(partial(getattr, self), both, self._learner.n_jobs)
        if effects:
            (header, cells), notes = effects.table(alpha), effects.notes
            for name, label, row in zip(
                effects.details.variable, effects.labels, cells, strict=True
            ):
                listed[name].append([label, *row, ""])
        if unlisted := [name for name, own in listed.items() if not own]:
            notes.append(
                f"For the effects of the many levels of {', '.join(unlisted)}, use get_margeff."
            )
        rows = []
        for name, own in listed.items():
            own = own or [[name, *[""] * len(header), ""]]
            own[0][-1] = fixed(self._importance.relative[name], 2)
            rows += own
        return ["", *header, "imp."], rows, notes

    def _importance_frame(self, found: Importance, covers: str) -> pd.DataFrame:
        largest = found.mean.max() if found.mean.max() > 0 else np.nan
        columns = {"importance": found.mean, "se": found.se, "relative": found.mean / largest}
        frame = pd.DataFrame(columns, index=list(self._arrays.readers))
        frame.attrs["note"] = (
            f"Its standard error covers {covers}, but not refitting on a new sample."
        )
        return frame

    @property
    @abstractmethod
    def _importance(self) -> pd.DataFrame:
        """By permutation, under the model's own loss."""

    @abstractmethod
    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        """The summary's rows on the model, and on its fit."""
