"""Hierarchies of hypotheses: in which contexts does the evidence support a hypothesis?"""

from .comparing import HierarchyComparison, compare_hierarchies
from .expert import expert_hoh
from .machine import machine_hoh
from .result import Hierarchy
from .stability import Stability

__all__ = [
    "Hierarchy",
    "HierarchyComparison",
    "Stability",
    "compare_hierarchies",
    "expert_hoh",
    "machine_hoh",
]
