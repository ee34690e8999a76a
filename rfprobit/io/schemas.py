"""A sample's schema: how data become the model's columns and outcome, and the rows' counts."""

from collections.abc import Mapping
from typing import Any, get_args

from ..design import Column, Design, Outcome
from ..design.design import Part
from ..design.expression import Expression
from ..design.sample import Counts
from ..design.schema import Schema
from ..design.values import Kind
from ..design.variable import Variable
from ..errors import InputError
from ..limits import MAX_COLUMNS
from .expressions import names_to_supply, read_expression, write_expression
from .fields import Fields, Record, trying_out
from .layout import FLAG, TEXT, Layout, pairs, whole
from .values import (
    read_categories,
    read_values,
    read_zone,
    write_categories,
    write_values,
    write_zone,
)

_MAX_ORIGIN = 2**96  # past any 64-bit count of seconds, in nanoseconds
_COUNTS = Layout(
    Counts,
    rows=whole(2),
    dropped=whole(),
    incomplete=whole(),
    clusters=whole(2).optional(),
    weighted=FLAG,
)
_DIGESTS = pairs(of=TEXT, sha256=TEXT)


def write_schema(schema: Schema) -> Record:
    expressions: dict[Expression, int] = {}

    def source(of: Variable | Expression) -> Record:
        if isinstance(of, Variable):
            return {"variable": of.name}
        return {"expression": expressions.setdefault(of, len(expressions))}

    def design(of: Design) -> Record:
        columns = [
            {
                "name": column.name,
                "kind": column.kind,
                "levels": None if column.levels is None else write_values(column.levels),
                "ordered": column.ordered,
                "origin": column.origin,
                "timezone": write_zone(column.timezone),
                "factors": [source(part.source) | {"position": part.position} for part in recipe],
            }
            for column, recipe in zip(of.columns, of.recipes, strict=True)
        ]
        return {"formula": of.formula, "keeps_missing": of.keeps_missing, "columns": columns}

    outcome, counts = schema.outcome, schema.counts
    supplied: dict[str, Any] = {}
    record = {
        "counts": _COUNTS.write(counts),
        "variables": [{"name": v.name, "kind": v.kind} for v in schema.design.readers.values()],
        "positions": list(schema.design.positions),
        "outcome": {
            "name": outcome.name,
            **source(outcome.source),
            "row_wise": outcome.row_wise,
            "classes": outcome.classes and write_values(outcome.classes),
            "categorical": None if outcome.dtype is None else write_categories(outcome.dtype),
        },
        "splitting": design(schema.design),
        "regressors": schema.regressors and design(schema.regressors),
        "constant": schema.constant,
        "expressions": [write_expression(one, counts.rows, supplied) for one in expressions],
        "digests": _DIGESTS.write(schema.digests),
    }
    with trying_out():
        read_schema(Fields(record), supplied)
    return record


def read_schema(fields: Fields, functions: Mapping[str, Any]) -> Schema:
    recipes = _Recipes(fields, functions)
    design = recipes.design(fields.part("splitting"))
    regressors = recipes.design(fields.part("regressors")) if "regressors" in fields else None
    linear = regressors.columns if regressors else ()
    fields.require(0 < len(design.columns + linear) <= MAX_COLUMNS, "has no columns, or too many")
    fields.require(all(c.kind == "number" for c in linear), "has regressors that are not numbers")
    return Schema(
        design,
        recipes.outcome(fields.part("outcome")),
        regressors,
        fields.flag("constant"),
        _COUNTS.read(fields.part("counts")),
        _DIGESTS.read(fields, "digests"),
    )


class _Recipes:
    """Reads the parts that refer to the variables and the expressions."""

    def __init__(self, fields: Fields, functions: Mapping[str, Any]) -> None:
        self._positions = fields.texts("positions")
        self._variables = {
            one.text("name"): Variable(one.text("name"), one.one_of("kind", get_args(Kind)))
            for one in fields.parts("variables")
        }
        expressions = fields.parts("expressions")
        wanted = dict.fromkeys(name for one in expressions for name in names_to_supply(one))
        if lacking := [name for name in wanted if name not in functions]:
            pairs = ", ".join(f"{name!r}: {name}" for name in lacking)
            raise InputError(
                f"The formula uses {', '.join(lacking)}, which the file does not hold: it keeps "
                f"no code or data of yours. Call load(path, functions={{{pairs}}})."
            )
        self._expressions = [read_expression(e, self._variables, functions) for e in expressions]

    def outcome(self, fields: Fields) -> Outcome:
        source, classes = self._source(fields), _read_levels(fields, "classes")
        fields.require(classes is None or len(classes) > 1, "has fewer than two classes")
        fields.require(isinstance(source, Variable) or source.width == 1, "is not one column")
        if classes is None:
            _expect(fields, Part(source, 0), "number")
        dtype = read_categories(fields.part("categorical")) if "categorical" in fields else None
        fields.require(
            dtype is None or set(classes or [None]) <= set(dtype.categories), "has unlisted classes"
        )
        readers = tuple(self._variables[name] for name in _variables_of(source))
        name, row_wise = fields.text("name"), fields.flag("row_wise")
        return Outcome(name, classes, source, readers, row_wise, dtype)

    def design(self, fields: Fields) -> Design:
        keeps_missing = fields.flag("keeps_missing")
        entries = [self._column(one, keeps_missing) for one in fields.parts("columns")]
        return Design(
            tuple(column for column, _ in entries),
            fields.optional_text("formula"),
            tuple(recipe for _, recipe in entries),
            self._variables,
            self._positions,
            keeps_missing,
        )

    def _column(self, fields: Fields, keeps_missing: bool) -> tuple[Column, tuple[Part, ...]]:
        kind, levels = fields.one_of("kind", get_args(Kind)), _read_levels(fields, "levels")
        recipe = tuple(self._part(one) for one in fields.parts("factors"))
        fields.require((kind == "label") == (levels is not None), "has levels that do not suit it")
        # A level's position is an index into a split's bits, so nothing may multiply it.
        fields.require(len(recipe) == 1 or (recipe and kind == "number"), "is no valid product")
        for part in recipe if levels is None else ():
            _expect(fields, part, kind)
        timezone = read_zone(fields.raw("timezone"))
        fields.require(timezone is None or kind == "date", "has a time zone, but no dates")
        column = Column(
            fields.text("name"),
            tuple(dict.fromkeys(name for part in recipe for name in _variables_of(part.source))),
            levels,
            fields.flag("ordered"),
            len(recipe) == 1 and isinstance(recipe[0].source, Variable),
            fields.whole("origin", -_MAX_ORIGIN, _MAX_ORIGIN),
            kind,
            timezone,
            keeps_missing,
        )
        if kind in ("date", "duration"):
            column.show(0)  # fails if the origin is out of range
        return column, recipe

    def _part(self, fields: Fields) -> Part:
        source = self._source(fields)
        width = 1 if isinstance(source, Variable) else max(source.width, 1)
        return Part(source, fields.whole("position", 0, width - 1))

    def _source(self, fields: Fields) -> Variable | Expression:
        if "variable" in fields:
            return self._variables[fields.one_of("variable", self._variables)]
        return self._expressions[fields.whole("expression", 0, len(self._expressions) - 1)]


def _expect(fields: Fields, part: Part, kind: Kind) -> None:
    source = part.source
    found = (
        source.kind
        if isinstance(source, Variable)
        else source.kinds.setdefault(part.position, kind)
    )
    fields.require(found == kind, f"takes {found}s for {kind}s")


def _variables_of(source: Variable | Expression) -> tuple[str, ...]:
    return (source.name,) if isinstance(source, Variable) else source.code.variables


def _read_levels(fields: Fields, name: str) -> tuple[Any, ...] | None:
    if name not in fields:
        return None
    levels = read_values(fields.items(name))
    fields.require(len(set(levels) - {None}) == len(levels), f"has {name} that repeat or are null")
    return levels
