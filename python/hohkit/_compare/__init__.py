"""Compares learners on one table by nested cross-validation."""

from .call import compare_models
from .result import ModelComparison

__all__ = ["ModelComparison", "compare_models"]
