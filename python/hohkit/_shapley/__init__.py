"""Shapley values of tree models, their interaction values, and accumulated local effects."""

from .call import shapley
from .result import ShapleyValues

__all__ = ["ShapleyValues", "shapley"]
