"""An explanation in plain sentences."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from hohkit._base.words import counted, series
from hohkit._core import __version__
from hohkit._data.taxonomy import is_taxon_name, parse_lineage

from .held_out import HeldOut
from .selection import Selection

Names = dict[Hashable, str]


@dataclass(frozen=True)
class Preamble:
    """What is said before any decision."""

    held_out: HeldOut | None = None
    #: The groups, blocks and covariates, in a sentence.
    design: str = ""
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    @property
    def scores(self) -> dict[str, float]:
        return {} if self.held_out is None else {**self.held_out.scores, "p_value": self.held_out.p_value}

    @property
    def better_than_chance(self) -> bool | None:
        return None if self.held_out is None else not self.warning

    @property
    def warning(self) -> str:
        return self.held_out.warning if self.held_out else ""


def headline(selection: Selection, names: Names, preamble: Preamble) -> list[str]:
    score = preamble.held_out.summary if preamble.held_out else ""
    found = findings(selection, names)
    if preamble.warning:
        found = ["Treat the decisions below as leads only.", *found] if len(selection) else []
    return list(filter(None, [preamble.warning, score, preamble.design, *found]))


def rule_texts(selection: Selection, names: Names) -> list[str]:
    """The decisions' rules, with short names."""
    phrases = {at: level.sentence(names[level.feature]) for at, level in selection.levels.items()}
    return [" and ".join(phrases[at] for at in rule) for rule in selection.rules]


def findings(selection: Selection, names: Names, remark: str | None = None) -> list[str]:
    """A `remark` on the decisions follows their count, in place of the features that matter most."""
    if not len(selection):
        return why_empty(selection)
    outcome, best = selection.candidates.outcome, selection.observed["prediction"][selection.shown[0]]
    leaders = [names[feature] for feature in selection.features["feature"][:3]]
    if not outcome.labels:
        predicted = f"{outcome.name} averages {best:.4g}, against {outcome.centre:.4g} overall"
    else:
        predicted = f"the {outcome.quantity} is {best:.0%}, against {selection.candidates.mean:.0%} overall"
    size = (
        f"The model comes down to {counted(len(selection.shown), 'decision')} on "
        f"{counted(len(selection.features), 'feature')}, covering {selection.coverage:.0%} of the rows."
    )
    most = f"{series(leaders)} {'matter' if len(leaders) > 1 else 'matters'} most."
    return [
        *([f"{size} {remark}"] if remark else [size, most]),
        f"The leading decision: where {rule_texts(selection, names)[selection.shown[0]]}, {predicted}.",
        _joint_effects(selection, names),
    ]


def _joint_effects(selection: Selection, names: Names) -> str:
    if selection.edges.empty:
        return (
            "The network has no edges: every decision rests on a single feature. "
            "Joint effects take more rows to show, so this does not rule them out."
        )
    if selection.interactions.empty:
        return "Some features act jointly, but no pair is shown to be more than additive."
    pairs = selection.interactions.head(3).itertuples(index=False)
    return (
        f"More than additive: {counted(len(selection.interactions), 'pair')} of features, "
        f"led by {'; '.join(f'{names[a]} with {names[b]}' for a, b, *_ in pairs)}."
    )


def notes(selection: Selection, preamble: Preamble) -> list[str]:
    candidates, found = selection.candidates, list(preamble.notes)
    lineages = [parse_lineage(str(name)) for name in selection.features["feature"] if is_taxon_name(name)]
    if not candidates.lineages and len({lineage[-1].rank for lineage in lineages if lineage}) > 1:
        found.append(
            "The taxa are of several ranks, so a genus may only repeat one of its species. "
            "Give a taxonomy to merge such pairs."
        )
    if count := len(selection.merged):
        found.append(f"{counted(count, 'ancestor')} merged into descendants that carry the same signal.")
    if length := candidates.cut_at:
        found.append(f"The trees are large, so each path was read to its first {length} features.")
    return found


def methods(selection: Selection, settings: dict[str, Any]) -> str:
    limits = selection.thresholds
    text = (
        f"The model's {settings['trees']:,} trees were reduced to decisions after endoR (Ruaud et al. 2022), "
        f"with hohkit {__version__}."
    )
    if settings["resamples"]:
        text += (
            f" A decision had to rank among the best in {limits.stability:.0%} of {settings['resamples']:,} "
            f"resamples of the {'groups' if settings['by_group'] else 'rows'}."
        )
    if limits.significance is None:
        return f"{text} Decisions were not tested."
    return (
        f"{text} Each decision and each of its conditions had to be significant at {limits.significance:g}, "
        f"allowing for all that could have been found{design_clause(settings)}."
    )


def design_clause(roles: dict[str, Any]) -> str:
    """The groups, blocks and covariates of a test, to end a sentence of methods."""
    groups, blocks, covariates = map(roles.get, ("groups", "blocks", "covariates"))
    parts = [
        *([f"within each {one_of(blocks)}"] if blocks is not None else []),
        *([f"given {series(covariates)}"] if covariates else []),
        *([f"with each {one_of(groups)} as one unit"] if groups is not None else []),
    ]
    return "".join(f", {part}" for part in parts)


def one_of(column: Hashable) -> str:
    """What one value of a column is called. Values that had no name bear that of their argument."""
    return str(column)[:-1] if column in ("groups", "blocks", "cohorts") else str(column)


def why_empty(selection: Selection) -> list[str]:
    """What was lost at which step, and what to try."""
    extracted, stable = selection.candidates.n_extracted, selection.arrays["n_stable"]
    if not extracted:
        return [
            "There are no decisions: no split of the model separates the levels of a feature.",
            "If the model has splits, try more bins or your own cut points.",
        ]
    if not stable:
        return [
            f"No decision is left: none of the model's {extracted:,} is stable across resamples.",
            "A larger expected_false= or a lower stability= lets more through to the screen.",
        ]
    return [
        f"No decision is left: {stable:,} were stable, but chance could account for each.",
        "Without the screen (significance=None) you can see them, as leads only.",
    ]
