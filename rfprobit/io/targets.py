"""What a model predicts: its family or, for trees, the target that holds the family."""

import numpy as np

from ..engine.criteria.likelihood import MIN_PENALTY
from ..engine.links import LINKS
from ..families import Binary, Gaussian, Multiclass
from ..frame import ModelFrame
from ..learners.forest.binary_choice import BinaryChoice
from ..learners.forest.classification import Classification
from ..learners.forest.regression import Regression
from .fields import damaged
from .layout import Layout, finite, one_of, positive, real


def _require(suits: object) -> None:
    if not suits:
        raise damaged("its outcome or its regressors do not suit its kind of model")


def gaussian(frame: ModelFrame) -> Layout[Gaussian]:
    _require(not frame.classes and not frame.regressor_names)
    return Layout(Gaussian)


def binary(frame: ModelFrame) -> Layout[Binary]:
    _require(len(frame.classes) == 2 and not frame.regressor_names)
    return Layout(Binary, link=one_of(LINKS))


def regression(frame: ModelFrame) -> Layout[Regression]:
    _require(not frame.classes)
    sizes = len(frame.design.columns), len(frame.regressor_names)
    return Layout(lambda: Regression(*sizes, frame.source.constant))


def classification(frame: ModelFrame) -> Layout[Classification]:
    _require((size := len(frame.classes)) and not frame.regressor_names)
    family = Layout(
        Multiclass,
        costs=finite(size, size).where(
            lambda costs: (np.sign(costs) == 1 - np.eye(size)).all(), "of the wrong sign"
        ),
        priors=positive(size).optional(),
        class_weights=positive(size).named("reweighting"),
    )
    return Layout(Classification, impurity=one_of(("gini", "entropy")), family=family.inline())


def binary_choice(frame: ModelFrame) -> Layout[BinaryChoice]:
    ends = Layout(lambda least, most: (least, most), least=real().of(min), most=real().of(max))
    return Layout(
        BinaryChoice,
        family=binary(frame).inline(),
        penalty=real(MIN_PENALTY, 1e12),
        penalty_type=one_of(("l2", "l1")),
        penalty_center=real(-100, 100),
        shift=real(-100, 100),
        min_gain=real(0).optional(),
        searched=ends.part().optional().named("penalty_range"),
    )
