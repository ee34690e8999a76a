"""Fit rows of text to a page. Words wrap, and nothing is ever cut."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

WIDTH = 78
# The gap between columns and the least width of words, from roomy to cramped.
_SQUEEZES = [(2, 14), (1, 14), (1, 6)]


class Layout(NamedTuple):
    widths: list[int]
    gap: int

    @property
    def total(self) -> int:
        return sum(self.widths) + self.gap * (len(self.widths) - 1)

    def filled(self, columns: Sequence[int]) -> "Layout":
        """With the rest of the page shared among `columns`."""
        widths = self.widths.copy()
        for k in range(WIDTH - self.total):
            widths[columns[k % len(columns)]] += 1
        return Layout(widths, self.gap)


def fit_columns(rows: Sequence[Sequence[str]], words: Collection[int]) -> Layout:
    """The narrowest columns that hold the rows. Those of `words` give way until the page does."""
    widths = [max(1, *map(width, column)) for column in zip(*rows, strict=True)]
    for gap, least in _SQUEEZES:
        layout = Layout([min(size, WIDTH) for size in widths], gap)
        while layout.total > WIDTH and (wide := [j for j in words if layout.widths[j] > least]):
            layout.widths[max(wide, key=layout.widths.__getitem__)] -= 1
        if layout.total <= WIDTH:
            break
    return layout


def width(text: str) -> int:
    """In a terminal, where an East Asian character takes two places and an accent none."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if not unicodedata.combining(char))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)


def pad(text: str, size: int, left: bool) -> str:
    spaces = " " * (size - width(text))
    return text + spaces if left else spaces + text


def pieces(word: str, size: int) -> list[str]:
    """A word in parts that fit: whole, or else parted at punctuation, or else anywhere."""
    if width(word) <= size:
        return [word]
    parts = filter(None, re.split(r"(?<=[_,:/])|(?=[\[(])", word))
    return [piece for part in parts for piece in ([part] if width(part) <= size else part)]


def wrap(text: str, size: int) -> list[str]:
    lines = [""]
    for word in re.findall(r" +|[^ ]+", text):
        for piece in pieces(word, size):
            if width(lines[-1] + piece) > size and piece.strip(" ") and lines[-1]:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip(" ") for line in lines]
