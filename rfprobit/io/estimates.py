"""Estimates that need the sample, kept so that a summary can do without it."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..inference.estimands import Estimates
from ..inference.leaf_ols import LeafFit
from .fields import Fields, Record

EffectRows = list[dict[str, Any]]
NodeFits = Mapping[tuple[int, str], LeafFit]  # by the node's number, and the sample


def write_effects(estimates: Estimates, rows: EffectRows) -> Record:
    return {
        "rows": [
            {key: row[key] for key in ("label", "variable", "step", "change")} for row in rows
        ],
        "values": estimates.values,
        "covariance": estimates.covariance,
        "overlap": estimates.overlap,
        "problems": list(estimates.problems),
        "nobs": estimates.n_rows.astype(np.int64),
    }


def read_effects(
    fields: Fields, variables: Collection[str], n_responses: int
) -> tuple[Estimates, EffectRows]:
    rows = [
        {
            "label": one.text("label"),
            "variable": one.one_of("variable", variables),
            "step": one.figure("step"),
            "change": one.text("change"),
        }
        for one in fields.parts("rows")
    ]
    size, problems = len(rows) * n_responses, list(fields.texts("problems"))
    fields.require(len(problems) == size > 0, "must have a problem, or none, for each effect")
    estimates = Estimates(
        values=fields.array("values", "f8", size),
        covariance=fields.array("covariance", "f8", size, size),
        overlap=fields.array("overlap", "f8", size),
        problems=problems,
        n_rows=fields.array("nobs", "i8", size),
    )
    return estimates, rows


def write_node_fits(fits: NodeFits) -> Record:
    return {
        "nodes": np.array([node for node, _ in fits], np.int64),
        "samples": [sample for _, sample in fits],
        "params": np.array([fit.params for fit in fits.values()]),
        "covariance": np.array([fit.cov for fit in fits.values()]),
        "df": np.array([fit.df for fit in fits.values()], np.int64),
        "nobs": np.array([fit.nobs for fit in fits.values()], np.int64),
        "scale": np.array([fit.scale for fit in fits.values()], float),
    }


def read_node_fits(fields: Fields, n_terms: int) -> NodeFits:
    size = len(samples := fields.texts("samples"))
    keys = zip(fields.array("nodes", "i8", size).tolist(), samples, strict=True)
    fits = map(
        LeafFit,
        fields.array("params", "f8", size, n_terms),
        fields.array("covariance", "f8", size, n_terms, n_terms),
        fields.array("df", "i8", size).tolist(),
        fields.array("nobs", "i8", size).tolist(),
        fields.array("scale", "f8", size),
    )
    return dict(zip(keys, fits, strict=True))
