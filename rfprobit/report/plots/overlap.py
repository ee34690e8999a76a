"""The propensity's distribution among the rows at a level, and among the others."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..numbers import show
from .canvas import GUIDE, axes, figure_of, label_panels, legend, panels


def overlap(
    histograms: Mapping[Any, tuple[np.ndarray, ...]], name: str, others: str, ax: Axes | None
) -> Figure:
    """For each level, two histograms back to back: from the bins' edges and both groups' shares."""
    titles = [f"{name} = {show(level)}" for level in histograms]
    made = panels(ax, titles) if len(titles) > 1 else [axes(ax)]
    for panel, (edges, own, rest) in zip(made, histograms.values(), strict=True):
        above = panel.stairs(own, edges, fill=True, color="0.35")
        below = panel.stairs(-rest, edges, fill=True, color="0.75")
        panel.axhline(0, **GUIDE)
        panel.yaxis.set_major_formatter(ticker.FuncFormatter(lambda y, _: f"{abs(y):.2g}"))
    alone = len(made) == 1
    corner = made[min(len(made), 2 if len(made) == 4 else 3) - 1]
    legend(corner, {titles[0] if alone else "at the level": above, others: below})
    label_panels(
        made, f"Propensity of {titles[0]}" if alone else "Propensity", "Share of the group"
    )
    return figure_of(made[0])
