"""Expand a formula to its terms. patsy parses; the algebra is here, as patsy's lacks `.` and
recurses once for every term."""

import re
import tokenize
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from patsy import PatsyError
from patsy.parse_formula import parse_formula

from ..errors import InputError
from .table import known_as, misread_hint, no_such_column

_QUOTED = re.compile(r"""Q\((["'])([^\\]*?)\1\)""")


class Factor(NamedTuple):
    """A column of the data if `plain`, and otherwise Python code."""

    text: str
    plain: bool


Term: TypeAlias = tuple[Factor, ...]
_Terms: TypeAlias = dict[frozenset[Factor], Term]


@lru_cache(maxsize=32)
def left_side(formula: str, names: tuple[str, ...]) -> Factor:
    sides = _parse(formula).args
    if len(sides) != 2:
        raise InputError(f"The formula {formula!r} has no outcome. Write it as 'y ~ x1 + x2'.")
    if sides[0].type != "PYTHON_EXPR" or sides[0].token.extra == ".":
        raise InputError("A formula has one outcome, left of '~'. Put arithmetic inside I(...).")
    return _Algebra(names, ()).factor(sides[0].token.extra)


@lru_cache(maxsize=32)
def right_side(
    formula: str, names: tuple[str, ...], reserved: tuple[str, ...]
) -> tuple[tuple[Term, ...], bool]:
    """The terms, and whether the intercept stays. `.` is every name that is not reserved."""
    algebra = _Algebra(names, reserved)
    terms = tuple(algebra.expand(_parse(formula).args[-1]).values())
    unwritten = algebra.swept - algebra.written
    swept = [f.text for term in terms for f in term if f.text in unwritten]
    if any(name.startswith("Unnamed: ") for name in swept):
        raise InputError(
            misread_hint(swept)
            or "'.' takes in the column 'Unnamed: 0', which is probably a saved row index. "
            "Read the file with index_col=0, or drop or rename the column."
        )
    return terms, algebra.intercept


@lru_cache(maxsize=32)
def _parse(formula: str) -> Any:
    try:
        return parse_formula(" ".join(formula.strip().splitlines()))
    except (PatsyError, SyntaxError, tokenize.TokenError, AssertionError) as error:
        raise InputError(
            f"The formula cannot be read: {error}\nWrite an unusual column name as Q('its name')."
        ) from None


class _Algebra:
    def __init__(self, names: tuple[str, ...], reserved: tuple[str, ...]) -> None:
        self.names = dict.fromkeys(names)
        self.reserved = reserved
        self.intercept = True
        self.swept: set[str] = set()
        self.written: set[str] = set()

    def factor(self, code: str) -> Factor:
        quoted = _QUOTED.fullmatch(code)
        if quoted and quoted[1] not in quoted[2]:
            code = known_as(quoted[2], self.names)
        elif code not in self.names and not code.isidentifier():
            return Factor(code, plain=False)
        if code not in self.names:
            raise no_such_column(code, list(self.names))
        self.written.add(code)
        return Factor(code, plain=True)

    def expand(self, node: Any) -> _Terms:
        # A long sum is a tree that leans left: walk down it in a loop.
        steps = []
        while node.type in ("+", "-") and len(node.args) == 2:
            steps.append((node.type, node.args[1]))
            node = node.args[0]
        terms: _Terms = {}
        for sign, operand in [("+", node), *reversed(steps)]:
            while operand.type in ("+", "-") and len(operand.args) == 1:
                sign, operand = "+" if sign == operand.type else "-", operand.args[0]
            if operand.type in ("ZERO", "ONE"):
                self.intercept = (operand.type == "ONE") == (sign == "+")
            elif sign == "+":
                for key, term in self._operand(operand).items():
                    terms.setdefault(key, term)
            else:
                for key in self._operand(operand):
                    terms.pop(key, None)
        return terms

    def _operand(self, node: Any) -> _Terms:
        if node.type == "PYTHON_EXPR" and node.token.extra == ".":
            self.swept = set(self.names).difference(self.reserved)
            return _keyed((Factor(name, True),) for name in self.names if name in self.swept)
        if node.type == "PYTHON_EXPR":
            return _keyed([(self.factor(node.token.extra),)])
        if node.type in ("+", "-"):
            return self.expand(node)
        if node.type not in ("*", ":", "/", "**"):
            raise InputError(
                f"{node.origin.relevant_code()!r} is not a term. A formula has one '~', "
                "and arithmetic goes inside I(...)."
            )
        left = self.expand(node.args[0])
        if node.type == "**":
            return self._power(left, node)
        right = self.expand(node.args[1])
        if node.type == "/":
            return left | _cross(_keyed([sum(left.values(), ())]), right)
        return _cross(left, right) if node.type == ":" else left | right | _cross(left, right)

    def _power(self, base: _Terms, node: Any) -> _Terms:
        exponent = node.args[1].origin.relevant_code()
        if len(base) == 1 or not exponent.isdecimal() or int(exponent) < 1:
            code = node.origin.relevant_code()
            raise InputError(
                f"In a formula '**' makes interactions, as in (a + b)**2. For a power, "
                f"write I({code})."
            )
        terms = base
        for _ in range(min(int(exponent), len(base)) - 1):
            terms = terms | _cross(terms, base)
        return terms


def _keyed(terms: Iterable[Term]) -> _Terms:
    keyed: _Terms = {}
    for term in terms:
        keyed.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    return keyed


def _cross(left: _Terms, right: _Terms) -> _Terms:
    return _keyed(a + b for a in left.values() for b in right.values())
