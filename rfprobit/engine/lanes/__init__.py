"""Sixteen numbers as one value, for kernels. LLVM maps them to whatever vectors a processor has.

Most nodes are small, and a loop that the compiler vectorises spends more on its remainder than on
its work. A loop over lanes has none: it runs past the end, into padding that its arrays must have.

Lanes take Python's binary operators, `min` and `max`, and a number stands for sixteen of itself.
Integers are compared as signed. Complex lanes are pairs of floats, which only add and subtract.
Comparisons give marks, which are lanes of booleans.
"""

from .across import as_word, count, first, least, most, running_sum, total
from .each import convert, inside, of, pair, places, reinterpret, times_plus, unpair, where
from .kind import WIDTH
from .memory import add_entry, gather, load, packs_quickly, store, store_marked

__all__ = [
    "WIDTH",
    "add_entry",
    "as_word",
    "convert",
    "count",
    "first",
    "gather",
    "inside",
    "least",
    "load",
    "most",
    "of",
    "packs_quickly",
    "pair",
    "places",
    "reinterpret",
    "running_sum",
    "store",
    "store_marked",
    "times_plus",
    "total",
    "unpair",
    "where",
]
