"""Hierarchies: in which contexts does the evidence support a hypothesis, or an effect change?"""

from .comparing import HierarchyComparison, compare_hierarchies
from .effects.sizes import effect_sizes
from .expert import expert_hoh
from .machine import machine_hoh
from .mapping import EvidenceMap, evidence_map
from .result import Hierarchy
from .stability import Stability

__all__ = [
    "EvidenceMap",
    "Hierarchy",
    "HierarchyComparison",
    "Stability",
    "compare_hierarchies",
    "effect_sizes",
    "evidence_map",
    "expert_hoh",
    "machine_hoh",
]
