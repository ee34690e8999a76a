"""The table of a paper: a column for each model, with standard errors under the estimates."""

import csv
import html
import io
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from . import escape
from .layout import WIDTH, pad, width, wrap

_WIDEST_NAME, _NARROWEST_NAME, _WIDEST_TITLE = 30, 16, 12  # longer ones wrap
_LATEX_LINE, _LATEX_SMALL_LINE = 66, 78  # digits on a line of a standard article
_NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'  # or a notebook typesets $...$


class Cell(NamedTuple):
    estimate: str
    stars: int
    se: str

    @property
    def below(self) -> str:
        return self.se and f"({self.se})"


class Sheet(NamedTuple):
    titles: Sequence[str]
    body: Sequence[tuple[str, Sequence[Cell]]]
    foot: Sequence[tuple[str, Sequence[str]]]
    notes: Sequence[str]

    @property
    def names(self) -> list[str]:
        return ["", *(name for name, _ in [*self.body, *self.foot])]

    def column(self, j: int) -> list[list[str]]:
        """A model's cells as lines of text, padded on the right so that digits line up."""
        cells = [line[j] for _, line in self.body]
        margin = " " * max([0, *(cell.stars - 1 for cell in cells)])
        words = [self.titles[j], *(line[j] for _, line in self.foot)]
        title, *foot = ([line + margin for line in _lines(w, _WIDEST_TITLE)] for w in words)
        numbers = [
            [c.estimate + ("*" * c.stars).ljust(len(margin) + 1), c.below + margin] for c in cells
        ]
        return [title, *numbers, *foot]


def as_text(sheet: Sheet) -> str:
    """Models that do not fit the page go in a further block."""
    names = [_lines(name, _WIDEST_NAME) for name in sheet.names]
    blocks = [[names]]
    for column in map(sheet.column, range(len(sheet.titles))):
        if (
            len(blocks[-1]) > 1
            and sum(_widest(c) + 2 for c in blocks[-1]) + _widest(column) > WIDTH
        ):
            blocks.append([names])
        blocks[-1].append(column)
    tables = ("\n".join(_text_lines(block, len(sheet.body))) for block in blocks)
    notes = (line for note in sheet.notes for line in _lines(note, WIDTH))
    return "\n".join(["\n\n".join(tables), *notes])


def _text_lines(columns: list[list[list[str]]], n_estimates: int) -> Iterator[str]:
    widths = list(map(_widest, columns))
    total = sum(widths) + 2 * (len(widths) - 1)
    yield "=" * total
    for i, cells in enumerate(zip(*columns, strict=True)):
        if i in (1, 1 + n_estimates):
            yield "-" * total
        for parts in zip_longest(*cells, fillvalue=""):
            if line := "  ".join(pad(p, widths[j], j == 0) for j, p in enumerate(parts)).rstrip():
                yield line
    yield "=" * total


def as_latex(sheet: Sheet, caption: str | None, label: str | None, longtable: bool) -> str:
    """Names wrap, and then the type shrinks, for the table to fit the line."""
    numbers = sum(_widest(sheet.column(j)) + 1 for j in range(len(sheet.titles)))
    room = min(max(_LATEX_SMALL_LINE - numbers, _NARROWEST_NAME), _WIDEST_NAME)
    small = numbers + min(room, max(map(width, sheet.names))) > _LATEX_LINE

    head = [r"\toprule", _latex_row("", list(map(_stacked, sheet.titles))), r"\midrule"]
    rows = []
    for name, cells in sheet.body:
        pair = [list(map(_starred, cells)), [escape.latex(cell.below) for cell in cells]]
        lines = [
            _latex_row(n or "", c or [""] * len(cells))
            for n, c in zip_longest(_lines(name, room), pair)
        ]
        # The star keeps an estimate and its error on one page.
        rows += [*(line + "*" for line in lines[:-1]), lines[-1] + "[2pt]"]
    rows += [r"\midrule", *(_latex_row(n, list(map(_stacked, c))) for n, c in sheet.foot)]
    rows += [r"\bottomrule"]

    align = r"@{}l@{\quad}" + r"c@{\hspace{1.6em}}" * len(sheet.titles)
    titled = [rf"\caption{{{escape.latex(caption)}}}"] if caption else []
    titled += [rf"\label{{{label}}}"] if label else []
    if longtable:
        top = [*titled, r"\\"] * bool(titled) + [*head, r"\endfirsthead", *head, r"\endhead"]
        table = [rf"\begin{{longtable}}{{{align}}}", *top, *rows, r"\end{longtable}"]
    else:
        table = [*titled, r"\smallskip"] * bool(titled)
        table += [rf"\begin{{tabular}}{{{align}}}", *head, *rows, r"\end{tabular}"]
    notes = [r"\par\smallskip", r"\begin{minipage}{0.9\linewidth}\footnotesize\raggedright"]
    notes += [*map(escape.latex, sheet.notes), r"\end{minipage}"]
    floats = titled and not longtable
    start = [r"\begin{table}[htbp]", r"\centering"] if floats else [r"\begin{center}"]
    end = r"\end{table}" if floats else r"\end{center}"
    return "\n".join([*start, *[r"\footnotesize"] * small, *table, *notes, end])


def _latex_row(name: str, cells: Sequence[str]) -> str:
    return " & ".join([escape.latex(name), *cells]) + r" \\"


def _starred(cell: Cell) -> str:
    stars = r"\rlap{$^{" + "*" * cell.stars + "}$}"
    return escape.latex(cell.estimate) + stars * bool(cell.stars)


def _stacked(text: str) -> str:
    lines = list(map(escape.latex, _lines(text, _WIDEST_TITLE)))
    return lines[0] if len(lines) == 1 else r"\shortstack{" + r"\\".join(lines) + "}"


def as_html(sheet: Sheet) -> str:
    def row(name: str, cells: Sequence[str], tag: str = "td", rule: bool = False) -> str:
        line = ";border-top:1px solid" * rule
        first = f'<th style="text-align:left{line}">{_html(name)}</th>'
        rest = (f'<{tag} style="text-align:center{line}">{cell}</{tag}>' for cell in cells)
        return f"<tr>{first}{''.join(rest)}</tr>"

    lines = [f'<table {_NO_MATH} style="border-collapse:collapse">', "<thead>"]
    lines += [row("", list(map(_html, sheet.titles)), "th"), "</thead>", "<tbody>"]
    for name, cells in sheet.body:
        lines.append(row(name, [f"{c.estimate}{'*' * c.stars}<br>{c.below}" for c in cells]))
    lines += [row(n, list(map(_html, c)), rule=not k) for k, (n, c) in enumerate(sheet.foot)]
    notes = "<br>".join(map(_html, sheet.notes))
    return "\n".join([*lines, "</tbody>", "</table>", f"<p {_NO_MATH}><small>{notes}</small></p>"])


def _html(text: str) -> str:
    return html.escape(escape.one_line(text))


def as_csv(rows: Sequence[Sequence[str]]) -> str:
    out = io.StringIO()
    cells = ([escape.csv_cell(escape.one_line(cell)) for cell in row] for row in rows)
    csv.writer(out, lineterminator="\n").writerows(cells)
    return out.getvalue()


def _lines(text: str, size: int) -> list[str]:
    return wrap(escape.one_line(text), size)


def _widest(column: Sequence[Sequence[str]]) -> int:
    return max(width(line) for cell in column for line in cell)
