"""Which nodes of a tree a figure shows, and what it writes in them."""

from collections.abc import Mapping, Sequence

import pandas as pd

from .numbers import show


def open_splits(nodes: pd.DataFrame, root: int, max_leaves: float) -> dict[int, tuple[int, int]]:
    """The children of the splits to show: from `root` down, those that gain most."""
    gains = nodes.gain[~nodes.is_leaf].to_dict()
    opened: dict[int, tuple[int, int]] = {}
    waiting = {root} & gains.keys()
    while waiting and len(opened) + 1 < max_leaves:
        node = max(sorted(waiting), key=gains.__getitem__)
        opened[node] = int(nodes.left[node]), int(nodes.right[node])
        waiting = waiting - {node} | set(opened[node]) & gains.keys()
    return opened


def box_lines(
    nodes: pd.DataFrame,
    conditions: Mapping[int, str],
    terms: Sequence[str],
    root: int,
    opened: dict[int, tuple[int, int]],
) -> dict[int, list[str]]:
    """A split's condition, a leaf's estimates, or the size of a branch that is left out."""
    n_leaves: dict[int, int] = {}
    for node, is_leaf, left, right in nodes[["is_leaf", "left", "right"]][::-1].itertuples():
        n_leaves[node] = 1 if is_leaf else n_leaves[left] + n_leaves[right]
    lines = {}
    for node in [root, *(child for pair in opened.values() for child in pair)]:
        if node in opened:
            lines[node] = [conditions[node]]
        else:
            row = nodes.loc[node]
            content = _estimates(row, terms) if row.is_leaf else [f"{n_leaves[node]:,} leaves"]
            lines[node] = [f"node {node}", *content, f"n = {row.n:,}"]
    return lines


def _estimates(leaf: pd.Series, terms: Sequence[str]) -> list[str]:
    if "cost" in leaf:
        return [show(leaf.value), f"p = {leaf.get(f'p[{leaf.value}]'):.2f}"]
    if "value" in leaf:
        return [_figure(leaf.value)]
    return [f"{term}: {_figure(leaf[f'b[{term}]'])}" for term in terms]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
