"""The whole analysis of a species in one call."""

from .call import analyse
from .result import SpeciesAnalysis

__all__ = ["SpeciesAnalysis", "analyse"]
