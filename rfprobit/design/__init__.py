"""A formula and a frame, or arrays, to checked arrays: one path for fitting and predicting."""

from rfprobit.design.build import sample_from_arrays, sample_from_formula
from rfprobit.design.column import Column
from rfprobit.design.design import Design
from rfprobit.design.outcome import Outcome
from rfprobit.design.sample import Sample

__all__ = ["Column", "Design", "Outcome", "Sample", "sample_from_arrays", "sample_from_formula"]
