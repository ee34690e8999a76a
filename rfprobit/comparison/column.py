"""One model's part of a comparison."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from ..effects.estimand import Label
from ..report.numbers import show

SLOPE = "slope"


@dataclass(frozen=True)
class Row:
    """What an effect measures. Effects share a line of the table only if they are equal."""

    label: str
    variable: str
    change: str  # SLOPE, or "x0 to x1"
    within: tuple[str, ...] = ()  # the subgroup, and the class
    ends: tuple[Any, ...] = field(default=(), compare=False)  # format 1 files have none
    remark: str = field(default="", compare=False)

    @classmethod
    def of(cls, label: Label) -> "Row":
        change = " to ".join(map(spelt, label.ends)) or label.change
        return cls(
            label.name,
            label.variable,
            change if pd.isna(label.step) else SLOPE,
            (),
            label.ends,
            label.remark,
        )


class Entry(NamedTuple):
    effect: float
    se: float
    pvalue: float


@dataclass(frozen=True)
class ModelColumn:
    estimates: dict[Row, Entry]
    outcome: str
    statistics: dict[str, Any]  # the table's foot
    how: str  # the effects and their errors were made
    event: str | None = None  # of a binary outcome, where it is known
    happened: pd.Series | None = field(default=None, repr=False)  # that event, row by row

    def opposes(self, other: "ModelColumn") -> bool:
        """Whether the event of one is the absence of the other's."""
        if self.happened is not None and other.happened is not None:
            mine, theirs = self.happened, other.happened
            if mine.index.is_unique and theirs.index.is_unique:
                mine, theirs = mine.align(theirs, join="inner")
            if mine.index.equals(theirs.index) and mine.nunique() == 2:
                agree = mine.to_numpy() == theirs.to_numpy()
                if agree.all() or not agree.any():
                    return not agree.any()
        events = {self.event, other.event}
        return self.outcome == other.outcome and None not in events and len(events) == 2

    def reversed_to(self, other: "ModelColumn") -> "ModelColumn":
        estimates = {row: e._replace(effect=-e.effect) for row, e in self.estimates.items()}
        return replace(self, estimates=estimates, outcome=other.outcome, event=other.event)


def spelt(value: Any) -> str:
    """A value as effects show it, whether a reader made it 1, 1.0 or True."""
    text = show(value).strip()
    return {"False": "0", "True": "1"}.get(text, text)
