"""What a saved formula may do. Nothing here reaches files, imports or an object's insides."""

import ast
import builtins
import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import patsy.builtins
import scipy.special


def _from(module: Any, names: str) -> dict[str, Any]:
    return {f"{module.__name__}.{name}": getattr(module, name) for name in names.split()}


FUNCTIONS: dict[str, Any] = {
    **{f"numpy.{f.__name__}": f for f in vars(np).values() if isinstance(f, np.ufunc)},
    **_from(
        np,
        """all any around array asarray clip column_stack datetime64 digitize dot float32 float64
        hstack int32 int64 interp isclose isin max mean median min nan_to_num percentile polyval
        prod quantile round searchsorted select sinc stack std sum timedelta64 vstack where""",
    ),
    **_from(math, "ceil cos erf exp floor isnan log log10 log1p log2 pow sin sqrt tan tanh"),
    **_from(scipy.special, "boxcox erf expit gammaln logit ndtr ndtri xlogy"),
    **_from(
        pd,
        """Categorical Series Timedelta Timestamp cut isna isnull notna notnull qcut to_datetime
        to_numeric to_timedelta""",
    ),
    **_from(builtins, "abs bool float int len list max min object pow round str sum"),
    **_from(patsy.builtins, "I"),
}

# Those that take a method's name as text (agg, transform) or fill in a template (format) are
# left out, as they would reach any other.
_ATTRIBUTES = """
    T abs add astype between clip div eq fillna floordiv ge get gt isin isna isnull le lt map mask
    max mean median min mod mul ne notna notnull pow quantile replace reshape round std sub sum
    to_numpy truediv values where
    cat codes
    str capitalize casefold contains count endswith extract find fullmatch isalnum isalpha isdigit
    islower isnumeric isupper len lower lstrip match removeprefix removesuffix rstrip slice split
    startswith strip title upper
    dt ceil date day day_name day_of_week day_of_year dayofweek dayofyear days days_in_month floor
    hour is_leap_year is_month_end is_month_start is_quarter_end is_quarter_start is_year_end
    is_year_start isocalendar minute month month_name normalize quarter second seconds strftime time
    to_period total_seconds tz_convert tz_localize week weekday year
"""
ATTRIBUTES = frozenset(_ATTRIBUTES.split())

_SYNTAX = (
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Constant),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.Load),
    *(ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Subscript, ast.Slice, ast.keyword),
)


def dotted_name(node: ast.AST) -> str | None:
    """`a.b.c`, if the node is no more than that."""
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def first_forbidden(
    source: str, columns: Collection[str], values: Collection[str], functions: Collection[str]
) -> str | None:
    """The first piece of `source` that is not allowed. `values` and `functions` may be dotted."""
    known = {*columns, *values, *functions}
    taken = {name.partition(".")[0] for name in known}
    pending: list[tuple[ast.AST, set[str]]] = [(ast.parse(source, mode="eval").body, set())]
    while pending:
        node, local = pending.pop()
        if (name := dotted_name(node)) in known or name in local:
            continue
        inner: list[ast.AST]
        match node:
            case ast.Attribute(owner, attribute) if attribute in ATTRIBUTES:
                inner = [owner]
            # Given text, `apply` too would call the method of that name.
            case ast.Call(ast.Attribute(owner, "apply"), [function], []) if (
                isinstance(function, ast.Lambda) or dotted_name(function) in functions
            ):
                inner = [owner, function]
            case ast.Call(ast.Name() | ast.Attribute() as function, given, keywords) if (
                dotted_name(function) not in local
            ):
                inner = [function, *given, *keywords]
            case ast.Lambda(ast.arguments([], [ast.arg(own)], None, [], [], None, []), body) if (
                own not in taken
            ):
                inner, local = [body], local | {own}
            case ast.ListComp(item, [ast.comprehension(ast.Name(own), items, [], 0)]) if (
                own not in taken
            ):
                pending.append((items, local))
                inner, local = [item], local | {own}
            case _ if isinstance(node, _SYNTAX):
                inner = list(ast.iter_child_nodes(node))
            case _:
                return ast.unparse(node)
        pending += [(child, local) for child in inner]
    return None
