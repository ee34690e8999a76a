"""From a formula and data, or from arrays, to a `Sample`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import patsy

from .. import arguments
from ..errors import InputError
from . import rows as row_arguments
from .arrays import join_arrays
from .factors import Factors
from .formula import Factor, Term, left_side, right_side
from .outcome import keeps_text
from .sample import Found, Sample, make_sample
from .table import Table, by_name
from .values import check_scale


@dataclass(frozen=True)
class _Model:
    outcome: Factor
    terms: tuple[Term, ...]
    formula: str | None = None
    # The names of an array's columns, if new data may be matched by position.
    positions: tuple[str, ...] = ()
    regressors: tuple[Term, ...] | None = None
    regressor_formula: str | None = None
    constant: bool = True

    @property
    def covariates(self) -> list[Factor]:
        return [factor for term in self.terms + (self.regressors or ()) for factor in term]

    def needed(self, missing: str) -> set[Factor]:
        """The factors without which a row cannot be used."""
        terms = (() if missing == "keep" else self.terms) + (self.regressors or ())
        return {self.outcome}.union(*terms)


def sample_from_formula(
    formula: str,
    data: Any,
    *,
    kind: str,
    env: patsy.EvalEnvironment,
    subset: Any = None,
    missing: str = "drop",
    weights: Any = None,
    groups: Any = None,
    regressors: str | None = None,
) -> Sample:
    """The estimation sample of a formula. `kind` is "binary", "classes", "numeric" or "auto"."""
    if not isinstance(formula, str):
        raise InputError(f"formula must be text such as 'y ~ x', not {type(formula).__name__}.")
    table = by_name(data)
    factors = Factors(table, env)
    outcome = left_side(formula, table.names)
    reserved = factors.variables(outcome) + _columns_behind(table, weights, groups) + table.blank
    terms, _ = right_side(formula, table.names, reserved)
    linear, constant = _regressor_terms(regressors, table, reserved)
    model = _Model(outcome, terms, formula, (), linear, regressors, constant)
    return _sample(model, table, factors, kind, missing, subset, weights, groups)


def sample_from_arrays(
    endog: Any,
    exog: Any,
    *,
    kind: str,
    missing: str = "drop",
    weights: Any = None,
    groups: Any = None,
    regressors: Any = None,
) -> Sample:
    """The estimation sample of an outcome and its covariates, as arrays or pandas objects."""
    text = regressors if isinstance(regressors, str) else None
    table, outcome, names, extra = join_arrays(
        endog, exog, None if text is not None else regressors
    )
    roles = _columns_behind(table, *(name for name in (weights, groups) if isinstance(name, str)))
    reserved = (outcome, *roles)
    linear, constant = _regressor_terms(text, table, reserved)
    if extra:
        linear = _plain_terms(extra)
    left_out = {*reserved, *table.blank}
    terms = _plain_terms(tuple(name for name in names if name not in left_out))
    positions = tuple(name for name in table.names if name not in reserved)
    model = _Model(Factor(outcome, True), terms, None, positions, linear, text, constant)
    factors = Factors(table, patsy.EvalEnvironment([{}]))
    weights, groups = row_arguments.matched_as((endog, exog), weights, groups)
    return _sample(model, table, factors, kind, missing, None, weights, groups)


def _sample(
    model: _Model,
    table: Table,
    factors: Factors,
    kind: str,
    missing: str,
    subset: Any,
    weights: Any,
    groups: Any,
) -> Sample:
    arguments.one_of("missing", missing, ("drop", "raise", "keep"))
    _check_roles(model, factors, weights, groups)

    # Rows are chosen first, so that nothing in the others can matter.
    used, weights, groups = row_arguments.choose(table, subset, weights, groups)
    if not used.any():
        cause = "subset and weights leave none" if len(table) else "the data are empty"
        raise InputError(f"There are no rows to fit: {cause}.")
    chosen = table if used.all() else table.take(np.flatnonzero(used))

    gaps = row_arguments.Gaps(len(chosen))
    for name, values in (("weights", weights), ("groups", groups)):
        if values is not None:
            gaps.add(name, values)
    name = model.outcome.text
    text = {name} if model.outcome.plain and keeps_text(chosen[name], name, kind) else set()
    needed = model.needed(missing)
    factors.read(chosen, [model.outcome, *model.covariates], needed, gaps, text)
    gaps.check(missing)
    factors.compute(needed, gaps)
    gaps.check(missing)
    row_arguments.check_totals(factors.cells, np.flatnonzero(~gaps.incomplete)[-1], chosen.index)
    rows: Any = ~gaps.incomplete if gaps.counts else slice(None)
    used[used] = ~gaps.incomplete
    outcome, y = factors.outcome(model.outcome, rows, kind, model.regressors is not None)
    design = factors.design(
        model.terms, rows, model.formula, model.positions, keeps_missing=missing == "keep"
    )
    linear = None
    if model.regressors is not None:
        linear = factors.design(
            model.regressors, rows, model.regressor_formula, model.positions, linear=True
        )
    found = Found(factors.cells, rows, y, weights, groups)
    n_missing = int(gaps.incomplete.sum())
    sample = make_sample(
        design, outcome, linear, model.constant, found, used, table.index, n_missing
    )
    check_scale(sample.y, outcome.name)
    if linear is not None and sample.z is not None:
        for column, values in zip(linear.columns, sample.z, strict=True):
            check_scale(values, column.name)
    return sample


def _columns_behind(table: Table, *arguments: Any) -> tuple[str, ...]:
    names = (row_arguments.column_behind(argument, table) for argument in arguments)
    return tuple(name for name in names if name is not None)


def _plain_terms(names: tuple[str, ...]) -> tuple[Term, ...]:
    return tuple((Factor(name, True),) for name in names)


def _regressor_terms(
    text: Any, table: Table, reserved: tuple[str, ...]
) -> tuple[tuple[Term, ...] | None, bool]:
    if text is None:
        return None, True
    if not isinstance(text, str) or not text.strip() or "~" in text.partition("(")[0]:
        raise InputError("regressors must be the right side of a formula, such as 'a + b'.")
    terms, constant = right_side(text, table.names, reserved)
    if not terms and not constant:
        raise InputError(f"regressors={text!r} leaves nothing to fit. Name at least one variable.")
    return terms, constant


def _check_roles(model: _Model, factors: Factors, weights: Any, groups: Any) -> None:
    if not model.terms and model.regressors is None:
        raise InputError("The model has no variable to split on. Give it at least one covariate.")
    covariates = {name for factor in model.covariates for name in factors.variables(factor)}
    # Some of the outcome's variables may be covariates, as in I(after - before) ~ before.
    if covariates.issuperset(factors.variables(model.outcome)):
        raise InputError(
            f"The outcome {model.outcome.text!r} is also among the covariates, where it would "
            "predict itself. Remove it from them."
        )
    for role, name in (("weights", weights), ("groups", groups)):
        if isinstance(name, str) and name in covariates:
            raise InputError(
                f"{name!r} gives the {role} and is also a covariate. Remove it from the formula "
                f"or, if both are meant, pass {role} as an array."
            )
