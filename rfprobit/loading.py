"""Results from a saved file."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import arguments
from .arguments import names_its_arguments
from .design.outline import Outline
from .design.rebuild import rebuild_sample
from .errors import InputError
from .io import targets
from .io.archive import FilePath, read_archive
from .io.fields import Fields, distrusting
from .io.outlines import read_outline
from .models.binary import BinaryChoiceModel
from .models.boosted import BoostedProbit
from .models.crtrees import CRTrees
from .models.forest_arguments import thread_count
from .models.kernel import KernelProbit
from .models.rfprobit import RFProbit
from .models.stacked import StackedProbit
from .results.arrays import Arrays, ArraysWithoutRows
from .results.base import Results
from .results.boosted import BoostedProbitResults
from .results.classification_tree import ClassificationTreeResults
from .results.crforest import ClassificationForestResults, RegressionForestResults
from .results.kernel import KernelProbitResults
from .results.readings import Choices, Reading
from .results.regression_tree import RegressionTreeResults
from .results.rfprobit import RFProbitResults
from .results.stacked import StackedProbitResults


class _Kind(NamedTuple):
    model: type[BinaryChoiceModel | CRTrees]
    results: type[Results]
    read_target: Callable[[Fields, Outline], Any]


_KINDS = {
    kind.results._saved_as: kind
    for kind in (
        _Kind(RFProbit, RFProbitResults, targets.read_binary_choice),
        _Kind(KernelProbit, KernelProbitResults, targets.read_index),
        _Kind(BoostedProbit, BoostedProbitResults, targets.read_index),
        _Kind(StackedProbit, StackedProbitResults, targets.read_index),
        _Kind(CRTrees, RegressionForestResults, targets.read_regression),
        _Kind(CRTrees, RegressionTreeResults, targets.read_regression),
        _Kind(CRTrees, ClassificationForestResults, targets.read_classification),
        _Kind(CRTrees, ClassificationTreeResults, targets.read_classification),
    )
}


@names_its_arguments
def load(
    path: FilePath,
    data: Any = None,
    functions: Mapping[str, Any] | None = None,
    *,
    subset: Any = None,
    weights: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """The results that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path
    data : DataFrame, (endog, exog) or (endog, exog, regressors), optional
        The estimation sample, for whatever needs it. Other or changed data are refused.
    functions : dict, optional
        Your own functions and objects that the formula uses, by their names in it.
    subset, weights, groups : optional
        With `data`, as in fitting. Leave out weights that were given by a column's name, and
        groups that are a column of `data`.
    n_jobs : int or None
        The number of threads. None uses every core.
    """
    if not isinstance(functions, Mapping | None):
        raise arguments.refuse("functions", functions, "a dict by name, such as {'f': f}")
    if data is None and any(given is not None for given in (subset, weights, groups)):
        raise InputError("subset, weights and groups describe the rows of data: give data too.")
    fields, n_jobs = read_archive(path), thread_count(n_jobs)
    with distrusting():
        if (name := fields.text("kind")) not in _KINDS:
            raise InputError(
                f"The file holds a {name!r}, which this release does not know. It may be from a "
                "newer rfprobit: upgrade to load it."
            )
        kind, weights_name = _KINDS[name], fields.optional_text("weights_column")
        outline = read_outline(fields.part("sample"), functions or {})
        target = kind.read_target(fields.part("target"), outline)
    arrays: Arrays = ArraysWithoutRows(outline, weights_name)
    if data is not None:
        weights = weights_name if weights is None else weights
        arrays = Arrays(rebuild_sample(outline, data, subset, weights, groups), weights_name)
    with distrusting():
        return kind.results._from_record(*_model(kind.model, arrays, target), fields, n_jobs)


def _model(
    kind: type[BinaryChoiceModel | CRTrees], arrays: Arrays, target: Any
) -> tuple[Any, Reading]:
    """The model, as its constructor would leave it, and the reading of its results."""
    model, sample = object.__new__(kind), arrays.sample
    model.arrays, classes = arrays, sample.outcome.classes or ()
    if isinstance(model, BinaryChoiceModel):
        model.link, model.event = getattr(target, "family", target).link, classes[1]
        return model, Choices(target, sample.outcome)
    model.classification, model.constant = bool(classes), sample.constant
    model.regressor_names = [column.name for column in arrays.columns[arrays.data.n_splitting :]]
    # An honest tree's own target is for its learning sample.
    rows = arrays.data
    model._target = target.on_rows(rows, np.arange(rows.n_rows)) if arrays.has_rows else target
    return model, model._reading(target)
