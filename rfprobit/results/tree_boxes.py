"""Which nodes of a tree a figure shows, and what it writes in them."""

import re

import pandas as pd

from ..report.numbers import show

_SPLIT = re.compile(r"^Node (\d+): if (.*?) go to node \d+, else go to node \d+$", re.M | re.S)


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
    nodes: pd.DataFrame, tree_text: str, root: int, opened: dict[int, tuple[int, int]]
) -> dict[int, list[str]]:
    """A split's condition, a leaf's estimates, or the size of a branch that is left out."""
    conditions = {int(node): condition for node, condition in _SPLIT.findall(tree_text)}
    n_leaves: dict[int, int] = {}
    for node, is_leaf, left, right in nodes[["is_leaf", "left", "right"]][::-1].itertuples():
        n_leaves[node] = 1 if is_leaf else n_leaves[left] + n_leaves[right]
    lines = {}
    for node in [root, *(child for pair in opened.values() for child in pair)]:
        if node in opened:
            lines[node] = [conditions[node]]
        else:
            row = nodes.loc[node]
            content = _estimates(row) if row.is_leaf else [f"{n_leaves[node]:,} leaves"]
            lines[node] = [f"node {node}", *content, f"n = {row.n:,}"]
    return lines


def _estimates(leaf: pd.Series) -> list[str]:
    if "cost" in leaf:
        return [show(leaf.value), f"p = {leaf.get(f'p[{leaf.value}]'):.2f}"]
    if "value" in leaf:
        return [_figure(leaf.value)]
    return [f"{name[2:-1]}: {_figure(v)}" for name, v in leaf.items() if name.startswith("b[")]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
