"""Checks of the priors and costs of a classification."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError
from ..limits import MAX_CLASSES

Impurity = Literal["gini", "entropy"]
Priors: TypeAlias = ArrayLike | Mapping[Any, float] | None
Costs: TypeAlias = ArrayLike | pd.DataFrame | None


def checked_priors(priors: Any, classes: Sequence[Any]) -> np.ndarray | None:
    if priors is None:
        return None
    if isinstance(priors, Mapping | pd.Series):
        priors = pd.Series(priors)
        priors = priors.iloc[_places("priors", priors.index, classes)]
    values = _numbers("priors", priors).ravel()
    if len(values) != len(classes) or not (values > 0).all() or abs(values.sum() - 1) > 1e-6:
        raise InputError(
            f"priors must be {len(classes)} positive numbers that sum to one, for the classes "
            f"{list(classes)}, not {values.tolist()}."
        )
    return values / values.sum()


def checked_costs(costs: Any, classes: Sequence[Any]) -> np.ndarray:
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The outcome has {len(classes):,} classes, and may have {MAX_CLASSES:,}. "
            "Merge classes, or fit a regression."
        )
    errors = 1 - np.eye(len(classes))
    if costs is None:
        return errors
    if isinstance(costs, pd.DataFrame):
        costs = costs.iloc[
            _places("costs", costs.index, classes), _places("costs", costs.columns, classes)
        ]
    values = _numbers("costs", costs)
    if not np.array_equal(np.sign(values), errors) or not np.isfinite(values).all():
        raise InputError(
            f"costs must be a {len(classes)} by {len(classes)} matrix with zeros on its diagonal "
            f"and positive numbers elsewhere: rows are predictions, in the order {list(classes)}."
        )
    return values


def _places(name: str, labels: pd.Index, classes: Sequence[Any]) -> list[int]:
    """Where each class is among the labels. A default index means the classes' own order."""
    places = {label: k for k, label in enumerate(labels)}
    if len(labels) == len(classes) and places.keys() == set(classes):
        return [places[label] for label in classes]
    if isinstance(labels, pd.RangeIndex) and labels.start == 0:
        return list(range(len(labels)))
    raise InputError(f"{name} is labelled {list(labels)}, but the classes are {list(classes)}.")


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        return np.array(values, np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, not {values!r}.") from None
