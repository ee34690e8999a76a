"""Tables in LaTeX that fit the line and break across pages, with no package but booktabs."""

from collections.abc import Iterator, Sequence

from . import escape
from .layout import WIDTH, Layout, fit_columns, pieces, wrap

_BLOCK_LINES = 30  # a tabular cannot break across pages, so a long table is made of several
_LINE = 75  # the digits that fit on a line of a standard article, in small type
_SHORT = 8  # a cell this short is never wrapped

Row = Sequence[str]


def tabulars(
    title: str, header: Row, body: Sequence[Row], labels: Sequence[int], words: Sequence[int]
) -> list[str]:
    """`labels` are the columns that align left, and `words` those that may wrap."""
    rows = [header, *body] if header else body
    layout = fit_columns(rows, words).filled(words or [0])
    needed = sum(1 + max(map(_bulk, column)) for column in zip(*rows, strict=True))
    wrapped = words if needed > _LINE else ()

    def line(row: Row) -> str:
        cells = (
            _paragraph(cell, layout.widths[j], j in labels)
            if j in wrapped and _bulk(cell) > _SHORT
            else escape.latex(cell)
            for j, cell in enumerate(row)
        )
        return " & ".join(cells) + r" \\"

    align = "".join("l" if j in labels else "r" for j in range(len(layout.widths)))
    start = rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{align}@{{}}}}"
    caption = [rf"\multicolumn{{{len(align)}}}{{@{{}}c@{{}}}}{{{_title(title)}}} \\"] * bool(title)
    head = [r"\toprule", *([line(header), r"\midrule"] if header else [])]
    size = r"\small" if layout.gap > 1 else r"\footnotesize"
    return [
        "\n".join(
            [
                rf"{{{size}\setlength{{\tabcolsep}}{{2pt}}%",
                start,
                *(caption if k == 0 else []),
                *head,
                *map(line, block),
                r"\bottomrule",
                r"\end{tabular*}}",
            ]
        )
        for k, block in enumerate(_blocks(body, layout))
    ]


def note(text: str) -> str:
    return rf"{{\small\raggedright {_breakable(text, WIDTH // 2)}\par}}"


def _title(text: str) -> str:
    if _bulk(text) <= _LINE:
        return escape.latex(text)
    return rf"\parbox{{\linewidth}}{{\centering {_breakable(text, WIDTH // 2)}}}"


def _paragraph(text: str, size: int, left: bool) -> str:
    ragged = r"\raggedright" if left else r"\raggedleft"
    return rf"\parbox[t]{{{size / WIDTH:.2f}\linewidth}}{{{ragged} {_breakable(text, size)}\strut}}"


def _breakable(text: str, size: int) -> str:
    """TeX breaks lines only between words, so a long name is given places to break."""

    def spelt(word: str) -> str:
        *parts, last = pieces(word, max(int(0.65 * size), _SHORT))
        # A break between two letters is the last resort.
        breaks = (r"\allowbreak{}" if len(part) > 1 else r"\penalty500{}" for part in parts)
        return "".join(map(str.__add__, map(escape.latex, parts), breaks)) + escape.latex(last)

    return " ".join(map(spelt, text.split(" ")))


def _bulk(text: str) -> float:
    """A generous guess at the printed width, in digits. Other scripts may be printed as codes."""
    return sum(5 if c > "\u017f" else 1.6 if c.isupper() or c in "mw<=>+&%@#" else 1 for c in text)


def _blocks(body: Sequence[Row], layout: Layout) -> Iterator[list[Row]]:
    block: list[Row] = []
    n_lines = 0
    for row in _no_taller_than_a_block(body, layout):
        height = max(map(len, map(wrap, row, layout.widths)))
        if block and n_lines + height > _BLOCK_LINES:
            yield block
            block, n_lines = [], 0
        block.append(row)
        n_lines += height
    yield block


def _no_taller_than_a_block(body: Sequence[Row], layout: Layout) -> Iterator[Row]:
    """A rule that lists a thousand levels runs on in further rows."""
    for row in body:
        cells = list(map(wrap, row, layout.widths))
        height = max(map(len, cells))
        if height <= _BLOCK_LINES:
            yield row
            continue
        for k in range(0, height, _BLOCK_LINES):
            yield [" ".join(lines[k : k + _BLOCK_LINES]) for lines in cells]
