"""The report of an evaluation."""

from functools import partial
from typing import TYPE_CHECKING

from hohkit._render.report import Figure, Report, Section, Table

from .learners import BAGGED, LEARNERS, ORDINARY, is_clearly_higher
from .scored import CLEAR_ERRORS, Scored
from .scores import BEST, FIXED

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_FEW_PRESENCES = 30

_SCORE_HEADINGS = {
    "model": "Model",
    "auc": "AUC",
    "auc_standard_error": "± s.e.",
    "threshold": "Threshold",
    "threshold_rule": "Rule",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "tss": "TSS",
}
_SCORE_FORMATS = dict.fromkeys(["auc", "auc_standard_error", "threshold"], ".3f") | dict.fromkeys(
    ["sensitivity", "specificity", "tss"], ".2f"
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
    "AUC is the chance that a presence is ranked above an absence: 0.5 is guessing. A site is called a "
    "presence if its score is above the threshold. Sensitivity is the share of presences so found, "
    "specificity the share of absences rightly rejected, and the true skill statistic (TSS) their sum less 1."
)
_THRESHOLDS_EXPLAINED = (
    "Balanced draws put even odds at 0.5, but the ordinary GLM seldom reaches 0.5 for a rare species. Much "
    "of the difference is only that, so the ordinary GLM is also shown at the threshold with the best TSS "
    "on its own training sites."
)
_INTERVALS_EXPLAINED = (
    "The 95% intervals count the sampling of presences and absences alike, with each {} as one unit. Each "
    "holds on its own: among twenty predictors without an effect, expect one to exclude zero."
)


def report_of(scored: Scored) -> Report:
    scores = Table(scored.scores, key="scores", printed=4, headings=_SCORE_HEADINGS, formats=_SCORE_FORMATS)
    roc = Figure(partial(_roc, scored), "ROC curves", caption="Dots mark the thresholds in the table.")
    sections = [
        Section("Accuracy on held-out sites", [scores, _SCORES_EXPLAINED, _THRESHOLDS_EXPLAINED, roc])
    ]
    if scored.rows and scored.rows.coordinates is not None:
        sections.append(Section("Sites", [Figure(partial(_sites, scored))]))
    notes = list(scored.notes)
    if (rarer := scored.tally.n_rarer) < _FEW_PRESENCES:
        notes.insert(0, f"The rarer class has only {rarer} sites, so every score is uncertain.")
    return Report(
        title=f"Where {scored.species or 'the species'} occurs",
        findings=findings_of(scored),
        notes=notes,
        sections=[*sections, _predictors(scored)],
        settings={name: value for name, value in scored.settings.items() if value is not None},
        values={
            "presences": scored.tally.n_presences,
            "absences": scored.tally.n_others,
            "best_model": scored.best,
        },
        p_value=scored.p_value,
    )


def _predictors(scored: Scored) -> Section:
    summary = scored.model.summary()
    columns = [name for name in _TERM_HEADINGS if name in summary]
    columns = columns if summary["left_out"].any() else columns[:-1]
    unit = "block of the map" if scored.tally.has_blocks else "site"
    held = "Other predictors are held at their median, or commonest level, among the presences."
    return Section(
        "Predictors in the Bagging GLM",
        [
            *([_INTERVALS_EXPLAINED.format(unit)] if "low" in summary else []),
            Figure(scored.model.plot_responses, "Response curves", caption=held),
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


def _held_out(scored: Scored) -> str:
    if "folds" not in scored.settings:
        return f"{scored.tally.n_scored:,} {'' if scored.tally.n_revisited else 'independent '}test sites"
    if size := scored.settings["block_size"]:
        side = f"{size:,.0f}" if size >= 100 else f"{size:.3g}"
        return f"held-out sites in {scored.settings['folds']} folds of spatial blocks (side {side})"
    return f"held-out sites in {scored.settings['folds']} stratified folds"


def findings_of(scored: Scored) -> list[str]:
    others = scored.balanced_scores()
    bagged = others.pop(BAGGED)
    ordinary, tuned = (
        scored.scores.set_index(["model", "threshold_rule"]).loc[ORDINARY, rule] for rule in (FIXED, BEST)
    )
    counts = f"{scored.tally.n_presences:,} presences and {scored.tally.n_others:,} absences"
    findings = [f"From {counts}, the Bagging GLM has an AUC of {bagged.auc:.3f} on {_held_out(scored)}."]
    if scored.beats_guessing(BAGGED):
        findings.append(
            f"At a threshold of 0.5 it finds {bagged.sensitivity:.0%} of the presences and rejects "
            f"{bagged.specificity:.0%} of the absences. The ordinary GLM finds "
            f"{ordinary.sensitivity:.0%} at 0.5, and {tuned.sensitivity:.0%} at its best threshold of "
            f"{tuned.threshold:.2g}, where it rejects {tuned.specificity:.0%}."
        )
    else:
        findings.append("That is not clearly better than guessing: do not rely on its curves or its map.")
    for name, row in others.items():
        findings.append(f"The {LEARNERS[name].called} has an AUC of {row.auc:.3f}.")
        if not scored.beats_guessing(name):
            findings[-1] += " That is not clearly above chance."
        elif is_clearly_higher(row, bagged) or _wins_the_folds(scored, name):
            findings[-1] += " That is clearly higher, so the GLM misses part of the pattern."
            findings[-1] += (
                " For its curves, choose quadratic with terms=." if scored.model.terms == "linear" else ""
            )
    if scored.tally.n_revisited:
        findings.append(
            f"{scored.tally.n_revisited:,} of the test sites have the place or the code of a training site. "
            "If they are the same sites, the scores are too high for new ones."
        )
    return findings + ([sentence] if (sentence := scored.tally.units) else [])


def _wins_the_folds(scored: Scored, name: str) -> bool:
    """Folds differ more than models do, so the same folds are compared."""
    gains = scored.tally.fold_areas[name] - scored.tally.fold_areas[BAGGED]
    return bool(gains.mean() > max(0.02, CLEAR_ERRORS * gains.sem()) and len(gains) > 3)


def _roc(scored: Scored) -> "Picture":
    from .plots import plot_roc

    return plot_roc(scored, None)


def _sites(scored: Scored) -> "Picture":
    from .plots import plot_sites

    return plot_sites(scored, None)
