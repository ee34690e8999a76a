"""Checks of users' arguments. Each error names the argument and what is allowed."""

import difflib
import functools
import inspect
import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .errors import InputError, UnknownArgumentError

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# What statsmodels, Stata and scikit-learn call our arguments.
_ELSEWHERE = {
    "cluster": "groups",
    "cov_type": "groups",
    "random_state": "seed",
    "n_estimators": "n_trees",
    "max_features": "mtry",
}
_OF_THE_MODEL = ("link", "event", "missing", "weights", "groups")


def names_its_arguments(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Answer a misspelt keyword with the list of the right ones."""
    allowed = [
        name for name in inspect.signature(function).parameters if name not in ("self", "cls")
    ]

    @functools.wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        for name in kwargs.keys() - allowed:
            close = difflib.get_close_matches(_ELSEWHERE.get(name, name), allowed, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            if function.__name__.startswith("fit") and name in _OF_THE_MODEL:
                hint = " It is an option of the model: give it to from_formula."
            raise UnknownArgumentError(
                f"{_called(function, args)}() has no argument {name!r}.{hint} "
                f"Its arguments are {', '.join(allowed)}."
            )
        return function(*args, **kwargs)

    return checked


def _called(function: Callable[..., Any], args: tuple[Any, ...]) -> str:
    """By the user's class, rather than the one that it inherits from."""
    if "." not in function.__qualname__ or not args:
        return function.__qualname__
    owner = args[0] if isinstance(args[0], type) else type(args[0])
    return f"{owner.__name__}.{function.__name__}"


def refuse(name: str, value: Any, allowed: str) -> InputError:
    return InputError(f"{name} must be {allowed}, not {value!r}.")


def one_of(name: str, value: Any, options: Collection[Any]) -> Any:
    if not (value is None or isinstance(value, str)) or value not in options:
        raise refuse(name, value, "one of " + ", ".join(map(repr, options)))
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refuse(name, value, "True or False")
    return bool(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def whole(name: str, value: Any, least: int, most: float = 2**60, or_else: str = "") -> int:
    is_whole = _is_number(value) and (isinstance(value, Integral) or float(value).is_integer())
    if not (is_whole and least <= value <= most):
        limits = f"from {least:,} to {most:,}" if most < 2**60 else f"of at least {least:,}"
        raise refuse(name, value, f"a whole number {limits}{or_else}")
    return int(value)


def real(name: str, value: Any, within: Callable[[Any], bool], allowed: str) -> float:
    if not (_is_number(value) and math.isfinite(value) and within(value)):
        raise refuse(name, value, allowed)
    return float(value)


def share(name: str, value: Any) -> float:
    return real(name, value, lambda v: 0 < v <= 1, "above 0 and at most 1")


def proper_share(name: str, value: Any) -> float:
    return real(name, value, lambda v: 0 < v < 1, "between 0 and 1")


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def candidates(name: str, value: Any, check: Callable[[Any], Value]) -> list[Value]:
    """One value or several, as a list without repeats."""
    several = np.iterable(value) and not isinstance(value, str)
    values = list(dict.fromkeys(map(check, value if several else [value])))
    if not values:
        raise refuse(name, value, "at least one value")
    return values


def seed_or_fresh(seed: Any) -> int:
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    return whole("seed", seed, 0, math.inf, " or None")
