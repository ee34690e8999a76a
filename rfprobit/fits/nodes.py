"""What the values in a tree's nodes say."""

from typing import Any

import numpy as np
import pandas as pd

from ..families import Binary, Family, Multiclass
from ..frame import ModelFrame


def leaf_terms(frame: ModelFrame) -> dict[str, int]:
    """The coefficients of a node, and their places among its values."""
    places = enumerate(("Intercept", *frame.regressor_names))
    return {name: j for j, name in places if j or frame.source.constant}


def node_estimates(frame: ModelFrame, family: Family, values: np.ndarray) -> dict[str, Any]:
    """Columns for a table of nodes."""
    if isinstance(family, Binary):
        return {"value": values[:, 0], "probability": family.probability(values)}
    if isinstance(family, Multiclass):
        nodes, vote = pd.RangeIndex(len(values)), values[:, -1]
        return {
            "value": frame.outcome.labels(vote, nodes).array,
            "cost": family.expected_costs(values)[nodes, vote.astype(int)],
            **{f"p[{label}]": values[:, k] for k, label in enumerate(frame.classes)},
        }
    if not frame.regressor_names:
        return {"value": values[:, 0]}
    slopes = {f"b[{name}]": values[:, j] for name, j in leaf_terms(frame).items()}
    return slopes | {"lowest": values[:, -2], "highest": values[:, -1]}
