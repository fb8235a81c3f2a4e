"""Hierarchies of hypotheses: in which contexts does the evidence support a hypothesis?"""

from .comparison import compare_hierarchies
from .expert import expert_hoh
from .machine import machine_hoh

__all__ = ["compare_hierarchies", "expert_hoh", "machine_hoh"]
