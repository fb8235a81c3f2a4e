"""The report of an evaluation."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hohkit._render.report import Figure, Report, Section, Table

from .findings import findings_of
from .learners import BAGGED, LEARNERS
from .methods import methods_of
from .scored import Scored

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_FEW_PRESENCES = 30

_SCORE_HEADINGS = {
    "model": "Model",
    "auc": "AUC",
    "auc_standard_error": "± s.e.",
    "boyce": "Boyce",
    "threshold": "Threshold",
    "threshold_rule": "Rule",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "tss": "TSS",
    "rule": "Rule",
}
_SCORE_FORMATS = dict.fromkeys(["auc", "auc_standard_error", "threshold"], ".3f") | dict.fromkeys(
    ["sensitivity", "specificity", "tss", "boyce"], ".2f"
)
_TERM_HEADINGS = {
    "term": "Term",
    "mean": "Mean coefficient",
    "low": "95% from",
    "high": "to",
    "effect": "Standardised",
    "left_out": "Left out",
}
_SCORES_EXPLAINED = (
    "AUC is the chance that a presence is ranked above another site: 0.5 is guessing. A site is called a "
    "presence if its score is above the threshold. Sensitivity is the share of presences so found, "
    "specificity the share of other sites that are rejected, and the true skill statistic (TSS) their sum "
    "less 1. The Boyce index, from −1 to 1, says how steadily presences grow denser as suitability rises."
)
_NULL_EXPLAINED = (
    "Almost any cluster of records can be told from its surroundings by layers that vary smoothly, whether "
    "or not they matter to the species. Each null species has the same pattern of records, turned and moved "
    "to another part of the study area. One quick, smooth GLM is cross-validated for each, and for the "
    "species. The p-value counts those that are predicted as well, overall and within regions of the map."
)
_RULES_EXPLAINED = (
    "The rule tss takes the threshold with the highest true skill statistic, and the rule omission the one "
    "that leaves out a tenth of the presences. Both come from cross-validation. No rate is of the sites that "
    "chose its threshold."
)
_IMPORTANCE_EXPLAINED = (
    "How much held-out AUC is lost when a predictor is shuffled. Correlated predictors are shuffled "
    "together, since each could stand in for the others. Importance is no proof of a cause."
)
_CURVES_EXPLAINED = (
    "Predictors that are collinear with the one shown move along as they do among the sites, so a "
    "starred curve shows their joint effect. The others are held at a typical presence."
)
_ORDINARY_EXPLAINED = (
    "Balanced draws put even odds at 0.5, but the ordinary GLM seldom reaches 0.5 for a rare species. Much "
    "of the difference is only that, so the ordinary GLM is also shown at the threshold with the best TSS "
    "on its own training sites."
)
_INTERVALS_EXPLAINED = (
    "The 95% intervals count the sampling of presences and other sites alike, with each {} as one unit. Each "
    "holds on its own: among twenty predictors without an effect, expect one to exclude zero."
)


def report_of(scored: Scored, name: str | None = None, methods: str | None = None) -> Report:
    """The model of this name, or the best, leads."""
    tally, notes = scored.tally, list(scored.notes)
    if tally.n_rarer < _FEW_PRESENCES:
        notes.insert(0, f"The rarer class has only {tally.n_rarer} sites, so every score is uncertain.")
    sections = [_accuracy(scored), _null_species(scored), _thresholds(scored), _importance(scored)]
    if scored.rows and scored.rows.coordinates is not None:
        sections.append(Section("Sites", [Figure(_drawn("plot_sites", scored))]))
    sections += [_predictors(scored), Section("Methods", [methods := methods or methods_of(scored)])]
    return Report(
        title=f"Where {scored.species or 'the species'} occurs",
        findings=findings_of(scored, name),
        notes=notes,
        sections=list(filter(None, sections)),
        settings={key: value for key, value in scored.settings.items() if value is not None},
        values={
            "presences": tally.n_presences,
            "absences": tally.n_others,
            "has_background": tally.has_background,
            "best_model": scored.best,
            "p_spatial": scored.p_spatial,
            "methods": methods,
        },
        p_value=scored.p_value,
    )


def _accuracy(scored: Scored) -> Section:
    columns = [name for name in _SCORE_HEADINGS if name in scored.scores]
    scores = Table(
        scored.scores,
        key="scores",
        printed=6,
        columns=columns,
        headings=_SCORE_HEADINGS,
        formats=_SCORE_FORMATS,
    )
    roc = Figure(_drawn("plot_roc", scored), "ROC curves", caption="Dots mark the thresholds in the table.")
    return Section("Accuracy on held-out sites", [scores, _SCORES_EXPLAINED, _ORDINARY_EXPLAINED, roc])


def _null_species(scored: Scored) -> Section | None:
    figure = Figure(_drawn("plot_null_species", scored))
    return Section("Against null species", [_NULL_EXPLAINED, figure]) if scored.null else None


def _thresholds(scored: Scored) -> Section | None:
    if not len(scored.thresholds):
        return None
    table = Table(scored.thresholds, key="thresholds", headings=_SCORE_HEADINGS, formats=_SCORE_FORMATS)
    return Section("Thresholds", [_RULES_EXPLAINED, table])


def _importance(scored: Scored) -> Section | None:
    if not len(scored.importance):
        return None
    headings = {"predictors": "Predictors", "importance": "AUC lost", "standard_error": "± s.e."}
    formats = dict.fromkeys(["importance", "standard_error"], ".3f")
    blocks: list[Any] = [
        _IMPORTANCE_EXPLAINED,
        Figure(_drawn("plot_importance", scored), "Importance"),
        Table(scored.importance, key="importance", headings=headings, formats=formats),
    ]
    if scored.best != BAGGED:
        blocks.append(Figure(scored.best_model.plot_responses, "Response curves", caption=_CURVES_EXPLAINED))
    return Section(f"What the {LEARNERS[scored.best].called} rests on", blocks)


def _predictors(scored: Scored) -> Section:
    summary = scored.model.summary()
    columns = [name for name in _TERM_HEADINGS if name in summary]
    columns = columns if summary["left_out"].any() else columns[:-1]
    unit = "block of the map" if scored.tally.block_side else "site"
    return Section(
        "Predictors in the Bagging GLM",
        [
            *([_INTERVALS_EXPLAINED.format(unit)] if "low" in summary else []),
            Figure(scored.model.plot_responses, "Response curves", caption=_CURVES_EXPLAINED),
            Figure(scored.model.plot_coefficients, "Coefficients", caption=_first_levels(scored)),
            Table(
                summary,
                key="coefficients",
                columns=columns,
                headings=_TERM_HEADINGS,
                formats={"effect": ".2f"},
            ),
        ],
    )


def _first_levels(scored: Scored) -> str:
    schema = scored.model.domain_.schema
    firsts = [f"{schema.names[j]}={type_.levels[0]}" for j, type_ in schema.types.items() if type_.levels]
    return f"Other levels are compared with {', '.join(firsts)}." if firsts else ""


def _drawn(plot: str, scored: Scored) -> Callable[[], "Picture"]:
    def draw() -> "Picture":
        from . import plots

        return getattr(plots, plot)(scored, None)

    return draw
