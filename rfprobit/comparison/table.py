"""Several models' effects as one table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..effects.request import METHODS, Request
from ..report import side_by_side
from ..report.numbers import fixed, number
from ..report.side_by_side import Cell, Sheet
from .column import SLOPE, Entry, ModelColumn, Row, spelt

_FOOT = ("Outcome", "N", "R-squared", "Pseudo R-squared", "Error rate", "Fit")


class Comparison:
    """The effects of several models side by side. Make one with `compare`.

    Attributes
    ----------
    params, bse, pvalues : DataFrame
        A row for each effect and a column for each model; NaN where a model has no such effect.
    statistics : DataFrame
        Each model's outcome, rows and fit. `Fit` says whether that is in sample or out of it.
    notes : list of str
        What the rows measure, and how each column was made.

    Examples
    --------
    The examples of all methods start from this table, of the fit in `OutOfSampleResults`.

    >>> table = rfprobit.compare({"forest": res}, variables="age")
    """

    def __init__(
        self,
        columns: Mapping[str, ModelColumn],
        variables: Sequence[str],
        request: Request,
        notes: Sequence[str],
        stars: Sequence[float],
        digits: int | None,
    ) -> None:
        self._stars, self._digits = sorted(stars, reverse=True), digits
        rows = list(dict.fromkeys(row for column in columns.values() for row in column.estimates))
        place = {name: k for k, name in enumerate(variables)}
        rows.sort(key=lambda row: place[row.variable])
        self._cells = [[column.estimates.get(row) for column in columns.values()] for row in rows]
        labels, absent = _labels(rows), [np.nan] * 3
        numbers = np.reshape(
            [e or absent for line in self._cells for e in line], (-1, len(columns), 3)
        )
        self.params, self.bse, self.pvalues = (
            pd.DataFrame(numbers[..., k], labels, list(columns)) for k in range(3)
        )
        feet = {title: {"Outcome": c.outcome, **c.statistics} for title, c in columns.items()}
        self.statistics = pd.DataFrame(feet, _FOOT, dtype=object).dropna(how="all")
        self.notes = [self._heading(columns, request), *_changes(rows)]
        self.notes += [
            *dict.fromkeys(r.remark for r in rows if r.remark),
            *_methods(columns),
            *notes,
        ]
        if any(e and np.isnan(e.effect) for line in self._cells for e in line):
            self.notes.append("n.i.: not identified.")

    def as_frame(self) -> pd.DataFrame:
        """The numbers: for each model, the columns `effect`, `se` and `pvalue`.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> table.as_frame().shape
        (1, 3)
        """
        parts = {"effect": self.params, "se": self.bse, "pvalue": self.pvalues}
        by_model = {t: pd.DataFrame({k: v[t] for k, v in parts.items()}) for t in self.params}
        return pd.concat(by_model, axis=1)

    def as_text(self) -> str:
        """Within 80 columns: long names wrap, and models that do not fit go below.

        Returns
        -------
        str

        Examples
        --------
        >>> text = table.as_text()
        """
        return side_by_side.as_text(self._sheet())

    @names_its_arguments
    def as_latex(
        self, caption: str | None = None, label: str | None = None, longtable: bool = False
    ) -> str:
        """A table for LaTeX's booktabs package.

        Parameters
        ----------
        caption, label : str, optional
            Plain text, and the key for references. With either, the table floats.
        longtable : bool
            Let it run over several pages, by the longtable package.

        Returns
        -------
        str

        Examples
        --------
        >>> latex = table.as_latex(caption="Average effects", label="tab:effects")
        """
        return side_by_side.as_latex(
            self._sheet(), caption, label, arguments.flag("longtable", longtable)
        )

    def as_html(self) -> str:
        """A table that needs no style sheet.

        Returns
        -------
        str

        Examples
        --------
        >>> html = table.as_html()
        """
        return side_by_side.as_html(self._sheet())

    def as_csv(self) -> str:
        """`as_frame` in full precision, over the statistics and the notes.

        Returns
        -------
        str

        Examples
        --------
        >>> table.as_csv().splitlines()[0]
        ',forest effect,forest se,forest pvalue'
        """
        frame = self.as_frame()
        rows: list[list[Any]] = [["", *(f"{title} {part}" for title, part in frame.columns)]]
        rows += [list(row) for row in frame.itertuples()]
        for name, *values in self.statistics.itertuples():
            rows.append([name, *(cell for value in values for cell in (value, "", ""))])
        rows += [[note] + [""] * frame.shape[1] for note in self.notes]
        return side_by_side.as_csv([["" if pd.isna(v) else str(v) for v in row] for row in rows])

    def __repr__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return self.as_html()

    def _sheet(self) -> Sheet:
        body = [
            (label, list(map(self._cell, line)))
            for label, line in zip(self.params.index, self._cells, strict=True)
        ]
        foot = [
            (name, list(map(_statistic, values))) for name, *values in self.statistics.itertuples()
        ]
        if self.statistics.loc["Outcome"].nunique() == 1:  # the first note names it
            del foot[0]
        key = ", ".join(f"{'*' * k} p<{level:g}" for k, level in enumerate(self._stars, 1))
        notes = [self.notes[0], f"Standard errors in parentheses{'; ' * bool(key)}{key}."]
        notes += self.notes[1:]
        return Sheet(list(self.params), body, foot, notes)

    def _cell(self, estimate: Entry | None) -> Cell:
        if estimate is None or np.isnan(estimate.effect):
            return Cell("n.i." if estimate else "", 0, "")
        effect, se = (
            number(value) if self._digits is None else f"{value:.{self._digits}f}"
            for value in estimate[:2]
        )
        return Cell(effect, sum(bool(estimate.pvalue < level) for level in self._stars), se)

    @staticmethod
    def _heading(columns: Mapping[str, ModelColumn], request: Request) -> str:
        outcomes = {column.outcome for column in columns.values()}
        events = {column.event for column in columns.values()} - {None}
        on = "the outcome" if len(outcomes) > 1 else outcomes.pop()
        on = f"Pr({on} = {events.pop()})" if len(events) == 1 and not outcomes else on
        effects = f"effects ({METHODS[request.method]}) on {on}"
        point = {"overall": "", "zero": "zero"}.get(request.at, f"the {request.at}")
        text = f"Partial {effects}, at {point}" if point else f"Average partial {effects}"
        text += "".join(f", with {name} at {value}" for name, value in request.atexog.items())
        return text + (f", by {request.by}." if request.by else ".")


def _labels(rows: Sequence[Row]) -> list[str]:
    """Rows that share a name are told apart by what they measure."""
    changes = Counter(label for label, *_ in {(r.label, r.variable, r.change) for r in rows})
    return [
        " | ".join([row.label + f" ({row.change})" * (changes[row.label] > 1), *row.within])
        for row in rows
    ]


def _changes(rows: Sequence[Row]) -> list[str]:
    changes: dict[str, None] = {}
    for row in rows:
        if row.change != SLOPE:  # a level's own name is in its label
            start = spelt(row.ends[0]) if row.ends and row.label != row.variable else row.change
            changes[f"{row.variable} from {start}"] = None
    others = " Other rows are slopes." * any(row.change == SLOPE for row in rows)
    return [f"Discrete changes: {'; '.join(changes)}.{others}"] * bool(changes)


def _methods(columns: Mapping[str, ModelColumn]) -> list[str]:
    titles: dict[str, list[str]] = {}
    for title, column in columns.items():
        titles.setdefault(column.how, []).append(title)
    return [f"{', '.join(own)}: {how}." for how, own in titles.items()]


def _statistic(value: Any) -> str:
    return fixed(value) if isinstance(value, float) else str(value)
