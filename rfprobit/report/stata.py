"""Stata code that reproduces a tree's predictions."""

import ast
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..design import Column
from ..errors import InputError
from .numbers import show
from .rules import Condition, OrMissing, Present, Range, Rule

_RESERVED = re.compile(
    r"_all|_b|_coef|_cons|_n|_N|_pi|_pred|_rc|_skip|byte|double|float|if|in|int|long|str\d+|strL|using|with"
)
_FUNCTIONS = {"log": "ln", "log10": "log10", "log1p": "ln1p", "abs": "abs"} | {
    name: name for name in ("exp", "sqrt", "sin", "cos", "floor", "ceil")
}
_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.BitAnd: "&", ast.BitOr: "|"},
}
# These would end a string, expand a macro or open a comment, so they go by their codes.
_UNSAFE = re.compile(r"""(["$`\\\x00-\x1f\x7f\x85\u2028\u2029]|/(?=[*/]))""")
_DAY = 86_400 * 10**9
_DAYS_1960_TO_1970 = 3653


class Line(NamedTuple):
    """A leaf's regression, held between two bounds."""

    constant: float
    slopes: Sequence[tuple[int, float]]  # by column
    lowest: float
    highest: float


def stata_code(
    name: str, columns: Sequence[Column], x: np.ndarray, leaves: Iterable[tuple[int, Rule, Any]]
) -> str:
    """`leaves` gives each leaf's number, its rule, and its prediction: a value or a Line."""
    variables = dict.fromkeys(_name(v) for column in columns for v in column.variables)
    if _name(name) in variables:
        raise InputError(f"name={name!r} is one of the model's variables. Choose a new one.")
    terms = [_term(column) for column in columns]
    # Stata's missing values are above every number, so they are ruled out first.
    needed = [j for j, column in enumerate(columns) if not column.keeps_missing]
    complete = ["!" + _missing((terms[j], columns[j]) for j in needed)] if needed else []
    lines, empty = [], "double {} = ."
    for node, rule, value in leaves:
        if isinstance(value, Line):
            slopes = (f" + {_literal(slope)} * {terms[j]}" for j, slope in value.slopes)
            line = _literal(value.constant) + "".join(slopes)
            result = f"min(max({line}, {_literal(value.lowest)}), {_literal(value.highest)})"
        else:
            result = _literal(value)
            empty = empty if isinstance(value, Real) else '{} = ""'
        tests = [_test(terms[j], columns[j], x[j], condition) for j, condition in rule.items()]
        where = " & ".join(tests + complete)
        lines += [f"* node {node}", f"replace {name} = {result}{where and ' if '}{where}"]
    return "\n".join([f"generate {empty.format(name)}", *lines, ""])


def _name(name: Any) -> str:
    valid = isinstance(name, str) and name.isidentifier() and len(name) <= 32
    if not valid or _RESERVED.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a Stata variable. Use up to 32 letters, digits or underscores."
        )
    return name


def _literal(value: Any) -> str:
    if isinstance(value, Real):
        text = repr(float(value)).removesuffix(".0")
        return f"({text})" if text.startswith("-") else text
    pieces = _UNSAFE.split(str(value))
    spelt = [f"uchar({ord(p)})" if k % 2 else f'"{p}"' for k, p in enumerate(pieces) if p]
    return spelt[0] if len(spelt) == 1 else f"({' + '.join(spelt)})"


def _missing(terms: Iterable[tuple[str, Column]]) -> str:
    """Variables are tested too, as a comparison in Stata is 0 or 1 even where they are missing."""
    names = dict.fromkeys(name for term, column in terms for name in (*column.variables, term))
    return f"missing({', '.join(names)})"


def _test(term: str, column: Column, values: np.ndarray, condition: Condition) -> str:
    missing = _missing([(term, column)])
    if isinstance(condition, OrMissing):
        tests = _bounds(term, column, values, condition.present) if condition.present else []
        return f"({missing} | ({' & '.join(tests)}))" if tests else missing
    tests = _bounds(term, column, values, condition)
    return " & ".join(tests + [f"!{missing}"] * column.keeps_missing)


def _bounds(term: str, column: Column, values: np.ndarray, present: Present) -> list[str]:
    """The tests that a value passes, if it is not missing."""
    if isinstance(present, Range):
        return [
            f"{term} {sign} {_literal(_on_stata_scale(column, values, cut))}"
            for sign, cut in [(">", present.low), ("<=", present.high)]
            if np.isfinite(cut)
        ]
    # A Stata variable holds numbers or text, never both.
    numeric = all(isinstance(level, Real) for level in column.levels or ())
    levels = [_literal(level if numeric else show(level)) for level in present]
    size = 200 if numeric else 9  # inlist's limits
    lists = [
        f"inlist({term}, {', '.join(levels[k : k + size])})" for k in range(0, len(levels), size)
    ]
    return [lists[0] if len(lists) == 1 else f"({' | '.join(lists)})"]


def _on_stata_scale(column: Column, values: np.ndarray, cut: float) -> float:
    """Whole dates are %td, times are %tc, and durations are in days."""
    if column.kind == "number":
        return cut + column.origin
    days = cut + column.origin / _DAY + _DAYS_1960_TO_1970 * (column.kind == "date")
    has_times = column.origin % _DAY or (values % 1 > 0).any()
    return days * 86_400_000 if column.kind == "date" and has_times else days


def _term(column: Column) -> str:
    if column.is_variable:
        return column.variables[0]

    def translate(node: ast.AST) -> str:
        match node:
            case ast.Name(id=name) if name in column.variables:
                return name
            case ast.Constant(value=int() | float() | str() as value):
                return _literal(value)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return f"(-{translate(operand)})"
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in _OPERATORS:
                return f"({translate(a)} {_OPERATORS[type(op)]} {translate(b)})"
            case ast.Call(func=ast.Name(id="I" | "C"), args=[argument], keywords=[]):
                return translate(argument)
            case ast.Call(ast.Attribute(ast.Name("np" | "numpy"), f), [a], []) if f in _FUNCTIONS:
                return f"{_FUNCTIONS[f]}({translate(a)})"
        raise InputError(
            f"The term {column.name!r} has no Stata form. Add it to the data as a column, in "
            "both programs, and fit on that."
        )

    try:
        tree = ast.parse(column.name, mode="eval")
    except SyntaxError:  # a product is written a:b, which Python reads once the colon is a star
        tree = ast.parse(column.name.replace(":", "*"), mode="eval")
    return translate(tree.body)
