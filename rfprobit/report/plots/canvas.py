"""What every figure shares: its axes, its text, and styles that need no colour."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ... import arguments
from .. import escape
from ..numbers import show

WIDTH, HEIGHT = 6.4, 4.0  # inches: the width of a page's text
MOST_OVERLAID = 4
GUIDE: dict[str, Any] = {"color": "0.55", "linewidth": 0.8, "zorder": 1}
BAND: dict[str, Any] = {"color": "0.3", "alpha": 0.18, "linewidth": 0}

_BREAKS = re.compile(r"(\s+|(?<=\w\w_)(?=\w\w))")  # at spaces, and inside long_names
# The cycles' lengths share no factor, so combinations repeat late.
_MARKERS, _DASHES, _FILLS = "os^Dv<>", ("-", "--", ":", "-."), ("black", "white", "0.6")


def axes(ax: Axes | None, width: float = WIDTH, height: float = HEIGHT) -> Axes:
    """The user's axes, or those of a new figure."""
    if ax is None:
        ax = plt.figure(figsize=(width, height), layout="constrained").add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    elif not isinstance(ax, Axes):
        raise arguments.refuse("ax", ax, "one matplotlib Axes, or None")
    return ax


def figure_of(ax: Axes) -> Figure:
    """The whole figure, even where the axes are in a subfigure."""
    return ax.figure.figure


def panels(ax: Axes | None, titles: Sequence[str], least_height: float = 0.0) -> list[Axes]:
    """A grid of titled axes with common scales, in the place of `ax`."""
    n_columns = len(titles) if len(titles) <= 3 else 2 if len(titles) == 4 else 3
    n_rows = math.ceil(len(titles) / n_columns)
    ax = axes(ax, height=0.8 + max(1.9, least_height) * n_rows)
    place = ax.get_subplotspec()
    if place is None:
        raise arguments.refuse("ax", ax, "a subplot, to be divided among the classes")
    grid, figure = place.subgridspec(n_rows, n_columns), ax.figure
    ax.remove()
    made: list[Axes] = []
    for k, title in enumerate(titles):
        first = made[0] if made else None
        panel = figure.add_subplot(grid[k], sharex=first, sharey=first)
        panel.set_title(text(title, 54 // n_columns), fontsize="small")
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelleft=k % n_columns == 0, labelsize="small")
        made.append(panel)
    return made


def label_panels(made: Sequence[Axes], x: str, y: str) -> None:
    """Name the axes once for each row and each column of a grid."""
    n_columns = 1 if len(made) == 1 else made[0].get_gridspec().ncols  # type: ignore[union-attr]
    for k, panel in enumerate(made):
        if k % n_columns == 0:
            panel.set_ylabel(text(y, 36 if len(made) == 1 else 20))
        if k >= len(made) - n_columns:
            panel.set_xlabel(text(x, 60 // n_columns))


def text(label: Any, width: int = 60, most_lines: int | None = None) -> str:
    """A label wrapped to `width`, which neither mathtext nor TeX will interpret."""
    wrapper = textwrap.TextWrapper(width, max_lines=most_lines, placeholder=" ...")
    wrapper.wordsep_re = _BREAKS
    lines = wrapper.wrap(escape.one_line(show(label)))
    if mpl.rcParams["text.usetex"]:
        return "\n".join(map(escape.latex, lines))
    joined = "\n".join(lines)
    return joined.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else joined


def style(k: int, **changes: Any) -> dict[str, Any]:
    """The look of a figure's k-th series."""
    return {
        "color": "black",
        "linewidth": 1.2,
        "linestyle": _DASHES[k % len(_DASHES)],
        "marker": _MARKERS[k % len(_MARKERS)],
        "markersize": 4.5,
        "markerfacecolor": _FILLS[k % len(_FILLS)],
        "markeredgewidth": 0.8,
        **changes,
    }


def legend(ax: Axes, handles: Mapping[Any, Any], title: Any = None, beside: bool = True) -> None:
    """A key beside the axes, where it hides nothing; or else wherever there is room."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)} if beside else {}
    ax.legend(
        list(handles.values()),
        [text(label, 22 if beside else 40) for label in handles],
        title=None if title is None else text(title, 22),
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        alignment="left",
        handlelength=2.8,
        ncols=math.ceil(len(handles) / 18),
        **place,
    )


def series(frame: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame]]:
    """The frame for each subgroup or class, which are the index's levels after the first."""
    if frame.index.nlevels == 1:
        yield None, frame
        return
    others = list(range(1, frame.index.nlevels))
    keys = frame.index.droplevel(0)
    for key in keys.unique():
        name = ", ".join(map(show, key)) if isinstance(key, tuple) else show(key)
        yield name, frame[keys.isin([key])].droplevel(others)


def series_title(frame: pd.DataFrame) -> str:
    return ", ".join(map(str, frame.index.names[1:]))


def series_on_axes(
    frame: pd.DataFrame, ax: Axes | None, most_overlaid: int = MOST_OVERLAID
) -> list[tuple[Axes, dict[Any, pd.DataFrame]]]:
    """A few series share the axes. More would hide each other, so each gets a panel."""
    parts = dict(series(frame))
    if len(parts) <= most_overlaid:
        return [(axes(ax), parts)]
    made = panels(ax, [f"{series_title(frame)} = {name}" for name in parts])
    return [(panel, {None: part}) for panel, part in zip(made, parts.values(), strict=True)]
