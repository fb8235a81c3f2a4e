"""What the methods learn from besides the features: the response, weights, blocks and groups."""

from .response import Response
from .training import Training

__all__ = ["Response", "Training"]
