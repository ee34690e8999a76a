"""statsmodels' summary classes, in its look, but escaping their cells and never cutting them."""

import csv
import html
import io
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from statsmodels.iolib import summary, table

from . import escape, latex
from .layout import WIDTH, Layout, fit_columns, pad, width, wrap

_NO_MATH = (
    "tex2jax_ignore mathjax_ignore"  # or a notebook sets what lies between two $ as a formula
)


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

    @property
    def _words(self) -> list[int]:
        """The columns that may wrap. Under a header the others are numbers, which never do."""
        return [j for j in range(len(self._all_rows[0])) if j in self.labels or not self.header]

    def as_text(self, **_: Any) -> str:
        layout = fit_columns(self._all_rows, self._words)
        layout = layout.filled(range(len(layout.widths)))
        rule = "=" * layout.total
        titles = wrap(self.title, len(rule)) if self.title else []
        lines = [*(" " * ((len(rule) - width(line)) // 2) + line for line in titles), rule]
        if self.header:
            lines += [*self._text_lines(self.header, layout), "-" * len(rule)]
        lines += [line for row in self.body for line in self._text_lines(row, layout)]
        return "\n".join([*lines, rule])

    def _text_lines(self, row: Sequence[str], layout: Layout) -> list[str]:
        widths, gap = layout.widths, " " * layout.gap
        return [
            gap.join(pad(cell, widths[j], j in self.labels) for j, cell in enumerate(line)).rstrip()
            for line in zip_longest(*map(wrap, row, widths), fillvalue="")
        ]

    def as_html(self, **_: Any) -> str:
        lines = [f'<table class="simpletable {_NO_MATH}">']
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
        blocks = latex.tabulars(self.title, self.header, self.body, self.labels, self._words)
        form = "\\begin{{center}}\n{}\n\\end{{center}}" if center else "\\noindent{}"
        return "\n\n".join(map(form.format, blocks))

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
        return "\n".join([*lines, *(line for note in self._notes for line in wrap(note, WIDTH))])

    def as_html(self) -> str:
        notes = [f'<p class="{_NO_MATH}">{html.escape(note)}</p>' for note in self._notes]
        return "\n".join([*(part.as_html() for part in self.tables), *notes])

    def as_latex(self) -> str:
        notes = map(latex.note, self._notes)
        return "\n\n".join([*(part.as_latex_tabular() for part in self.tables), *notes])

    def as_csv(self) -> str:
        notes = _csv([[note] for note in self._notes])
        return "\n".join([*(part.as_csv() for part in self.tables), notes])


def _csv(rows: Sequence[Sequence[str]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(escape.csv_cell, row) for row in rows)
    return out.getvalue()
