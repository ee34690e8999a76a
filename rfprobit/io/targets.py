"""What a model predicts, and what its trees' nodes hold for that."""

from typing import Any

import numpy as np

from ..design.outline import Outline
from ..engine.criteria.likelihood import MIN_PENALTY
from ..engine.links import LINKS
from ..families import Binary, Multiclass
from ..learners.forest.binary_choice import BinaryChoice
from ..learners.forest.classification import Classification
from ..learners.forest.regression import Regression
from ..learners.forest.target import Target
from .fields import Fields, Record


def write_target(target: Any) -> Record:
    if isinstance(target, Regression):
        return {}
    if isinstance(target, Classification):
        return {
            "impurity": target.impurity,
            "costs": target.family.costs,
            "priors": target.family.priors,
            "class_weights": target.family.reweighting,
        }
    if not isinstance(target, BinaryChoice):
        return {"link": target.link}
    least, most = target.penalty_range or (None, None)
    return {
        "link": target.family.link,
        "penalty": target.penalty,
        "penalty_type": target.penalty_type,
        "penalty_center": target.penalty_center,
        "shift": target.shift,
        "min_gain": target.min_gain,
        "searched": target.penalty_range and {"least": least, "most": most},
    }


def read_regression(fields: Fields, outline: Outline) -> Regression:
    fields.require(outline.outcome.classes is None, "is a regression, but there are classes")
    n_regressors = len(outline.regressors.columns) if outline.regressors else 0
    return Regression(len(outline.design.columns), n_regressors, outline.constant)


def read_classification(fields: Fields, outline: Outline) -> Classification:
    n_classes = _count_classes(fields, outline)
    costs = fields.finite("costs", n_classes, n_classes)
    priors = fields.finite("priors", n_classes) if "priors" in fields else None
    weights = fields.finite("class_weights", n_classes)
    positive = (weights > 0).all() and (priors is None or (priors > 0).all())
    fields.require(positive, "has class weights or priors that are not positive")
    fields.require((np.sign(costs) == 1 - np.eye(n_classes)).all(), "has costs of the wrong sign")
    return Classification(
        fields.one_of("impurity", ("gini", "entropy")), Multiclass(costs, priors, weights)
    )


def read_index(fields: Fields, outline: Outline) -> Binary:
    fields.require(_count_classes(fields, outline) == 2, "needs an outcome with two values")
    return Binary(fields.one_of("link", LINKS))


def read_binary_choice(fields: Fields, outline: Outline) -> BinaryChoice:
    searched = fields.part("searched") if "searched" in fields else None
    return BinaryChoice(
        read_index(fields, outline),
        fields.real("penalty", MIN_PENALTY, 1e12),
        fields.one_of("penalty_type", ("l2", "l1")),
        fields.real("penalty_center", -100, 100),
        fields.real("shift", -100, 100),
        None if searched is None else (searched.real("least"), searched.real("most")),
        min_gain=fields.real("min_gain", 0) if "min_gain" in fields else None,
    )


def read_node_values(fields: Fields, target: Target, n_nodes: int) -> np.ndarray:
    if isinstance(target, Classification):
        values = fields.finite("values", n_nodes, target.family.n_classes + 1)
        votes = np.isin(values[:, -1], np.arange(target.family.n_classes))
        fields.require(votes.all(), "has a vote for a class that does not exist")
        return values
    n_regressors = target.n_regressors if isinstance(target, Regression) else 0
    return fields.finite("values", n_nodes, n_regressors + 3 if n_regressors else 1)


def _count_classes(fields: Fields, outline: Outline) -> int:
    classes = outline.outcome.classes or ()
    fields.require(classes and outline.regressors is None, "needs classes, and no regressors")
    return len(classes)
