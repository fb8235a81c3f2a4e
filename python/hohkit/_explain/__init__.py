"""Explains a tree ensemble as stable decisions and their network."""

from .call import explain
from .explanation import Explanation

__all__ = ["Explanation", "explain"]
