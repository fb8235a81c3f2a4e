"""What an evaluation found, in sentences."""

import numpy as np

from hohkit._base.words import p_text, series

from .learners import BAGGED, LEARNERS, ORDINARY
from .scored import CLEAR_ERRORS, Scored
from .scores import BEST, FIXED

_MOST_NAMED = 4


def findings_of(scored: Scored, name: str | None = None) -> list[str]:
    """The model of this name, or the best, leads."""
    name, tally = name or scored.best, scored.tally
    row, counts = scored.balanced_scores()[name], f"{tally.n_presences:,} presences and {tally.n_others:,}"
    findings = [
        f"From {counts} {tally.others}, the {LEARNERS[name].called} has an AUC of {row.auc:.3f} on "
        f"{held_out_text(scored)}. {_verdict(scored, name)}",
        _null_species(scored, name),
    ]
    if tally.n_target:
        findings.append(
            f"{tally.n_target:,} of the background sites lie where people looked, so the models and their "
            "scores allow for uneven recording."
        )
    if scored.beats_guessing(name) and name == scored.best:
        findings += _leading_predictors(scored)
    findings += _comparison(scored, name)
    if tally.n_revisited:
        findings.append(
            f"{tally.n_revisited:,} of the test sites have the place or the code of a training site. "
            "If they are the same sites, the scores are too high for new ones."
        )
    return list(filter(None, [*findings, tally.units]))


def held_out_text(scored: Scored) -> str:
    if "folds" not in scored.settings:
        return f"{scored.tally.n_scored:,} {'' if scored.tally.n_revisited else 'independent '}test sites"
    if size := scored.settings["block_size"]:
        side = scored.tally.block_side or f"{size:g}"
        return f"held-out sites in {scored.settings['folds']} folds of spatial blocks (side {side})"
    return f"held-out sites in {scored.settings['folds']} stratified folds"


def _verdict(scored: Scored, name: str) -> str:
    if not scored.is_above_chance(name):
        return "That is not clearly better than guessing: do not rely on its curves or its map."
    if not scored.null:
        return "That is clearly above chance."
    spatial = f"(spatial {p_text(scored.null.p_value)})"
    if scored.beats_guessing(name):
        return f"That is more than the clustering of its records explains {spatial}."
    return f"For records so clustered, that is not clearly better than guessing {spatial}."


def _null_species(scored: Scored, name: str) -> str:
    if not (null := scored.null) or not scored.is_above_chance(name):
        return ""
    text = (
        f"Moving the records over the study area made {null.count:,} null species, with a median AUC of "
        f"{np.median(null.areas[1:, 0]):.2f}."
    )
    if scored.beats_guessing(name):
        return text
    return (
        f"{text} The records do not show that these predictors set the range: do not rely on the curves or "
        "the projections."
    )


def _leading_predictors(scored: Scored) -> list[str]:
    if not len(table := scored.importance):
        return []
    clear = table[table["importance"] > np.fmax(0.02, 2 * table["standard_error"])][:2]
    names = [_set_text(label) for label in clear["predictors"]]
    whose = f"The {LEARNERS[scored.best].called}'s"
    return [f"{whose} predictions rest most on {', and then on '.join(names)}."] if names else []


def _set_text(label: str) -> str:
    members = label.split(", ")
    if len(members) > _MOST_NAMED:
        members = [*members[: _MOST_NAMED - 1], f"{len(members) - _MOST_NAMED + 1} more"]
    return f"{series(members)} together" if len(members) > 1 else label


def _comparison(scored: Scored, name: str) -> list[str]:
    """The other learners, and the paper's comparison."""
    others = scored.balanced_scores()
    bagged = others[BAGGED]
    areas = [f"the {LEARNERS[other].called} {row.auc:.3f}" for other, row in others.items() if other != name]
    findings = [f"The other learners' AUCs: {series(areas)}."] if areas else []
    if scored.beats_guessing(scored.best) and _beats_the_glm(scored, scored.best):
        findings[-1] += " The Bagging GLM misses part of the pattern."
        findings[-1] += " For its curves, choose quadratic with terms=." * (scored.model.terms == "linear")
    if name == BAGGED and scored.beats_guessing(BAGGED):
        rows = scored.scores.set_index(["model", "threshold_rule"])
        ordinary, tuned = rows.loc[ORDINARY, FIXED], rows.loc[ORDINARY, BEST]
        findings.append(
            f"At a threshold of 0.5 the Bagging GLM finds {bagged.sensitivity:.0%} of the presences and "
            f"rejects {bagged.specificity:.0%} of the other sites. The ordinary GLM finds "
            f"{ordinary.sensitivity:.0%} at 0.5, and {tuned.sensitivity:.0%} at its best threshold of "
            f"{tuned.threshold:.2g}, where it rejects {tuned.specificity:.0%}."
        )
    return findings


def _beats_the_glm(scored: Scored, name: str) -> bool:
    """Folds differ more than models do, so the same folds are compared where there are enough."""
    first, glm = (scored.balanced_scores()[each] for each in (name, BAGGED))
    gains = scored.tally.fold_areas[name] - scored.tally.fold_areas[BAGGED]
    return bool(
        first.auc - glm.auc > 2 * np.hypot(first.auc_standard_error, glm.auc_standard_error)
        or (gains.mean() > max(0.02, CLEAR_ERRORS * gains.sem()) and len(gains) > 3)
    )
