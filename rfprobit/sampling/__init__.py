"""How the rows were sampled, and what follows for errors, folds and resamples."""

from .design import SamplingDesign

__all__ = ["SamplingDesign"]
