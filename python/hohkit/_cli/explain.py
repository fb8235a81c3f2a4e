"""hohkit explain"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .design import with_design
from .frame import INPUT, Task, analysis

if TYPE_CHECKING:
    from hohkit._data.design import Design
    from hohkit._render.report import Report


@analysis(positive=True, abundance=True)
@click.option("--model", type=INPUT, help="Explain this saved XGBoost or LightGBM model, and not a forest.")
@click.option("--trees", type=click.IntRange(1), default=500, help="Trees in the forest.")
@click.option("--balanced", is_flag=True, help="Resample as many rows of the positive class as of the rest.")
@click.option(
    "--bins",
    type=click.IntRange(2),
    help="Cut numbers into so many equal levels, and not where the model does.",
)
@click.option("--resamples", type=click.IntRange(1), default=100, help="Resamples that judge stability.")
@click.option("--expected-false", type=float, default=20, help="A larger number keeps more decisions.")
@click.option(
    "--stability", type=float, default=0.7, help="The share of resamples that must keep a decision."
)
@click.option("--significance", type=float, default=0.05, help="The level for decisions and interactions.")
@click.option("--no-screen", is_flag=True, help="Keep stable decisions that are not significant.")
@with_design
def explain(
    task: Task,
    design: "Design",
    model: Path | None,
    trees: int,
    bins: int | None,
    no_screen: bool,
    **options: Any,
) -> "Report":
    """Explain a forest as stable decisions and a network."""
    from hohkit._explain.analysis import analyse

    if no_screen:
        options["significance"] = None
    return analyse(
        task.X,
        task.y,
        design,
        saved_model=model,
        n_trees=trees,
        positive=task.positive,
        bins=bins or "auto",
        taxonomy=task.taxonomy,
        **task.run_options,
        **options,
    )
