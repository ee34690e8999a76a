"""statsmodels' summary classes, in its look, but escaping their cells and never cutting them."""

import csv
import html
import io
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from statsmodels.iolib import summary, table

from . import escape

WIDTH = 78


class Table(table.SimpleTable):
    """Rows of text under an optional header. `labels` are the columns that align left."""

    def __init__(
        self,
        rows: Sequence[Sequence[str]],
        header: Sequence[str] = (),
        title: str = "",
        labels: Sequence[int] = (0,),
    ) -> None:
        self.body = [[escape.one_line(cell) for cell in row] for row in rows]
        self.header = [escape.one_line(cell) for cell in header]
        self.labels = labels
        super().__init__(self._all_rows, title=escape.one_line(title))

    @property
    def _all_rows(self) -> list[list[str]]:
        return [self.header, *self.body] if self.header else self.body

    def as_text(self, **_: Any) -> str:
        widths = self._widths()
        rule = "=" * (sum(widths) + 2 * (len(widths) - 1))
        lines = [line.center(len(rule)).rstrip() for line in textwrap.wrap(self.title, len(rule))]
        lines.append(rule)
        if self.header:
            lines += [*self._text_lines(self.header, widths), "-" * len(rule)]
        lines += [line for row in self.body for line in self._text_lines(row, widths)]
        return "\n".join([*lines, rule])

    def _widths(self) -> list[int]:
        """Column widths that add up to WIDTH, if numbers allow. Words wrap; numbers never do."""
        columns = list(zip(*self._all_rows, strict=True))
        widths = [max(1, *map(len, column)) for column in columns]
        words = [j for j in range(len(columns)) if j in self.labels or not self.header]
        spare = WIDTH - sum(widths) - 2 * (len(widths) - 1)
        while spare < 0 and widths[widest := max(words, key=widths.__getitem__)] > 14:
            widths[widest] -= 1
            spare += 1
        for k in range(spare):
            widths[k % len(widths)] += 1
        return widths

    def _text_lines(self, row: Sequence[str], widths: Sequence[int]) -> list[str]:
        wrapped = [textwrap.wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
        return [
            "  ".join(
                cell.ljust(widths[j]) if j in self.labels else cell.rjust(widths[j])
                for j, cell in enumerate(line)
            ).rstrip()
            for line in zip_longest(*wrapped, fillvalue="")
        ]

    def as_html(self, **_: Any) -> str:
        lines = ['<table class="simpletable">']
        if self.title:
            lines.append(f"<caption>{html.escape(self.title)}</caption>")
        for row in self._all_rows:
            tags = [
                "th" if row is self.header or j in self.labels else "td" for j in range(len(row))
            ]
            cells = (
                f"<{tag}>{html.escape(cell)}</{tag}>" for tag, cell in zip(tags, row, strict=True)
            )
            lines.append(f"<tr>{''.join(cells)}</tr>")
        return "\n".join([*lines, "</table>"])

    def as_latex_tabular(self, center: bool = True, **_: Any) -> str:
        n_columns = len(self._all_rows[0])
        align = "".join("l" if j in self.labels else "r" for j in range(n_columns))
        rows = [" & ".join(map(escape.latex, row)) + r" \\" for row in self._all_rows]
        if self.header:
            rows.insert(1, r"\midrule")
        lines = [rf"\begin{{tabular}}{{{align}}}", r"\toprule", *rows, r"\bottomrule"]
        if self.title:
            lines.insert(1, rf"\multicolumn{{{n_columns}}}{{c}}{{{escape.latex(self.title)}}} \\")
        lines.append(r"\end{tabular}")
        return "\n".join([r"\begin{center}", *lines, r"\end{center}"] if center else lines)

    def as_csv(self, **_: Any) -> str:
        return _csv([[self.title], *self._all_rows] if self.title else self._all_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.body, self.header, self.title, self.labels)


def facts_table(title: str, left: dict[str, str], right: dict[str, str]) -> Table:
    """Two columns of named values, as at the top of statsmodels' summaries."""
    sides = ([(f"{name}:", value) for name, value in side.items()] for side in (left, right))
    rows = [[*a, *b] for a, b in zip_longest(*sides, fillvalue=("", ""))]
    return Table(rows, title=title, labels=(0, 2))


class Summary(summary.Summary):
    def __init__(self, tables: Sequence[Table], notes: Sequence[str] = ()) -> None:
        super().__init__()
        self.tables = list(tables)
        self.extra_txt = "\n".join(map(escape.one_line, notes))

    @property
    def _notes(self) -> list[str]:
        return self.extra_txt.splitlines()

    def as_text(self) -> str:
        lines: list[str] = []
        for text in (part.as_text().split("\n") for part in self.tables):
            lines += text[1:] if lines and lines[-1] == text[0] else [""] * bool(lines) + text
        return "\n".join([*lines, *(textwrap.fill(note, WIDTH) for note in self._notes)])

    def as_html(self) -> str:
        notes = [f"<p>{html.escape(note)}</p>" for note in self._notes]
        return "\n".join([*(part.as_html() for part in self.tables), *notes])

    def as_latex(self) -> str:
        notes = [rf"\noindent {escape.latex(note)}" for note in self._notes]
        return "\n\n".join([*(part.as_latex_tabular() for part in self.tables), *notes])

    def as_csv(self) -> str:
        notes = _csv([[note] for note in self._notes])
        return "\n".join([*(part.as_csv() for part in self.tables), notes])


def _csv(rows: Sequence[Sequence[str]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(escape.csv_cell, row) for row in rows)
    return out.getvalue()
