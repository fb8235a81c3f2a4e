"""Maps of a model's predictions."""

from .call import predict_map
from .result import SuitabilityMap

__all__ = ["SuitabilityMap", "predict_map"]
