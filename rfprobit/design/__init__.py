"""A formula and a frame, or arrays, to checked arrays: one path for fitting and predicting."""

from .build import sample_from_arrays, sample_from_formula
from .column import Column
from .design import Design
from .outcome import Outcome
from .rows import subgroup_labels, weights_in
from .sample import Sample

__all__ = [
    "Column",
    "Design",
    "Outcome",
    "Sample",
    "sample_from_arrays",
    "sample_from_formula",
    "subgroup_labels",
    "weights_in",
]
