"""hohkit explain"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .frame import INPUT, ROLE, Task, analysis

if TYPE_CHECKING:
    from hohkit._report import Report


@analysis(positive=True, abundance=True)
@click.option("--model", type=INPUT, help="Explain this saved XGBoost or LightGBM model, and not a forest.")
@click.option("--trees", type=click.IntRange(1), default=500, help="Trees in the forest.")
@click.option("--groups", type=ROLE, help="Hold out and resample whole groups, such as people or studies.")
@click.option("--balanced", is_flag=True, help="Resample as many rows of the positive class as of the rest.")
@click.option("--bins", type=click.IntRange(2), default=2, help="Levels that a number is cut into.")
@click.option("--resamples", type=click.IntRange(1), default=100, help="Resamples that judge stability.")
@click.option("--expected-false", type=float, default=20, help="A larger number keeps more decisions.")
@click.option(
    "--stability", type=float, default=0.7, help="The share of resamples that must keep a decision."
)
@click.option("--significance", type=float, default=0.05, help="The level for decisions and interactions.")
@click.option("--no-screen", is_flag=True, help="Keep stable decisions that are not significant.")
def explain(
    task: Task, model: Path | None, trees: int, groups: str | None, no_screen: bool, **options: Any
) -> "Report":
    """Explain a forest as stable decisions and a network."""
    from hohkit._explain.analysis import analyse

    if no_screen:
        options["significance"] = None
    return analyse(
        task.X,
        task.y,
        saved_model=model,
        n_trees=trees,
        positive=task.positive,
        groups=task.column(groups),
        taxonomy=task.taxonomy,
        **task.run_options,
        **options,
    )
