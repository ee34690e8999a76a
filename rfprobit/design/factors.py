"""Learn from the estimation rows what each factor of a model is."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import patsy

from ..errors import InputError
from .code import Code
from .column import Column, describe
from .design import Design, Part
from .expression import Expression
from .formula import Factor, Term
from .outcome import Outcome, find_classes
from .rows import Gaps
from .table import Table
from .values import Values, is_missing, kind_of
from .variable import Variable, first_reading


class Factors:
    """The factors of one model. Call `read`, then `compute`, then `outcome` and `design`."""

    def __init__(self, table: Table, env: patsy.EvalEnvironment | None) -> None:
        self._table = table
        self._env = env
        self._codes: dict[Factor, Code] = {}
        self._expressions: dict[Factor, Expression] = {}
        self._row_wise: dict[Factor, bool] = {}
        self._outputs: dict[Factor, list[Values]] = {}
        self._readers: dict[str, Variable] = {}
        self.cells: dict[str, Values] = {}

    def variables(self, factor: Factor) -> tuple[str, ...]:
        if factor.plain:
            return (factor.text,)
        if factor not in self._codes:
            self._codes[factor] = Code(factor.text, self._table, self._env)
        return self._codes[factor].variables

    def read(
        self,
        table: Table,
        factors: Iterable[Factor],
        needed: Collection[Factor],
        gaps: Gaps,
        text: set[str],
    ) -> None:
        """Read the variables, leaving as text those in `text`, and note the `needed` ones' gaps."""
        required: dict[str, bool] = {}
        for factor in factors:
            names, code = self.variables(factor), self._codes.get(factor)
            needs = factor in needed and not (code and code.handles_missing)
            for name in names:
                required[name] = required.get(name) or needs
            if code and code.wants_text:
                text = text.union(names)
        for name, is_required in required.items():
            values = self.cells[name] = first_reading(table, name, name in text)
            # Labels are whatever comes, which suits a column that shows nothing of its kind.
            kind = "label" if is_missing(values).all() else kind_of(values)
            self._readers[name] = Variable(name, kind)
            if is_required:
                gaps.add(name, values)

    def compute(self, needed: Collection[Factor], gaps: Gaps) -> None:
        """Fit the expressions on the rows that are left, and note the `needed` ones' gaps."""
        rows = ~gaps.incomplete
        for factor, code in self._codes.items():
            if code.is_variable:
                continue
            cells = {name: self.cells[name][rows] for name in code.variables}
            expression = self._expressions[factor] = Expression(code, cells)
            outputs = expression.evaluate(cells) or [np.full(rows.sum(), np.nan)]
            self._outputs[factor] = outputs
            self._row_wise[factor] = expression.is_row_wise(cells, outputs)
            for values in outputs if factor in needed else ():
                gaps.add(factor.text, values, rows)
        if gaps.incomplete[rows].any():
            kept = ~gaps.incomplete[rows]
            self._outputs = {f: [v[kept] for v in outputs] for f, outputs in self._outputs.items()}

    def outcome(
        self, factor: Factor, rows: Any, kind: str, has_regressors: bool
    ) -> tuple[Outcome, Values]:
        name, code, names = factor.text, self._codes.get(factor), self.variables(factor)
        source, (values, *others) = self._evaluated(factor, rows)
        if others:
            raise InputError(f"The outcome {name!r} must be one column, not {len(others) + 1}.")
        categorical = bool(code and code.categorical)
        classes: Any = find_classes(
            name, values, kind, categorical=categorical, has_regressors=has_regressors
        )
        dtype = None
        if code and code.order is not None:
            classes = describe(name, names, values, categorical=True, order=code.order).levels
        elif factor.plain and isinstance(self._table[name], pd.Categorical):
            own = self._table[name].dtype
            dtype = own if set(classes) <= set(own.categories) else None
        readers = tuple(self._readers[variable] for variable in names)
        row_wise = self._row_wise.get(factor, True)
        return Outcome(name, classes and tuple(classes), source, readers, row_wise, dtype), values

    def design(
        self,
        terms: Sequence[Term],
        rows: Any,
        formula: str | None,
        positions: tuple[str, ...],
        *,
        linear: bool = False,
        keeps_missing: bool = False,
    ) -> Design:
        """Splitting columns or, if `linear`, the regressors of a least-squares fit."""
        known: dict[Factor, list[tuple[Column, Part]]] = {}
        entries: list[tuple[Column, tuple[Part, ...]]] = []
        for term in terms:
            for factor in term:
                if factor not in known:
                    known[factor] = self._columns(factor, rows, linear)
                    if not linear:
                        entries += [(column, (part,)) for column, part in known[factor]]
            if linear or len(term) > 1:
                entries += _products([known[factor] for factor in term])
        columns = tuple(replace(c, keeps_missing=True) if keeps_missing else c for c, _ in entries)
        recipes = tuple(recipe for _, recipe in entries)
        return Design(columns, formula, recipes, self._readers, positions, keeps_missing)

    def _evaluated(self, factor: Factor, rows: Any) -> tuple[Variable | Expression, list[Values]]:
        if factor in self._expressions:
            return self._expressions[factor], self._outputs[factor]
        (name,) = self.variables(factor)
        return self._readers[name], [self.cells[name][rows]]

    def _columns(self, factor: Factor, rows: Any, linear: bool) -> list[tuple[Column, Part]]:
        source, outputs = self._evaluated(factor, rows)
        if isinstance(source, Expression) and not self._row_wise[factor]:
            raise source.not_row_wise()
        code = self._codes.get(factor)
        options: dict[str, Any] = {"is_variable": isinstance(source, Variable)}
        if code:
            options.update(categorical=code.categorical, order=code.order, reference=code.reference)
        columns = []
        for i, values in enumerate(outputs):
            name = factor.text if len(outputs) == 1 else f"{factor.text}[{i}]"
            column = describe(name, self.variables(factor), values, **options)
            if linear and column.kind != "number":
                fix = "Make dummies of it with pd.get_dummies" if column.levels else "Convert it"
                what = "categorical" if column.levels else f"a {column.kind}"
                raise InputError(f"Regressors must be numeric, but {name!r} is {what}. {fix}.")
            columns.append((column, Part(source, i)))
        return columns


def _products(factors: list[list[tuple[Column, Part]]]) -> list[tuple[Column, tuple[Part, ...]]]:
    """A term's product columns: none unless all its factors are numeric."""
    products = []
    for combination in itertools.product(*factors):
        columns, parts = zip(*combination, strict=True)
        if len(columns) == 1:
            products.append((replace(columns[0], origin=0), parts))
        elif all(column.kind == "number" for column in columns):
            variables = tuple(dict.fromkeys(v for column in columns for v in column.variables))
            products.append((Column(":".join(c.name for c in columns), variables), parts))
    return products
