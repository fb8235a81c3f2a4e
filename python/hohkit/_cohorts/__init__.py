"""From one or several cohorts to findings that replicate."""

from .analysis.call import analyse
from .analysis.result import Analysis
from .association.call import associations
from .association.result import Associations
from .confounders import confounding
from .validation.call import validate
from .validation.result import Validation

__all__ = ["Analysis", "Associations", "Validation", "analyse", "associations", "confounding", "validate"]
