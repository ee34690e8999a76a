"""The fit statistics and the summary of any model that predicts its own sample out of sample."""

from abc import abstractmethod
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.threads import in_order
from ..errors import InputError
from ..inference.importance import Importance
from ..io.estimates import read_effects, write_effects
from ..io.fields import Fields, Record
from ..learners.data import mean_over_predicted
from ..progress import long_call
from ..report.numbers import fixed, number
from .plots import FitPlots
from .with_effects import ResultsWithEffects

if TYPE_CHECKING:
    from ..report.tables import Summary


class OutOfSampleResults(FitPlots, ResultsWithEffects):
    _title: str
    _held_out = "OOB", "out of bag"
    _saved_statistics: tuple[str, ...] = ("oob_loss", "oob_error")  # each a cached property

    @cached_property
    def oob_loss(self) -> float:
        """The mean out-of-sample loss, by which tuning chooses."""
        return mean_over_predicted(self._reading.family.losses, self._fitted, self._data)

    @cached_property
    def oob_error(self) -> float:
        """The out-of-sample share of wrong classes, or root mean squared error."""
        return self._reading.error(self._fitted, self._data)

    @names_its_arguments
    @long_call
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
        if n_unseen := self._n_unseen:
            notes.append(f"{short} figures leave out {n_unseen:,} rows that every tree drew.")
        return tables.Summary([top, tables.Table(rows, header)], notes)

    @cached_property
    def _n_unseen(self) -> int:
        return int(np.isnan(self._fitted[:, 0]).sum())

    def _write_figures(self) -> Record:
        figures = {name: float(getattr(self, name)) for name in self._saved_statistics}
        record: Record = figures | {"never_held_out": self._n_unseen}
        # A term may be undefined on changed rows. That stops a summary, but must not stop saving.
        with suppress(InputError):
            frame = self._importance
            record["importance"] = {
                "mean": frame.importance.to_numpy(float, copy=True),
                "se": frame.se.to_numpy(float, copy=True),
                "note": frame.attrs["note"],
            }
        with suppress(InputError):
            record["effects"] = self._usual_estimates and write_effects(*self._usual_estimates)
        return record

    def _read_figures(self, fields: Fields) -> None:
        vars(self).update({name: fields.figure(name) for name in self._saved_statistics})
        self._n_unseen = fields.whole("never_held_out")
        if "importance" in fields:
            saved, size = fields.part("importance"), len(self._arrays.readers)
            found = Importance(saved.array("mean", "f8", size), saved.array("se", "f8", size))
            frame = vars(self)["_importance"] = self._importance_frame(found, "")
            frame.attrs["note"] = saved.text("note")
        if "effects" in fields:
            n_classes = len(self._sample.outcome.classes or ())
            given = self._arrays.readers, n_classes if n_classes > 2 else 1
            self._usual_estimates = read_effects(fields.part("effects"), *given)

    def _effect_rows(self, alpha: float) -> tuple[list[str], list[list[str]], list[str]]:
        header: list[str] = []
        notes: list[str] = []
        listed: dict[str, list[list[str]]] = {name: [] for name in self._arrays.readers}
        # Much of the effects' work is serial, so the importance is computed beside it.
        both = "_importance", "_usual_effects"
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
