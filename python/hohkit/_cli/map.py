"""`hohkit map`: how much evidence there is for each pair of values of two attributes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from .evidence import evidence_of, figure_arguments, figure_options, table_arguments, table_options
from .frame import COLUMN, Task, analysis

if TYPE_CHECKING:
    from hohkit._render.report import Report


def _uses(columns: Sequence[str], predictors: Sequence[str], options: dict[str, Any]) -> list[str]:
    return []


@analysis(needs_response=False, uses=_uses)
@click.option("--rows", type=COLUMN, required=True, help="The attribute down the map.")
@click.option("--columns", type=COLUMN, required=True, help="The attribute across it.")
@table_options
@figure_options
def map(task: Task, rows: str, columns: str, **typed: Any) -> "Report":
    """Count the tests and articles for two attributes.

    FILE has a row for each test, and needs no outcome. In the report, a click on a cell lists its studies.
    """
    from hohkit._hierarchy import evidence_map

    look = figure_arguments(typed)
    found = evidence_map(evidence_of(task), rows, columns, **table_arguments(typed, list(task.table)))
    return replace(found.report(**look), result=found)
