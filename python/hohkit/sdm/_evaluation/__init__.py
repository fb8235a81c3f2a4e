"""Scores species models on held-out sites."""

from .call import evaluate
from .result import Evaluation

__all__ = ["Evaluation", "evaluate"]
