"""Digests by which a resumed run knows that a design or an estimator is still the same."""

import dis
import hashlib
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from .designs import Design, draw


def design_digest(design: Design, n: int) -> str:
    """Of what it draws, rounded so that other processors agree."""
    sample = draw(design, n, np.random.default_rng(0))
    return _digest(sample.x.assign(_truth=sample.truth)[:200].to_csv(float_format="%.6g"))


def method_digest(method: Any) -> str:
    """Of its code and arguments, and of the settings that it reads. It cannot see further."""
    return _digest(repr(_describe(method, depth=6)))


def _describe(value: Any, depth: int) -> Any:
    if isinstance(value, str | bytes | int | float | None):
        return value
    parts: Any = ()
    if isinstance(value, partial):
        parts = value.func, value.args, value.keywords
    elif isinstance(value, CodeType):
        parts = value.co_code, value.co_names, value.co_consts
    elif isinstance(value, FunctionType):
        parts = value.__code__, value.__defaults__, value.__kwdefaults__, _settings_read(value)
    elif isinstance(value, dict | list | tuple):
        parts = value.items() if isinstance(value, dict) else value
    elif _is_estimator(value):
        parts = value.get_params().items()
    return type(value).__name__, [_describe(part, depth - 1) for part in parts if depth]


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _settings_read(function: FunctionType) -> list[Any]:
    """Plain values, lists of names and scikit-learn objects; not counters or logs that it keeps."""
    code = function.__code__
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    read = {name: function.__globals__.get(name) for name in code.co_names} | dict(
        zip(code.co_freevars, cells, strict=True)
    )
    written = {
        step.argval for step in dis.get_instructions(code) if step.opname.startswith("STORE")
    }
    return [
        value
        for name, value in read.items()
        if name not in written
        and (
            isinstance(value, str | int | float | tuple)
            or _is_estimator(value)
            or (isinstance(value, list) and value and all(isinstance(v, str) for v in value))
        )
    ]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
