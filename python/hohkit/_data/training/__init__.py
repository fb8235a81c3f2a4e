"""What the methods learn from besides the features: the response, weights, blocks and groups."""

from .response import Response
from .training import Training, design_of

__all__ = ["Response", "Training", "design_of"]
