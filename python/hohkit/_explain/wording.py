"""An explanation in plain sentences."""

from collections.abc import Hashable

from .selection import Selection

Names = dict[Hashable, str]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(items: list[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else items[0]


def rule_texts(selection: Selection, names: Names, most: int | None = None) -> list[str]:
    """The decisions' rules, with short names."""
    phrases = {at: level.sentence(names[level.feature]) for at, level in selection.levels.items()}
    return [" and ".join(phrases[at] for at in rule) for rule in selection.rules[:most]]


def findings(selection: Selection, names: Names) -> list[str]:
    if not len(selection):
        return why_empty(selection)
    outcome, best = selection.candidates.outcome, selection.decisions.iloc[0]
    leaders = [names[feature] for feature in selection.features["feature"][:3]]
    predicted = f"the {outcome.quantity} is {best.prediction:.0%}"
    if not outcome.labels:
        predicted = f"{outcome.name} averages {best.prediction:.4g}"
    pairs = [
        f"{names[a]} with {names[b]}" for a, b, *_ in selection.interactions.head(3).itertuples(index=False)
    ]
    return [
        f"The model comes down to {counted(len(selection), 'decision')} on "
        f"{counted(len(selection.features), 'feature')}, covering {selection.coverage:.0%} of the rows.",
        f"{joined(leaders)} {'matter' if len(leaders) > 1 else 'matters'} most.",
        f"The leading decision: where {rule_texts(selection, names, 1)[0]}, {predicted}.",
        f"More than additive: {counted(len(selection.interactions), 'pair')} of features, "
        f"led by {'; '.join(pairs)}."
        if pairs
        else "No pair of features is shown to be more than additive.",
    ]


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
