"""One call for what the command can ask: an expert's hierarchy, the machine's, or both."""

from dataclasses import replace
from typing import Any, Literal

from hohkit._render.report import Report

from .comparing import compare_hierarchies
from .expert import expert_hoh
from .machine import machine_hoh
from .result import Hierarchy


def analyse(
    evidence: Any,
    levels: Any,
    together: Literal["grow", "compare"] | None,
    resamples: int | None,
    *,
    reading: dict[str, Any],
    expert_options: dict[str, Any],
    machine_options: dict[str, Any],
    look: dict[str, Any],
    run: dict[str, Any],
) -> tuple[Report, Hierarchy]:
    """The report, with its result; and a hierarchy of it. `reading` and `run` are for both kinds."""
    expert = expert_hoh(evidence, levels=levels, **reading, **expert_options, **run) if levels else None
    if expert and not together:
        hierarchy = expert
    else:
        # A plan's file may say how to read the table, which then holds for the machine too.
        given = expert.nesting("The machine").evidence.given if expert else {}
        reading = reading | {name: value for name, value in given.items() if name in reading}
        start = expert if together == "grow" else None
        hierarchy = machine_hoh(evidence, start=start, **reading, **machine_options, **run)
    if expert and together == "compare":
        comparison = compare_hierarchies(expert, hierarchy, **run)
        return replace(comparison.report(**look), result=comparison), hierarchy
    stability = hierarchy.stability(resamples, **run) if resamples else None
    return replace(hierarchy.report(stability, **look), result=hierarchy), hierarchy
