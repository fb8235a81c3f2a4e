"""The forest and the smooth GLM as one model."""

from .estimator import SpeciesEnsemble

__all__ = ["SpeciesEnsemble"]
