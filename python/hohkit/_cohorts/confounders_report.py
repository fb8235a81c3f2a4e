"""What a report says of confounding."""

from typing import Any

import pandas as pd

from hohkit._base.words import series
from hohkit._explain.outcome import Outcome
from hohkit._explain.wording import one_of
from hohkit._render.report import Section, Table

from .scoring import metric_of

_LEVEL, _MOST_NAMED = 0.05, 5
# From these scores up, a column that is not adjusted for deserves a caution.
_WORRYING = {"auc": 0.65, "r2": 0.1}


def confounding_cautions(
    table: pd.DataFrame, outcome: Outcome, roles: dict[str, Any], adjustable: bool = True
) -> list[str]:
    """Names the columns that clearly predict the response, and that nothing was adjusted for."""
    metric, title = metric_of(bool(outcome.labels)), "AUC" if outcome.labels else "R²"
    score, p_value = ("within_blocks", "p_within_blocks") if "within_blocks" in table else (metric, "p_value")
    rivals = table[(table[score] >= _WORRYING[metric]) & (table[p_value] <= _LEVEL)]
    rivals = rivals[~rivals["column"].isin(roles["covariates"] or [])].sort_values(
        score, ascending=False, kind="stable"
    )
    if rivals.empty:
        return []
    names = [
        f"{name} ({title} {value:.2f})" for name, value in zip(rivals["column"], rivals[score], strict=True)
    ]
    names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED:,} more"] * (len(names) > _MOST_NAMED)
    verb = "alone predicts" if len(rivals) == 1 else "each alone predict"
    advice = "Adjust with covariates= for any that is no result of it." if adjustable else ""
    return [
        f"{series(names)} {verb} {outcome.name}, and could be what the features reflect. {advice}".strip()
    ]


def confounding_sections(table: pd.DataFrame, outcome: Outcome, roles: dict[str, Any]) -> list[Section]:
    metric, block = metric_of(bool(outcome.labels)), one_of(roles["blocks"])
    headings = {"n": "rows", metric: "AUC" if outcome.labels else "R²", "p_value": "p"}
    shown = Table(
        table,
        caption=f"How well each column alone predicts {outcome.name} on held-out rows. A gap counts as a "
        "value. The p-values allow for the number of columns.",
        key="confounding",
        headings=headings | {"within_blocks": f"within {block}", "p_within_blocks": f"p within {block}"},
        formats=dict.fromkeys([metric, "within_blocks"], ".2f")
        | dict.fromkeys(["p_value", "p_within_blocks"], ".2g"),
    )
    return [Section("Confounding", [shown])] if len(table) else []
