"""A species' range, and how it changes under scenarios."""

from .call import project
from .result import Projection

__all__ = ["Projection", "project"]
