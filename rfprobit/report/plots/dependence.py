"""Figures of partial dependence, in one variable and in two."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import colors, dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..numbers import show
from .canvas import (
    BAND,
    GUIDE,
    HEIGHT,
    WIDTH,
    axes,
    figure_of,
    label_panels,
    legend,
    panels,
    series_on_axes,
    series_title,
    style,
    text,
)
from .rows import intervals

_MOST_LINES = 7
_MOST_NUMBERED_COLUMNS = 10
# Stops short of black, so that contours and their labels show on every shade.
_SHADES = colors.LinearSegmentedColormap.from_list("shades", ["0.98", "0.5"])


def dependence(
    frame: pd.DataFrame, discrete: bool, y: str, ax: Axes | None, null: float | None = None
) -> Figure:
    """A curve in its band or, for levels, a point and an interval each."""
    name = frame.index.names[0]
    if discrete:
        figure = intervals(frame, y, ax, null)
        (ax or figure.axes[0]).set_ylabel(text(name, 24))
        return figure
    placed = series_on_axes(frame, ax, most_overlaid=3)
    for ax, parts in placed:
        handles = {}
        for k, (label, part) in enumerate(parts.items()):
            part = part.sort_index()
            x = _along(ax.xaxis, part.index)
            ax.fill_between(x, part.ci_lower, part.ci_upper, **BAND)
            (handles[label],) = ax.plot(x, part.predicted, **style(k, markersize=3))
        if null is not None:
            ax.axhline(null, **GUIDE)
        if len(parts) > 1:
            legend(ax, handles, series_title(frame))
        if n_gaps := sum(part.predicted.isna().sum() for part in parts.values()):
            gaps = f"{n_gaps} point{'s' * int(n_gaps > 1)} not identified"
            ax.set_title(gaps, loc="right", fontsize="x-small")
    label_panels([ax for ax, _ in placed], _axis_name(frame.index.get_level_values(0)), y)
    return figure_of(placed[0][0])


def surface(
    tables: dict[str, pd.DataFrame], discrete: Sequence[bool], label: str, ax: Axes | None
) -> Figure:
    """Contours for two numbers, a line for each of a few levels, and otherwise shaded cells.

    `tables` has one table, or one for each class by its title, with the first variable down.
    """
    first = next(iter(tables.values()))
    flat = [
        is_discrete or size < 2 for is_discrete, size in zip(discrete, first.shape, strict=True)
    ]
    # Levels read best down the side, so the number, or the fewer levels, go across.
    if (flat[0], first.shape[0]) > (flat[1], first.shape[1]) and any(flat):
        tables, first, flat = {k: t.T for k, t in tables.items()}, first.T, flat[::-1]
    if not flat[0]:
        tables = {title: table.sort_index() for title, table in tables.items()}
    as_lines = flat == [False, True] and first.shape[1] <= _MOST_LINES
    as_cells = any(flat) and not as_lines
    lines = sum(text(level, 24).count("\n") + 1.3 for level in first.columns) * as_cells
    if len(tables) > 1:
        made = panels(ax, list(tables), 0.6 + 0.13 * lines)
    else:
        made = [axes(ax, WIDTH, max(HEIGHT, 1.5 + 0.17 * lines))]
    values = np.array(list(tables.values()))
    levels = ticker.MaxNLocator(9, steps=[1, 2, 5, 10]).tick_values(
        np.nanmin(values), np.nanmax(values)
    )
    for panel, table in zip(made, tables.values(), strict=True):
        draw = _lines if as_lines else _cells if as_cells else _contours
        drawn = draw(panel, table, np.asarray(levels), len(made) == 1)
    figure = figure_of(made[0])
    if as_lines:
        legend(made[min(len(made), 2 if len(made) == 4 else 3) - 1], drawn, first.columns.name)
    else:
        made[0].figure.colorbar(drawn, ax=made, label=text(label, 32), aspect=30, fraction=0.05)
    label_panels(made, _axis_name(first.index), label if as_lines else _axis_name(first.columns))
    return figure


def _lines(ax: Axes, table: pd.DataFrame, levels: np.ndarray, alone: bool) -> Any:
    x, size = _along(ax.xaxis, table.index), {"markersize": 4 if alone else 2.5}
    return {
        level: ax.plot(x, table.iloc[:, k], **style(k, **size))[0]
        for k, level in enumerate(table.columns)
    }


def _contours(ax: Axes, table: pd.DataFrame, levels: np.ndarray, alone: bool) -> Any:
    table = table.sort_index(axis=1)
    grid = _along(ax.xaxis, table.index), _along(ax.yaxis, table.columns), table.T
    filled = ax.contourf(*grid, levels=levels, cmap=_SHADES)
    lines = ax.contour(*grid, levels=levels, colors="black", linewidths=0.5)
    if alone:
        ax.clabel(lines, fontsize="x-small")
    return filled


def _cells(ax: Axes, table: pd.DataFrame, levels: np.ndarray, alone: bool) -> Any:
    across, down = map(np.arange, table.shape)
    cells = ax.pcolormesh(across, down, table.T, cmap=_SHADES, vmin=levels[0], vmax=levels[-1])
    names = [f"{v:.4g}" if isinstance(v, float) else show(v) for v in table.index]
    upright = len(names) * (max(map(len, names)) + 1) > (40 if alone else 14)
    size = "small" if len(names) <= (16 if alone else 6) else "xx-small"
    ax.set_xticks(across, [text(name, 24) for name in names], rotation=90 * upright, size=size)
    ax.set_yticks(down, [text(level, 24) for level in table.columns])
    ax.set_ylim(len(down) - 0.5, -0.5)
    if alone and len(across) <= _MOST_NUMBERED_COLUMNS:
        for (i, j), value in np.ndenumerate(table):
            ax.text(i, j, f"{value:.3g}", ha="center", va="center", size="small")
    return cells


def _along(axis: mpl.axis.Axis, values: pd.Index) -> np.ndarray:
    """Values as places on the axis: dates under short labels, and durations in days."""
    if isinstance(values, pd.DatetimeIndex):
        locator = dates.AutoDateLocator(tz=values.tz, minticks=3, maxticks=7)
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=values.tz))
        return dates.date2num(values)
    return np.asarray(values / pd.Timedelta(days=1) if values.dtype.kind == "m" else values, float)


def _axis_name(values: pd.Index) -> str:
    return f"{values.name} (days)" if values.dtype.kind == "m" else str(values.name)
