"""A tree as boxes, packed by their measured sizes so that none overlap."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.transforms import BboxBase

from .canvas import axes, figure_of, text

_LEAST_INCHES = 2.5, 1.5
_FONT = 8.0  # points, as are the lengths below
_ACROSS, _DOWN = 14.0, 30.0  # between the texts of two boxes

Children = Mapping[int, tuple[int, int]]


def tree(
    labels: Mapping[int, Sequence[str]], children: Children, closed: set[int], ax: Axes | None
) -> Figure:
    """Draw the nodes in `labels`, which lists each parent before its children.

    A row that meets a split's condition goes left. `closed` are splits whose branch is not shown.
    """
    own_figure, ax = ax is None, axes(ax)
    figure, root = figure_of(ax), next(iter(labels))
    boxes = {}
    for node, lines in labels.items():
        box = {
            "boxstyle": "square,pad=0.4" if node in children else "round,pad=0.4",
            "facecolor": "white" if node in children or node in closed else "0.9",
            "linestyle": "--" if node in closed else "-",
            "linewidth": 0.7,
        }
        label = "\n".join(text(line, 24, most_lines=10) for line in lines)
        boxes[node] = ax.text(0, 0, label, ha="center", va="top", size=_FONT, bbox=box)
    sizes = {n: _points(box.get_window_extent(), figure) for n, box in boxes.items()}
    x, depth = _pack({node: size[0] + _ACROSS for node, size in sizes.items()}, children)
    heights = np.zeros(max(depth.values()) + 1)
    np.maximum.at(heights, [depth[node] for node in sizes], [size[1] for size in sizes.values()])
    tops = np.append(0, np.cumsum(heights + _DOWN))
    left = min(x[node] - size[0] / 2 for node, size in sizes.items()) - _ACROSS
    right = max(x[node] + size[0] / 2 for node, size in sizes.items()) + _ACROSS
    extent = np.array([right - left, tops[-1]])

    if own_figure:
        figure.set_size_inches(*np.maximum(extent / 72 + 0.1, _LEAST_INCHES))
    font = _FONT if own_figure else _FONT * min(1.0, *(_points(ax.bbox, figure) / extent))
    for node, drawn in boxes.items():
        drawn.set(position=(x[node], tops[depth[node]]), size=font, in_layout=False)
    elbows = []
    for node, pair in children.items():
        start, end = tops[depth[node]], tops[depth[node] + 1]
        bend = end - 0.45 * _DOWN
        for child, answer, side in zip(pair, ("yes", "no"), ("left", "right"), strict=True):
            elbows.append([(x[node], start), (x[node], bend), (x[child], bend), (x[child], end)])
            if node == root:
                ax.text(x[child], bend - 1, answer, ha=side, va="bottom", size=0.9 * font)
    ax.add_collection(LineCollection(elbows, colors="0.3", linewidths=0.7))
    ax.set(xlim=(left, right), ylim=(tops[-1] - _DOWN / 2, -_DOWN / 2))
    ax.set_axis_off()
    return figure


def _points(box: BboxBase, figure: Figure) -> np.ndarray:
    return np.array([box.width, box.height]) * 72 / figure.dpi


def _pack(
    widths: Mapping[int, float], children: Children
) -> tuple[dict[int, float], dict[int, int]]:
    """Each node's centre and depth. Sibling branches close up until they touch at some depth."""
    outlines: dict[int, np.ndarray] = {}  # a branch's left and right edges at each depth
    reach = {}  # from a split to either child
    for node in reversed(list(widths)):
        own = np.array([[-widths[node] / 2, widths[node] / 2]])
        if node not in children:
            outlines[node] = own
            continue
        left, right = (outlines.pop(child) for child in children[node])
        shared = min(len(left), len(right))
        reach[node] = (left[:shared, 1] - right[:shared, 0]).max() / 2
        left, right = left - reach[node], right + reach[node]
        both = np.column_stack([left[:shared, 0], right[:shared, 1]])
        outlines[node] = np.vstack([own, both, left[shared:], right[shared:]])
    root = next(iter(widths))
    x, depth = {root: 0.0}, {root: 0}
    for node in filter(children.__contains__, widths):
        for child, side in zip(children[node], (-1, 1), strict=True):
            x[child], depth[child] = x[node] + side * reach[node], depth[node] + 1
    return x, depth
