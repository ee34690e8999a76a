"""Digests by which a resumed run knows that a design or an estimator is still the same."""

import hashlib
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

from .designs import Design, draw


def design_digest(design: Design) -> str:
    """Of what it draws, rounded so that other processors agree."""
    sample = draw(design, 200, np.random.default_rng(0))
    return _digest(sample.x.assign(_truth=sample.truth).to_csv(float_format="%.6g"))


def method_digest(method: Any) -> str:
    """Of its code, and of the plain values that it is given or reads. It cannot see further."""
    return _digest(repr(_describe(method, depth=4)))


def _describe(value: Any, depth: int) -> Any:
    if isinstance(value, str | bytes | int | float | None):
        return value
    if depth == 0:
        return type(value).__name__
    if isinstance(value, partial):
        parts: Any = value.func, value.args, value.keywords
    elif isinstance(value, CodeType):
        parts = value.co_code, value.co_names, value.co_consts
    elif hasattr(value, "__code__"):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        read = [value.__globals__.get(name) for name in value.__code__.co_names]
        constants = [item for item in read if isinstance(item, str | int | float | tuple)]
        parts = value.__code__, value.__defaults__, value.__kwdefaults__, cells, constants
    else:
        parts = (
            value.items()
            if isinstance(value, dict)
            else value
            if isinstance(value, list | tuple)
            else ()
        )
    return type(value).__name__, [_describe(part, depth - 1) for part in parts]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
