"""hohkit explain"""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .design import with_design
from .frame import INPUT, OUTPUT, Task, analysis

if TYPE_CHECKING:
    from hohkit._data.design import Design
    from hohkit._render.report import Reportable


@analysis(positive=True, abundance=True)
@click.option("--model", type=INPUT, help="Explain this saved XGBoost or LightGBM model, and not a forest.")
@click.option(
    "--test", type=INPUT, help="Score the model and its decisions on this outside cohort, laid out as FILE."
)
@click.option("--test-metadata", type=INPUT, help="The samples of --test, unless --metadata lists them too.")
@click.option(
    "--associations", type=OUTPUT, help="Write every feature's effect and p-value to this CSV file."
)
@click.option("--no-validate", is_flag=True, help="Save time, and leave out no cohort.")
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
    test: Path | None,
    test_metadata: Path | None,
    associations: Path | None,
    no_validate: bool,
    bins: int | None,
    no_screen: bool,
    **options: Any,
) -> "Reportable":
    """Find the features and decisions that go with a response, and how far they replicate.

    A forest is scored on held-out rows and cohorts, and explained as stable decisions and a network. Every
    feature is tested too.
    """
    from hohkit._base.files import write_csv
    from hohkit._cohorts import analyse
    from hohkit._io.abundance_frame import Abundance

    if test_metadata and not test:
        raise ValueError("--test-metadata needs --test.")
    if no_screen:
        options["significance"] = None
    options |= task.run_options
    features = set(task.predictors).difference(task.metadata)
    found = analyse(
        task.X if task.samples is None else Abundance(task.X.set_axis(task.samples)),
        task.y if task.samples is None else task.y.set_axis(task.samples),
        design,
        test=test and _outside_cohort(task, test, test_metadata),
        validate=not no_validate,
        positive=task.positive,
        metadata=task.table[[name for name in task.table if name not in features]],
        taxonomy=task.taxonomy,
        bins=bins or "auto",
        **options,
    )
    if associations:
        write_csv(found.associations.table.sort_values("p_value", kind="stable"), associations)
    return found


def _outside_cohort(task: Task, path: Path, metadata: Path | None) -> tuple[Any, Any]:
    from hohkit._io.abundance import read_abundance

    if task.abundance is None and metadata is None:
        X = known = task.read_alike(path)
    else:
        # The rare taxa of training are left out by name, and the layout is each file's own.
        own = {"min_prevalence", "sheet", "header_row", "text", *["sample_column"] * bool(metadata)}
        options = {name: value for name, value in (task.abundance or {}).items() if name not in own}
        if metadata is None and options.get("same_order"):
            raise ValueError(
                "With --same-order, the test's samples need a file of their own: --test-metadata."
            )
        aside = [str(task.response), *(name for name in task.predictors if name in task.metadata)]
        options["metadata"] = metadata or options.get("metadata")
        with warnings.catch_warnings():
            if metadata is None:
                # Those are the samples of training.
                warnings.filterwarnings("ignore", ".* unmatched in the metadata")
            X = read_abundance(path, not_taxa=aside, **options)
        known = X.metadata
    if task.response not in known:
        raise ValueError(f"The test cohort has no column {task.response!r}. Add it, or give --test-metadata.")
    return X, known[task.response]
