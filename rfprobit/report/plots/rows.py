"""Figures with a row for each name. They grow with the names, so that none overlap."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..numbers import show
from .canvas import (
    GUIDE,
    MOST_OVERLAID,
    axes,
    figure_of,
    legend,
    series,
    series_title,
    style,
    text,
)

_LINE = 0.16  # inches for a line of text


def bars(values: pd.Series, se: pd.Series | None, label: str, ax: Axes | None) -> Figure:
    """A bar for each value, with a whisker of one standard error either way."""
    ax, places = _named_rows(values.index, 1, ax)
    whiskers = {"linewidth": 0.9, "ecolor": "black"}
    ax.barh(places, values, 0.9, xerr=se, color="0.7", error_kw=whiskers)
    ax.axvline(0, **GUIDE)
    ax.set_xlabel(text(label, 44))
    return figure_of(ax)


def learners(table: pd.DataFrame, together: float, label: str, ax: Axes | None) -> Figure:
    """Each learner's loss alone, filled if the stack uses it, beside their loss together."""
    names = [f"{row.learner}, weight {row.weight:.2f}" for row in table.itertuples()]
    ax, places = _named_rows(names, 1.4, ax)
    fills = np.where(table.chosen, "black", "white")
    points = ax.scatter(table.oob_loss, places, 25, list(fills), edgecolors="black", zorder=2)
    legend(ax, {"alone": points, "stacked": ax.axvline(together, **GUIDE)})
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(text(label))
    return figure_of(ax)


def intervals(frame: pd.DataFrame, label: str, ax: Axes | None, null: float | None) -> Figure:
    """A point and an interval for each row of `predicted`, `ci_lower` and `ci_upper`."""
    parts, title = dict(series(frame)), series_title(frame)
    if len(parts) > MOST_OVERLAID:  # markers could not be told apart, so name every row
        names = [" | ".join(map(show, key)) for key in frame.index]
        parts = {None: frame.set_axis(names)}
    ax, places = _named_rows(next(iter(parts.values())).index, 0.8 * len(parts), ax)
    handles = {}
    for k, (name, part) in enumerate(parts.items()):
        heights = places + 0.6 * (k - (len(parts) - 1) / 2)
        ax.hlines(heights, part.ci_lower, part.ci_upper, color="black", linewidth=1)
        (handles[name],) = ax.plot(part.predicted, heights, **style(k, linestyle=""))
        for height in heights[part.predicted.isna()]:
            across = ax.get_yaxis_transform()
            look: dict[str, Any] = {"va": "center", "size": "x-small", "backgroundcolor": "white"}
            ax.text(0.02, height, "not identified", transform=across, **look)
    if null is not None:
        ax.axvline(null, **GUIDE)
    if len(parts) > 1:
        legend(ax, handles, title)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(text(label, 40))
    return figure_of(ax)


def _named_rows(
    names: Iterable[Any], least_lines: float, ax: Axes | None
) -> tuple[Axes, np.ndarray]:
    """Axes with the names from the top down, and each one's place, counted in lines of text."""
    labels = [text(name, 30) for name in names]
    heights = np.array([max(label.count("\n") + 1, least_lines) + 0.4 for label in labels])
    places = heights.cumsum() - heights / 2
    ax = axes(ax, height=max(2.0, 0.9 + _LINE * heights.sum()))
    ax.set_yticks(places, labels)
    ax.set_ylim(heights.sum() + 0.2, -0.2)
    # The user's axes do not grow, so the names shrink.
    points = 72 * ax.bbox.height / figure_of(ax).dpi / heights.sum()
    for tick in ax.get_yticklabels():
        tick.set_fontsize(min(float(tick.get_fontsize()), points))
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    return ax, places
