"""An explanation in plain sentences."""

from collections.abc import Hashable

from hohkit._conditions import counted, series
from hohkit._taxonomy import is_taxon_name, parse_lineage

from .selection import Selection

Names = dict[Hashable, str]


def rule_texts(selection: Selection, names: Names, most: int | None = None) -> list[str]:
    """The decisions' rules, with short names."""
    phrases = {at: level.sentence(names[level.feature]) for at, level in selection.levels.items()}
    return [" and ".join(phrases[at] for at in rule) for rule in selection.rules[:most]]


def findings(selection: Selection, names: Names) -> list[str]:
    if not len(selection):
        return why_empty(selection)
    outcome, best = selection.candidates.outcome, selection.decisions.iloc[0]
    leaders = [names[feature] for feature in selection.features["feature"][:3]]
    study = selection.candidates.study
    if not outcome.labels:
        predicted = f"{outcome.name} averages {best.prediction:.4g}, against {outcome.centre:.4g} overall"
    else:
        usual = (
            "50% in a balanced sample" if study.resampling.balanced else f"{study.values.mean():.0%} overall"
        )
        predicted = f"the {outcome.quantity} is {best.prediction:.0%}, against {usual}"
    return [
        f"The model comes down to {counted(len(selection), 'decision')} on "
        f"{counted(len(selection.features), 'feature')}, covering {selection.coverage:.0%} of the rows.",
        f"{series(leaders)} {'matter' if len(leaders) > 1 else 'matters'} most.",
        f"The leading decision: where {rule_texts(selection, names, 1)[0]}, {predicted}.",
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


def cautions(selection: Selection, by_group: bool) -> list[str]:
    """What a reader must know so as not to overrate the decisions."""
    candidates, found = selection.candidates, []
    if by_group and len(selection):
        found.append(
            "Stability is judged on whole groups, but p-values take rows as independent. "
            "They are too small if a group's rows are alike."
        )
    lineages = [parse_lineage(str(name)) for name in selection.features["feature"] if is_taxon_name(name)]
    if not candidates.lineages and len({lineage[-1].rank for lineage in lineages if lineage}) > 1:
        found.append(
            "The taxa are of several ranks, so a genus may only repeat one of its species. "
            "Give a taxonomy to merge such pairs."
        )
    return found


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
            "Check that the model predicts held-out rows. If it does, try a larger expected_false, a lower "
            "stability, or another number of bins.",
        ]
    return [
        f"No decision is left: {stable:,} were stable, but chance could account for each.",
        "Check that the model predicts held-out rows. If it does, try another number of bins, fewer features "
        "or more rows. Without the screen (significance=None) you can see the stable ones, as leads only.",
    ]
