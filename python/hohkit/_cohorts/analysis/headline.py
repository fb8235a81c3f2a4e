"""What a whole analysis claims, and its cautions."""

import pandas as pd

from hohkit._base.words import counted, p_text
from hohkit._explain import wording
from hohkit._explain.held_out import allowing_for_shared_rows
from hohkit._explain.report import Parts
from hohkit._explain.wording import Preamble

from ..association import report as associations
from ..confounders_report import confounding_cautions
from ..validation import report as validation
from .extras import Extras
from .holding import HOLDS, SAME_WAY, UNTESTED

LEVEL = 0.05


def p_value_of(preamble: Preamble, extras: Extras) -> float:
    """Against there being nothing to find. The forest and the associations share the level.

    All else in the headline is claimed only if this passes, so that its many parts add no chances of error.
    """
    forest = 1.0 if preamble.held_out is None else allowing_for_shared_rows(preamble.held_out.p_value)
    return min(1.0, 2 * min(forest, associations.least_q(extras.associations)))


def findings(parts: Parts, preamble: Preamble, extras: Extras) -> list[str]:
    selection, p_value = parts.selection, p_value_of(preamble, extras)
    scores = [
        _test_scores(extras),
        validation.summary(extras.validation) if extras.validation else "",
        _within_cohorts(preamble, extras),
    ]
    design = extras.associations.design
    if p_value > LEVEL:
        weak = f"There is no finding: among so many tests, chance could give this much ({p_text(p_value)})."
        has_leads = len(selection) or extras.associations.is_found.any()
        leads = (
            ["Treat the features and decisions below as leads only."]
            if has_leads
            else associations.findings(extras.associations)
        )
        return list(filter(None, [preamble.warning or weak, *scores, *leads, design]))
    decisions = wording.findings(selection, parts.names, _consistency(extras))
    if preamble.warning:
        decisions = ["Treat the decisions below as leads only."] * bool(len(selection))
    first = preamble.warning.replace("There is nothing to explain", "There is no model to explain")
    features = associations.findings(extras.associations)
    return list(filter(None, [first, *scores, *features, *decisions, design]))


def cautions(parts: Parts, preamble: Preamble, extras: Extras) -> list[str]:
    outcome, roles = parts.selection.candidates.outcome, extras.associations.settings
    if p_value_of(preamble, extras) > LEVEL:
        return list(extras.cautions)
    found = [*extras.cautions]
    if preamble.better_than_chance and extras.validation and extras.validation.p_value > LEVEL:
        found.append(validation.verdict(extras.validation))
    if extras.test and not extras.test.table["low"][0] > extras.test.chance:
        found.append("On the test cohort, the model is not clearly better than chance.")
    return [*found, *extras.associations.cautions, *confounding_cautions(extras.confounding, outcome, roles)]


def _within_cohorts(preamble: Preamble, extras: Extras) -> str:
    """Beside the score in a new cohort, this one would pass for a better estimate of the same thing."""
    summary = preamble.held_out.summary if preamble.held_out else ""
    if not summary or not extras.validation or preamble.warning:
        return summary
    noun = validation.cohort_noun(extras.validation)
    return f"{summary[:-1]}, but there it has learnt from the same {noun}."


def _test_scores(extras: Extras) -> str:
    if (scores := extras.test) is None:
        return ""
    rows = counted(scores.table["n"][0], "row")
    text = f"On the {rows} of the test cohort, the model's {scores.title} is {scores.text(0)}"
    text += f", and that of its decisions alone {scores.text(1)}." if len(scores.table) > 1 else "."
    return text + f" It lacks {extras.n_lacking:,} of the taxa, which count as zeros." * bool(
        extras.n_lacking
    )


def _consistency(extras: Extras) -> str:
    sentences = []
    if (table := extras.by_cohort) is not None and associations.can_repeat(extras.associations):
        noun, counts = wording.one_of(extras.associations.settings["blocks"]), tallies(table)
        repeated = associations.how_many((counts["holds"] > 1).sum(), len(counts))
        sentences.append(f"{repeated} significant in more than one {noun} taken alone.")
    if (table := extras.in_test) is not None:
        holds, same_way = ((table["verdict"] == verdict).sum() for verdict in (HOLDS, SAME_WAY))
        more = f", and {same_way:,} more {'goes' if same_way == 1 else 'go'} the same way" if same_way else ""
        verb = "holds" if holds == 1 else "hold"
        sentences.append(f"In the test cohort, {holds:,} of {len(table):,} {verb}{more}.")
    return " ".join(sentences)


def tallies(table: pd.DataFrame) -> pd.DataFrame:
    """By decision, the number of cohorts in which it can be `tested`, and in which it `holds`."""
    marks = {"tested": table["verdict"] != UNTESTED, "holds": table["holds"]}
    return pd.DataFrame(marks).groupby(table["decision"], sort=False).sum()
