"""A validation in words, tables and figures."""

from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from hohkit._base.words import counted, p_text, series
from hohkit._core import __version__
from hohkit._explain.wording import one_of
from hohkit._render.report import Figure, Report, Section, Table

from ..confounders_report import confounding_cautions, confounding_sections
from .scored import Scores, Validated

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

LEVEL = 0.05
#: With more, the curves have no colours of their own.
MOST_COLOURED = 6
_MOST_DRAWN, _MOST_NAMED = 100, 5


def describe(found: Validated) -> Report:
    paragraph, outcome = f"{methods(found)} The software was hohkit {__version__}.", found.held_out.outcome
    return Report(
        title=f"Does a model of {outcome.name} hold in a new {cohort_noun(found)}?",
        findings=list(filter(None, [verdict(found), summary(found), _transfer(found), found.design])),
        cautions=confounding_cautions(found.confounding, outcome, found.settings, adjustable=False),
        notes=[*found.notes, *notes(found)],
        sections=[
            Section("Held-out cohorts", blocks_of(found, "", printed=30)),
            *confounding_sections(found.confounding, outcome, found.settings),
            Section("Methods", [paragraph]),
        ],
        settings=found.settings,
        values={"methods": paragraph},
        p_value=found.p_value,
    )


def cohort_noun(found: Validated) -> str:
    return one_of(found.settings["blocks"])


def verdict(found: Validated) -> str:
    covariates = found.settings["covariates"]
    given = f", given {series(covariates)}" if covariates else ""
    name = found.held_out.outcome.name
    how = f"predicts {name} better than chance"
    if found.p_value > LEVEL:
        how = f"is not clearly better than chance at predicting {name}"
    return f"In a new {cohort_noun(found)}, {found.learner} {how}{given} ({p_text(found.p_value)})."


def summary(found: Validated) -> str:
    scores = found.held_out
    table = scores.table.dropna(subset=scores.metric).sort_values(scores.metric, kind="stable")
    start = f"With each {cohort_noun(found)} left out in turn"
    if table.empty:
        return f"{start}, none can be scored."
    labels = [
        label if isinstance(label, str) else f"{cohort_noun(found)} {label}" for label in table["cohort"]
    ]
    worst, best = (f"{table[scores.metric].iloc[at]:.2f} in {labels[at]}" for at in (0, -1))
    if len(table) == 1:
        return f"{start}, the {scores.title} is {best}, the only one that can be scored."
    return f"{start}, the mean {scores.title} is {table[scores.metric].mean():.2f}, from {worst} to {best}."


def _transfer(found: Validated) -> str:
    if found.transfer is None:
        return ""
    cells, size = pd.Series(found.transfer.to_numpy().ravel()), len(found.transfer)
    own = cells.index % (size + 1) == 0
    if cells[own].isna().all() or cells[~own].isna().all():
        return ""
    return (
        f"A model of one {cohort_noun(found)} alone averages {cells[own].mean():.2f} within it, and "
        f"{cells[~own].mean():.2f} in the others."
    )


def notes(found: Validated) -> list[str]:
    table = found.held_out.table
    unscored = table.loc[table[found.held_out.metric].isna(), "cohort"].tolist()
    if not unscored:
        return []
    names = series(unscored) if len(unscored) <= _MOST_NAMED else counted(len(unscored), "cohort")
    return [f"No score for {names}: the response never varies there, or in all the rest."]


def methods(found: Validated) -> str:
    scores, noun = found.held_out, cohort_noun(found)
    size = f" of {found.settings['trees']:,} trees" if "trees" in found.settings else ""
    turns = f"in one of {found.n_parts} parts" if found.n_parts else "in turn"
    left_out = f"Each {noun} ({len(scores.table):,} in all) was left out {turns}"
    interval = "DeLong's variance" if scores.outcome.labels else "the delta method"
    units = f", with each {one_of(found.settings['groups'])} as one unit" if found.settings["groups"] else ""
    return (
        f"{left_out}, and predicted by {found.learner}{size} that was fitted to the rest. The 95% intervals "
        f"of the {scores.title} rest on {interval}{units}."
    )


def blocks_of(found: Validated, warning: str, printed: int) -> list[Figure | Table]:
    scores, noun = found.held_out, cohort_noun(found)
    curves = curves_figure(scores, warning, f"Each {noun}, predicted from the others")
    dots = Figure(
        partial(_draw, "scores", scores, warning),
        f"Each {noun}, predicted from the others",
        caption="Lines are 95% intervals.",
    )
    figures = [curves] if len(scores.table) <= MOST_COLOURED else [dots, curves_figure(scores, warning, "")]
    blocks: list[Figure | Table] = [
        *figures[len(scores.table) > _MOST_DRAWN :],
        scores_table(scores, f"{scores.title} by held-out {noun}", "validation", noun, printed),
    ]
    if found.transfer is not None:
        pairs = (
            found.transfer.stack(future_stack=True)
            .rename(scores.metric)
            .rename_axis(["trained_on", "tested_on"])
            .reset_index()
        )
        caption = (
            f"Each row's model learnt from one {noun}. The framed cells hold out rows of that {noun} itself."
        )
        table = Table(
            pairs,
            "The same as a table",
            folded=True,
            key="transfer",
            formats={scores.metric: ".2f"},
            headings={"trained_on": "trained on", "tested_on": "tested on", scores.metric: scores.title},
        )
        blocks.append(
            Figure(
                partial(_draw, "transfer", scores, found.transfer),
                f"From one {noun} to another",
                caption=caption,
            )
        )
        blocks.append(table)
    return blocks


def curves_figure(scores: Scores, warning: str, title: str) -> Figure:
    caption = "ROC curves. The diagonal is chance."
    if not scores.outcome.labels:
        caption = "Each point is the mean of rows with like predictions. On the diagonal, they are right."
    return Figure(partial(_draw, "curves", scores, warning), title, caption=caption)


def scores_table(scores: Scores, title: str, key: str, heading: str, printed: int) -> Table:
    first, labels = scores.table.columns[0], scores.outcome.captions
    last = {"n_positive": f"of which {labels[1]}"} if labels else {"r2_recentred": "R², recentred"}
    headings = {
        first: heading,
        scores.metric: scores.title,
        "low": "95% from",
        "high": "to",
        "n": "rows",
    } | last
    return Table(
        scores.table,
        title,
        caption="" if labels else "The recentred R² forgives an error that all these rows share.",
        key=key,
        printed=printed,
        columns=list(headings),
        headings=headings,
        formats=dict.fromkeys([scores.metric, "low", "high", "r2_recentred"], ".2f"),
    )


def _draw(what: str, scores: Scores, detail: Any) -> "Picture":
    # Only now, since matplotlib is slow to load.
    from . import pictures

    return getattr(pictures, f"draw_{what}")(scores, detail, None)
