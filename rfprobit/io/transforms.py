"""What patsy's stateful transforms learnt from the sample."""

from typing import Any

import numpy as np
import patsy.builtins

from .fields import Fields, Record

TRANSFORMS: dict[str, type] = {
    name: getattr(patsy.builtins, name).__patsy_stateful_transform__
    for name in ("center", "standardize", "bs", "cr", "cc", "te")
}
_MAX_DEGREE = 19  # FITPACK, which evaluates the splines, has room for no more


def write_state(name: str, state: dict[str, Any]) -> Record:
    if name == "center":
        return {"mean": np.asarray(state["_sum"] / state["_count"], float)}
    if name == "standardize":
        # As text, since they are long doubles, whose bytes differ between machines.
        mean, squares = (
            [np.format_float_scientific(value) for value in state[key]]
            for key in ("current_mean", "current_M2")
        )
        return {"count": state["current_n"], "mean": mean, "squares": squares}
    arrays = {"knots": state.get("_all_knots"), "constraints": state.get("_constraints")}
    record: Record = {key: np.asarray(a, float) for key, a in arrays.items() if a is not None}
    return record | ({"degree": int(state["_degree"])} if name == "bs" else {})


def read_state(name: str, fields: Fields) -> dict[str, Any]:
    if name == "center":
        return {"_sum": fields.finite("mean", None), "_count": 1}
    if name == "standardize":
        mean, squares = (np.array(fields.texts(key), np.longdouble) for key in ("mean", "squares"))
        return {"current_n": fields.whole("count", 1), "current_mean": mean, "current_M2": squares}
    constraints = fields.finite("constraints", None, None) if "constraints" in fields else None
    if name == "te":
        return {"_constraints": constraints}
    knots = fields.finite("knots", None)
    fields.require(len(knots) > 1 and (knots[:-1] <= knots[1:]).all(), "has knots out of order")
    if name != "bs":
        return {"_all_knots": knots, "_constraints": constraints}
    degree = fields.whole("degree", 0, min(_MAX_DEGREE, len(knots) // 2 - 1))
    return {"_all_knots": knots, "_degree": degree}
