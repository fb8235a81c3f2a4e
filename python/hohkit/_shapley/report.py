"""Shapley values in words, and their page."""

from typing import TYPE_CHECKING

from hohkit._base.words import counted, series
from hohkit._data.taxonomy import short_names
from hohkit._render.labels import short_labels
from hohkit._render.report import Figure, Report, Section, Table

from .attribution import Attribution
from .effects import BINS
from .rows import Rows
from .tables import importance_table, interaction_table

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_MOST_OUTPUTS = 4
_MEAN_SIZE = {"importance": "Mean absolute value"}


def describe(found: Attribution) -> Report:
    target, shown = found.target, found.outputs_by_importance()[:_MOST_OUTPUTS]
    notes = [
        "These values describe the model, which uses some features even if it has only learnt noise. "
        "They are no test of a feature, and no sign of cause. Score the model on held-out rows first."
    ]
    if len(shown) < len(target.outputs):
        notes.append(f"Of {len(target.outputs):,} outputs, the {len(shown)} that vary most are described.")
    sections = [
        Section(_capital(target.quantity(output)), figures_of(found, output)) for output in sorted(shown)
    ]
    return Report(
        title=f"Shapley values of {counted(found.n_rows, 'row')} in {counted(found.n_trees, 'tree')}",
        findings=[_finding(found, output) for output in sorted(shown)],
        notes=notes,
        sections=[*sections, Section("Importance", _tables(found))],
        settings={"scale": target.scale, "outputs": [label for label in target.labels if label is not None]},
        values={"base_values": found.base_values},
    )


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _finding(found: Attribution, output: int) -> str:
    quantity, base = found.target.quantity(output), f"{found.base_values[output]:,.{_digits(found, output)}g}"
    if not (leading := found.leading(output, 3)):
        return f"The model's {quantity} is {base} for every row: no feature moves it."
    sizes = found.importances[output]
    return (
        f"The model's {quantity} starts from {base}. It is moved most by "
        f"{series(short_labels(found.names(leading), 80))}, with {sizes[leading].sum() / sizes.sum():.0%} "
        f"of the importance of the {counted((sizes > 0).sum(), 'feature')} that it uses."
    )


def _digits(found: Attribution, output: int) -> int:
    """Enough that a large number needs no exponent."""
    return min(max(3, len(f"{abs(found.base_values[output]):.0f}")), 15)


def figures_of(found: Attribution, output: int) -> list[Figure]:
    """The figures with their captions. Each is drawn only if it is shown."""

    def beeswarm() -> "Picture":
        from .pictures.beeswarm import draw_beeswarm

        return draw_beeswarm(found, output, 15, None)

    def effects() -> "Picture":
        from .pictures.effects import draw_effects

        return draw_effects(found, output, found.leading(output, 6), BINS, None)

    def waterfall() -> "Picture":
        from .pictures.waterfall import draw_waterfall

        return draw_waterfall(found, output, None, 10, None)

    curves = Figure(
        effects,
        "Over the features' own values",
        caption="Accumulated local effects: how the model's output changes as one feature moves through its "
        "values, in the rows that have such values. Zero is the mean. Equal numbers of rows lie between the "
        "points of a line.",
    )
    if not isinstance(found.source, Rows):
        return [
            Figure(beeswarm, "The leading features", caption="The rows' own values were not saved."),
            curves,
        ]
    return [
        Figure(
            beeswarm,
            "The leading features",
            caption="Each point is a row. To the right of zero, the feature raises that row's prediction.",
        ),
        curves,
        Figure(
            waterfall,
            "The row with the highest prediction",
            caption="Each bar is a feature's Shapley value. Together they lead from the base value, at the "
            "bottom, to the prediction.",
        ),
    ]


def _tables(found: Attribution) -> list[Table]:
    features = importance_table(found).query("importance > 0")
    features.insert(1, "name", found.names(features.index))
    tables = [
        Table(
            features,
            "Features",
            key="importance",
            printed=10,
            columns=list(
                features.columns[1 : 3 + _MOST_OUTPUTS]
                if len(found.target.outputs) <= _MOST_OUTPUTS
                else features.columns[1:3]
            ),
            headings={"name": "Feature", **_MEAN_SIZE},
        )
    ]
    if found.pairs:
        pairs, names = (
            interaction_table(found),
            short_names({n for pair in found.pairs for n in pair}, found.lineages),
        )
        pairs["pair"] = [" × ".join(map(names.__getitem__, found.pairs[at])) for at in pairs.index]
        headings = {"pair": "Pair", **_MEAN_SIZE}
        tables.append(
            Table(
                pairs,
                "Interactions",
                key="interactions",
                printed=5,
                columns=list(headings),
                headings=headings,
            )
        )
    return tables
