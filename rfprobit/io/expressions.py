"""A computed factor: its checked source, and what each name in it stands for."""

import ast
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from patsy import stateful_transform

from ..design.code import Code, column_alias
from ..design.expression import Expression
from ..design.stateful import Stateful
from ..design.variable import Variable
from ..errors import InputError
from .fields import Fields, Record
from .operations import FUNCTIONS, dotted_name, first_forbidden
from .transforms import TRANSFORMS, read_state, write_state
from .values import (
    NoSavedForm,
    count_values,
    read_categories,
    read_value,
    write_categories,
    write_value,
)

_FUNCTION_NAMES = {id(function): name for name, function in FUNCTIONS.items()}
_TRANSFORM_NAMES = {transform: name for name, transform in TRANSFORMS.items()}
_INPUT_TYPES = {"integer": np.int64, "boolean": np.bool_, "other": np.float64}


def write_expression(expression: Expression, n_rows: int, supplied: dict[str, Any]) -> Record:
    """What the file leaves out, for the user to pass to `load`, is added to `supplied`."""
    code = expression.code
    objects = dict(_outside_objects(ast.parse(code.source, mode="eval"), code.borrowed))
    if forbidden := _forbidden(code.source, len(code.variables), objects):
        for j, name in reversed(list(enumerate(code.variables))):
            forbidden = forbidden.replace(column_alias(j), name)
        raise InputError(
            f"The term {code.text!r} cannot be saved, as a saved formula may not hold "
            f"{forbidden!r}. Move that into a function of your own, which load() takes by name, "
            "or compute the term as a column."
        )
    names = [{"name": name, **_write_object(name, v, n_rows)} for name, v in objects.items()]
    for entry, value in zip(names, objects.values(), strict=True):
        if "supplied" in entry:
            is_stateful = isinstance(value, Stateful)
            supplied[entry["supplied"]] = (
                stateful_transform(value.transform) if is_stateful else value
            )
    inputs = zip(code.variables, expression.dtypes, strict=True)
    return {
        "text": code.text,
        "source": code.source,
        "inputs": [{"variable": name, **_write_input(dtype)} for name, dtype in inputs],
        "names": names,
        "handles_missing": code.handles_missing,
        "width": expression.width,
    }


def read_expression(
    fields: Fields, variables: Mapping[str, Variable], functions: Mapping[str, Any]
) -> Expression:
    inputs, source = fields.parts("inputs"), fields.text("source")
    names = tuple(one.one_of("variable", variables) for one in inputs)
    fields.require(names, "reads no variable")
    objects = {one.text("name"): _read_object(one, functions) for one in fields.parts("names")}
    forbidden = _forbidden(source, len(inputs), objects)
    fields.require(forbidden is None, f"holds {forbidden!r}, which a formula is not allowed")
    code = Code.restored(
        fields.text("text"), source, names, _scope(objects), fields.flag("handles_missing")
    )
    dtypes = [_read_input(one) for one in inputs]
    return Expression.restored(code, dtypes, fields.whole("width", 0, 2**16))


def names_to_supply(fields: Fields) -> Iterator[str]:
    return (one.text("supplied") for one in fields.parts("names") if "supplied" in one)


def _forbidden(source: str, n_inputs: int, objects: Mapping[str, Any]) -> str | None:
    columns = [column_alias(j) for j in range(n_inputs)]
    for name in objects:
        # Each name must be the only meaning of its text, so that what is checked is what runs.
        parts = name.split(".")
        owners = {".".join(parts[:k]) for k in range(1, len(parts))}
        special = any(part.startswith("__") for part in parts)
        if special or parts[0] in columns or not owners.isdisjoint(objects):
            return name
    functions = [name for name, value in objects.items() if callable(value)]
    return first_forbidden(source, columns, objects, functions)


def _outside_objects(node: ast.AST, borrowed: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """What the code takes from outside, by dotted name: `np.log`, and never all of `np`."""
    name, *attributes = (dotted_name(node) or "").split(".")
    if name not in borrowed:
        for child in ast.iter_child_nodes(node):
            yield from _outside_objects(child, borrowed)
        return
    value = borrowed[name]
    for attribute in attributes:
        if _saved_form(value) is not None:
            break
        name, value = f"{name}.{attribute}", getattr(value, attribute)
    yield name, value


def _scope(objects: Mapping[str, Any]) -> dict[str, Any]:
    """Bare namespaces stand in for modules, so that only the named objects are in reach."""
    scope: dict[str, Any] = {}
    for name, value in objects.items():
        *owners, last = name.split(".")
        names = scope
        for owner in owners:
            names = vars(names.setdefault(owner, SimpleNamespace()))
        names[last] = value
    return scope


def _saved_form(value: Any) -> Record | None:
    if id(value) in _FUNCTION_NAMES:
        return {"function": _FUNCTION_NAMES[id(value)]}
    try:
        return {"value": write_value(value)}
    except NoSavedForm:
        return None


def _write_object(name: str, value: Any, n_rows: int) -> Record:
    if isinstance(value, Stateful):
        return _write_stateful(value, n_rows)
    # So many values may be a column of the data, which the file must not hold.
    form = _saved_form(value)
    return (
        form if form and (callable(value) or count_values(value) < n_rows) else {"supplied": name}
    )


def _write_stateful(stateful: Stateful, n_rows: int) -> Record:
    state = stateful.state
    if name := _TRANSFORM_NAMES.get(stateful.transform):
        return {"transform": name, "state": state and write_state(name, state)}
    if count_values(state) >= n_rows or _saved_form(state) is None:
        raise InputError(
            f"The transform {stateful.name!r} cannot be saved: it must remember only plain values, "
            "and fewer of them than there are rows. Compute the term as a column."
        )
    return {"supplied": stateful.name, "memory": [write_value(state)]}


def _read_object(fields: Fields, functions: Mapping[str, Any]) -> Any:
    if "function" in fields:
        name = fields.text("function")
        fields.require(name in FUNCTIONS, f"calls {name!r}, which a formula is not allowed")
        return FUNCTIONS[name]
    if "transform" in fields:
        name = fields.one_of("transform", TRANSFORMS)
        state = read_state(name, fields.part("state")) if "state" in fields else None
        return Stateful(name, TRANSFORMS[name], state)
    if "supplied" not in fields:
        return read_value(fields.raw("value"))
    name = fields.text("supplied")
    if "memory" not in fields:
        return functions[name]
    if not hasattr(functions[name], "__patsy_stateful_transform__"):
        raise InputError(f"functions[{name!r}] must be a stateful transform, as it was in fitting.")
    (state,) = map(read_value, fields.items("memory"))
    return Stateful(name, functions[name].__patsy_stateful_transform__, state)


def _write_input(dtype: Any) -> Record:
    if isinstance(dtype, pd.CategoricalDtype):
        return {"type": "categorical", **write_categories(dtype)}
    return {"type": {"i": "integer", "u": "integer", "b": "boolean"}.get(dtype.kind, "other")}


def _read_input(fields: Fields) -> Any:
    name = fields.one_of("type", ("categorical", *_INPUT_TYPES))
    return read_categories(fields) if name == "categorical" else np.dtype(_INPUT_TYPES[name])
