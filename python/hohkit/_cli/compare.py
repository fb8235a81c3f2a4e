"""hohkit compare"""

from typing import TYPE_CHECKING, Any

import click

from .design import with_design
from .frame import Task, analysis

if TYPE_CHECKING:
    from hohkit._data.design import Design
    from hohkit._render.report import Reportable


@analysis(abundance=True)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="Only this learner: glm, svm, cart, conditional_tree, bagging, random_forest, conditional_forest, "
    "gradient_boosting or neural_network. Repeatable.",
)
@click.option(
    "--task",
    type=click.Choice(["auto", "classification", "regression"]),
    default="auto",
    help="Whether the response holds classes or amounts.",
)
@click.option(
    "--metric",
    metavar="NAME",
    help="Rank classes by auc (the default), accuracy, balanced_accuracy, brier or log_loss, and amounts by "
    "r2 (the default), rmse or mae.",
)
@click.option("--folds", type=click.IntRange(2), metavar="N", default=5, help="Folds of cross-validation.")
@click.option(
    "--repeats",
    type=click.IntRange(1),
    metavar="N",
    help="Times to deal the folds; by default two for a small table.",
)
@with_design
def compare(task: Task, /, design: "Design", models: tuple[str, ...], **options: Any) -> "Reportable":
    """Find out which learner suits a table.

    Nine learners are tuned and scored by cross-validation, against a baseline that ignores the predictors.
    """
    from hohkit._base.processes import starting_processes

    # A few learners may have fewer fits than there are cores.
    with starting_processes(1 if models else task.jobs):
        from hohkit._compare import compare_models

    options |= task.run_options
    return compare_models(task.X, task.y, design, models=models or None, **options)
