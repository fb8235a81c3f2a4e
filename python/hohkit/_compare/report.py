"""A comparison in words, tables and a picture."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from hohkit._base.words import counted
from hohkit._core import __version__
from hohkit._render.report import Figure, Report, Section, Table

from .learners import BASELINE, LEARNERS
from .metrics import METRICS
from .standings import Standings

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_LEVEL = 0.05
_MOST_IN_A_SENTENCE = 15


def describe(result: Standings) -> Report:
    ranking, title = result.ranking(), METRICS[result.metric].title
    table = _titled(ranking.merge(result.times)).assign(
        settings=[result.settings.get(name, {}) for name in ranking["model"]]
    )
    headings = {
        "learner": "Model",
        "mean": title,
        "low": "95% from",
        "high": "to",
        "p_baseline": "p, beats baseline",
        "p_best": "p, behind best",
        "seconds": "Seconds",
    }
    digits = _digits(result.metric)
    formats = dict.fromkeys(["mean", "low", "high"], digits) | {
        "p_baseline": ".2g",
        "p_best": ".2g",
        "seconds": ".2f",
    }
    means = result.scores.pivot(index="model", columns="metric", values="mean")
    measures = {name: METRICS[name].title for name in result.scores["metric"]}
    tuned = table[table["settings"].map(bool)]
    details = [
        Table(
            _titled(means.loc[ranking["model"]].reset_index()),
            "Every measure",
            columns=["learner", *measures],
            headings={"learner": "Model", **measures},
            formats={name: _digits(name) for name in measures},
        ),
        Table(
            tuned,
            "Chosen on all rows",
            columns=["learner", "settings"],
            headings={"learner": "Model", "settings": "Settings"},
        ),
    ]
    caption = "Intervals allow for the training rows that folds share. The dotted line is the baseline."
    main = Table(
        table.drop(columns="settings"),
        key="ranking",
        printed=len(table),
        columns=list(headings),
        headings=headings,
        formats=formats,
        caption="Models are compared fold by fold, and p-values allow for the number of models.",
    )
    return Report(
        title=f"Which learner predicts {result.response}?",
        findings=list(
            filter(
                None,
                [*_verdict(ranking, title, digits), _spread(result), result.setup.design, _method(result)],
            )
        ),
        cautions=result.cautions,
        notes=result.notes,
        sections=[
            Section("Ranking", [Figure(partial(_draw, result), caption=caption), main]),
            *([Section(f"By {result.grouped_by}", [_by_group(result)])] if len(result.group_scores) else []),
            Section("Details", [block for block in details if len(block.frame)]),
            Section("Methods", [methods := _methods(result)]),
        ],
        settings={
            "task": result.task,
            "metric": result.metric,
            "folds": result.setup.n_folds,
            "repeats": result.setup.repeats,
            "seed": result.setup.seed,
            **result.setup.roles,
        },
        values={
            "best": result.best,
            "tuned": result.settings,
            "scores": result.scores,
            "group_scores": result.group_scores,
            "methods": methods,
        },
        p_value=float(ranking["p_baseline"].fillna(1).min()),
    )


def _draw(result: Standings) -> "Picture":
    from .plot import draw

    return draw(result, result.metric, None)


def _digits(metric: str) -> str:
    """Errors have the response's own unit, which may be of any size."""
    return ".4g" if metric in ("rmse", "mae") else ".3f"


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(learner=[LEARNERS[name].title for name in table["model"]])


def _verdict(ranking: pd.DataFrame, metric: str, digits: str) -> list[str]:
    baseline = format(ranking.set_index("model")["mean"][BASELINE], digits)
    learners = _titled(ranking[ranking["model"] != BASELINE])
    top, others = learners.iloc[0], learners.iloc[1:]
    mean, low, high = (format(top[name], digits) for name in ("mean", "low", "high"))
    score = f"{metric} {mean} (95% interval {low} to {high})"
    if not (learners["p_baseline"] <= _LEVEL).any():
        return [
            f"No learner clearly beats the baseline ({metric} {baseline}), which ignores the predictors.",
            f"{top['learner']} comes first among them, with {score}, but that may be luck.",
        ]
    findings = [f"{top['learner']} scores best, with {score}, against {baseline} for the baseline."]
    behind = others["p_best"] <= _LEVEL
    if not behind.all():
        findings.append(f"These data cannot tell it apart from: {', '.join(others['learner'][~behind])}.")
    if behind.any():
        findings.append(f"Clearly behind it: {', '.join(others['learner'][behind])}.")
    return findings


def _by_group(result: Standings) -> Table:
    scores, names = result.group_scores, result.times["model"].tolist()
    first = scores[scores["model"] == names[0]]
    wide = pd.DataFrame(scores["score"].to_numpy().reshape(len(names), -1).T, columns=names)
    return Table(
        wide.assign(group=first["group"].map(str), n=first["n"]),
        f"{METRICS[result.metric].title} on the held-out rows of each",
        caption="A blank has no score, as where all rows are of one class.",
        columns=["group", "n", *names],
        headings={"group": str(result.grouped_by), "n": "Rows"}
        | {name: LEARNERS[name].title for name in names},
        formats=dict.fromkeys(names, _digits(result.metric)),
    )


def _spread(result: Standings) -> str:
    """The leading learner's score in each group, or of many groups in the two at either end."""
    leader = next(name for name in result.times["model"] if name != BASELINE)
    own = result.group_scores[result.group_scores["model"] == leader].dropna(subset="score")
    if own.empty:
        return ""
    ordered = own.sort_values("score", ascending=False, kind="stable")
    parts = [f"{row.group} {row.score:{_digits(result.metric)}}" for row in ordered.itertuples()]
    if len(parts) > _MOST_IN_A_SENTENCE:
        parts[2:-2] = [f"{len(parts) - 4} in between"]
    subject = f"{LEARNERS[leader].title}, {METRICS[result.metric].title} by {result.grouped_by}"
    return f"{subject}: {'; '.join(parts)}."


def _methods(result: Standings) -> str:
    setup = result.setup
    return " ".join(
        [
            f"We compared {counted(len(result.times) - 1, 'learner')} with a baseline by cross-validation, "
            f"with hohkit {__version__}.",
            _method(result),
            "Encoding, scaling and tuning saw only each fold's training rows.",
            *["AUC and R² compare only rows of one block and of like covariates."]
            * bool(setup.roles.get("blocks") or setup.roles.get("covariates")),
            "Intervals and one-sided paired t tests have the correction of Nadeau and Bengio (2003), and "
            "p-values were multiplied by the number of learners.",
        ]
    )


def _method(result: Standings) -> str:
    n_rows, n_columns = result.setup.shape
    repeated = f" and {result.setup.repeats} repeats" if result.setup.repeats > 1 else ""
    grouped = (
        f", with each of {result.setup.n_groups:,} groups kept in one fold" if result.setup.n_groups else ""
    )
    return (
        f"Scores are on held-out rows: {n_rows:,} rows by {n_columns:,} predictors, "
        f"in {result.setup.n_folds} folds{repeated}{grouped}."
    )
