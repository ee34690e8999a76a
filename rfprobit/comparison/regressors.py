"""A statsmodels fit's regressors, as a function of the user's variables."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import patsy

from ..errors import InputError


class Factor(NamedTuple):
    code: str
    levels: list[Any] | None  # of a categorical, the base first


class Regressors(NamedTuple):
    frame: pd.DataFrame  # the variables, on the estimation rows
    matrix: Callable[[pd.DataFrame], np.ndarray]
    levels: Mapping[str, list[Any]]  # of the variables that are categoricals, the base first
    stepped: set[str]  # the variables that any categorical term reads
    source: pd.DataFrame  # all the data's columns, on the estimation rows


def regressors_of(model: Any) -> Regressors:
    return _of_formula(model) if hasattr(model.data, "frame") else _of_arrays(model)


def _of_arrays(model: Any) -> Regressors:
    source = pd.DataFrame(model.exog, columns=list(map(str, model.exog_names)))
    if terms := [n for n in source if re.search(r"\[T\.|^(I|C|Q|np\.\w+)\(.*\)|\w:\w", n)]:
        raise InputError(
            f"it was fitted on a formula's columns, such as {terms[0]!r}, which hide the "
            "variables behind them. Fit it with from_formula."
        )
    frame = source.loc[:, source.nunique() > 1]
    return Regressors(frame, lambda f: source.assign(**f).to_numpy(float), {}, set(), source)


def _of_formula(model: Any) -> Regressors:
    data = model.data
    source = pd.DataFrame(data.frame)
    source = source.iloc[np.delete(np.arange(len(source)), getattr(data, "missing_row_idx", []))]
    spec = getattr(data, "model_spec", None) or data.design_info  # its name before 0.15
    is_patsy = isinstance(spec, patsy.DesignInfo)

    def matrix(frame: pd.DataFrame) -> np.ndarray:
        if is_patsy:
            return np.asarray(patsy.build_design_matrices([spec], frame, NA_action="raise")[0])
        return np.asarray(spec.get_model_matrix(frame, na_action="raise"), float)

    names: dict[str, None] = {}
    levels: dict[str, list[Any]] = {}
    stepped: set[str] = set()
    for factor in _patsy_factors(spec) if is_patsy else _formulaic_factors(spec):
        read, as_it_is = _variables(factor.code, source.columns)
        names |= dict.fromkeys(read)
        if factor.levels is not None:
            stepped.update(read)
            levels |= {read[0]: factor.levels} if as_it_is else {}
    frame = source[list(names)]
    _check_rebuilt(matrix, frame, model.exog)
    return Regressors(frame, matrix, levels, stepped, source)


def _patsy_factors(spec: patsy.DesignInfo) -> Iterator[Factor]:
    # patsy lists categorical terms first, so go by the factors' places in the formula.
    codings = [subterm for subterms in spec.term_codings.values() for subterm in subterms]
    for factor in sorted(spec.factor_infos, key=lambda f: f.origin.start if f.origin else 0):
        levels = spec.factor_infos[factor].categories
        if levels is not None:
            contrasts = (s.contrast_matrices[factor].matrix for s in codings if factor in s.factors)
            base = next((int(k) for m in contrasts for k in np.flatnonzero(~m.any(axis=1))), 0)
            levels = [levels[base], *levels[:base], *levels[base + 1 :]]
        yield Factor(factor.name(), levels)


def _formulaic_factors(spec: Any) -> Iterator[Factor]:
    for factor in dict.fromkeys(f for term in spec.terms for f in term.factors):
        state = spec.factor_contrasts.get(factor)
        levels = state and list(state.levels)
        if state and (base := getattr(state.contrasts, "base", None)) in levels:
            levels.sort(key=lambda level: level != base)
        code = factor.expr
        code = f"`{code}`" if factor.eval_method.value == "lookup" else code
        yield Factor(re.sub(r"`(.*?)`", lambda name: f"Q({name[1]!r})", code), levels)


def _variables(code: str, columns: Iterable[Any]) -> tuple[list[str], bool]:
    """The columns that a factor reads, and whether it is just one of them, or that in C()."""

    def calls(node: ast.AST, function: str) -> bool:
        return isinstance(node, ast.Call) and getattr(node.func, "id", None) == function

    def column(node: Any) -> str | None:
        name = (
            getattr(node.args[0], "value", None) if calls(node, "Q") else getattr(node, "id", None)
        )
        return name if name in columns else None

    root: Any = ast.parse(code, mode="eval").body
    functions = {node.func for node in ast.walk(root) if isinstance(node, ast.Call)}
    read = [name for node in ast.walk(root) if node not in functions and (name := column(node))]
    whole = column(root.args[0] if calls(root, "C") else root)
    return ([whole], True) if whole else (list(dict.fromkeys(read)), False)


def _check_rebuilt(
    matrix: Callable[[pd.DataFrame], np.ndarray], frame: pd.DataFrame, exog: np.ndarray
) -> None:
    """Build the rows apart: a term such as x - x.mean() would hide any change in x."""
    try:
        parts = [matrix(frame.iloc[rows]) for rows in (np.s_[:1], np.s_[1:-1], np.s_[-1:])]
        agrees = np.allclose(np.vstack(parts), exog, 1e-6, 1e-9 * abs(exog).max(axis=0))
    except Exception:  # the formula may run any code
        agrees = False
    if not agrees:
        raise InputError(
            "its regressors cannot be made again from its data. The frame may have changed since "
            "the fit, or a term reads other rows, as x - x.mean() does, or something outside the "
            "frame. Use center() or standardize(), or compute the term as a column first."
        )
