"""Figures of a fit's loss and calibration."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .canvas import (
    BAND,
    GUIDE,
    axes,
    figure_of,
    label_panels,
    legend,
    series_on_axes,
    series_title,
    style,
    text,
)

_RING: dict[str, Any] = {"marker": "o", "markersize": 13, "fillstyle": "none", "linestyle": ""}
_UNNAMED: dict[str, Any] = {
    "color": "0.8",
    "linewidth": 0.7,
    "marker": ".",
    "markersize": 2,
    "zorder": 1,
}
_MOST_TICKS, _MOST_NAMED = 12, 6


def error_curve(curves: Mapping[str, pd.Series], x: str, y: str, ax: Axes | None) -> Figure:
    ax, handles = axes(ax), {}
    for k, (name, curve) in enumerate(curves.items()):
        marker = "" if len(curve) > 1 else "o"
        (handles[name],) = ax.plot(curve.index, curve, **style(k, marker=marker))
    ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    label_panels([ax], x, y)
    legend(ax, handles, beside=False)
    return figure_of(ax)


def tuning(
    settings: pd.DataFrame, losses: pd.DataFrame, along: str, y: str, ax: Axes | None
) -> Figure:
    """The loss along one setting, with a line for each choice of the others.

    `losses` has `oob_loss`, `chosen` and perhaps `validation_loss`.
    """
    ax, others = axes(ax), settings.drop(columns=along)
    places = _setting_axis(ax, settings[along])
    names = np.array([", ".join(map(_setting, row)) for row in others.astype(object).to_numpy()])
    best = losses.oob_loss.mask(losses.chosen, -np.inf).groupby(names).min().nsmallest(_MOST_NAMED)
    handles: dict[str, Any] = {}
    greys: dict[str, Any] = {}
    for name in dict.fromkeys(names[others.sort_values(list(others)).index]):
        rows = np.flatnonzero(names == name)
        rows, k = rows[np.argsort(places[rows])], len(handles)
        if name not in best:
            (greys["others"],) = ax.plot(places[rows], losses.oob_loss[rows], **_UNNAMED)
            continue
        (handles[name or "candidates"],) = ax.plot(places[rows], losses.oob_loss[rows], **style(k))
        if "validation_loss" in losses:
            faint = style(k, color="0.65", markerfacecolor="0.85", zorder=1.5)
            greys.setdefault(
                "validation", *ax.plot(places[rows], losses.validation_loss[rows], **faint)
            )
    handles |= greys
    chosen = losses.chosen.to_numpy()
    (handles["chosen"],) = ax.plot(places[chosen], losses.oob_loss[chosen], color="k", **_RING)
    ax.margins(0.06)
    label_panels([ax], along, y)
    legend(ax, handles, ", ".join(others) or None)
    return figure_of(ax)


def pruning(sequence: pd.DataFrame, chosen: int, held_out: str, y: str, ax: Axes | None) -> Figure:
    """Each subtree's risk. The bootstrap has no held-out risk, so its band is around the other."""
    ax, sizes = axes(ax), sequence.n_leaves
    marks = {} if len(sequence) <= 40 else {"marker": ""}
    handles: dict[str, Any] = {}
    (handles["in sample"],) = ax.plot(sizes, sequence.risk, **style(1, **marks))
    centre = sequence.risk
    if sequence.test_risk.notna().any():
        centre = sequence.test_risk
        (handles[held_out],) = ax.plot(sizes, centre, **style(0, **marks))
    band = centre - sequence.test_se, centre + sequence.test_se
    handles[f"one {held_out} standard error"] = ax.fill_between(sizes, *band, **BAND)
    handles[f"this tree: {chosen:,} {'leaves' if chosen > 1 else 'leaf'}"] = ax.axvline(
        chosen, **GUIDE
    )
    if sizes.max() > 20:
        _log_axis(ax, sizes)
    else:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    label_panels([ax], "Leaves", y)
    legend(ax, handles, beside=False)
    return figure_of(ax)


def calibration(table: pd.DataFrame, x: str, y: str, ax: Axes | None) -> Figure:
    """Each bin's observed share against its mean prediction, over the line where they agree."""
    placed = series_on_axes(table, ax, most_overlaid=3)
    # Rare events fill only a corner of the unit square.
    top = min(1.0, 1.05 * table[["predicted", "ci_upper"]].max().max())
    for ax, parts in placed:
        ax.plot([0, top], [0, top], **GUIDE)
        handles = {}
        for k, (name, part) in enumerate(parts.items()):
            ax.vlines(part.predicted, part.ci_lower, part.ci_upper, color="0.4", linewidth=0.8)
            (handles[name],) = ax.plot(part.predicted, part.observed, **style(k))
        if len(parts) > 1:
            legend(ax, handles, series_title(table))
    label_panels([ax for ax, _ in placed], x, y)
    return figure_of(placed[0][0])


def _setting(value: Any) -> str:
    return "None" if pd.isna(value) else f"{value:.3g}" if isinstance(value, float) else str(value)


def _setting_axis(ax: Axes, values: pd.Series) -> np.ndarray:
    """Each candidate's place: a penalty's on a log scale, and a count's (or None's) by rank."""
    if values.dtype.kind == "f" and (values > 0).all():
        _log_axis(ax, values)
        return values.to_numpy()
    ranks, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
    ticks = range(0, len(distinct), math.ceil(len(distinct) / _MOST_TICKS))
    ax.set_xticks(ticks, [text(_setting(distinct[k]), 12) for k in ticks])
    return ranks


def _log_axis(ax: Axes, values: pd.Series) -> None:
    ax.set_xscale("log")
    few_decades = values.max() / values.min() < 10_000
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 3) if few_decades else (1,)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())
