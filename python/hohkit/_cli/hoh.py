"""`hohkit hoh`: a hierarchy from a table of tests or of effect sizes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .evidence import (
    evidence_of,
    figure_arguments,
    figure_options,
    options,
    pairs,
    repeatable,
    table_arguments,
    table_options,
)
from .frame import COLUMN, INPUT, OUTPUT, ROLE, Task, analysis

if TYPE_CHECKING:
    from hohkit._render.report import Report

_RAW_COLUMNS = {
    "m1i": "The treated group's mean.",
    "sd1i": "Its standard deviation.",
    "se1i": "Or its standard error.",
    "n1i": "Its size.",
    "m2i": "The control group's mean.",
    "sd2i": "Its standard deviation.",
    "se2i": "Or its standard error.",
    "n2i": "Its size.",
    "ri": "A correlation.",
    "ni": "Its sample size.",
    "ai": "The treated with the event.",
    "bi": "The treated without it.",
    "ci": "The controls with the event.",
    "di": "The controls without it.",
}


def _uses(columns: Sequence[str], predictors: Sequence[str], options: dict[str, Any]) -> list[str]:
    from hohkit._hierarchy.plan import read_plan

    from .frame.selection import columns_named

    levels, expert = options["levels"], options["expert"]
    plan = repr(read_plan(expert)) if expert else ""
    planned = [name for name in columns if repr(name) in plan]
    grows = not (levels or expert) or options["grow"] or options["compare"]
    searched = predictors if grows and not options["attributes"] else ()
    return ["Response", *columns_named(levels, columns), *planned, *searched]


@analysis(needs_response=False, uses=_uses)
@repeatable("--attribute", "attributes", type=COLUMN, help="Split only by this column.")
@table_options
@click.option("--blocks", type=ROLE, help="Only compare rows with the same value of this column.")
@repeatable("--covariate", "covariates", type=ROLE, help="A split must hold given this.")
@click.option("--weights", type=ROLE, help="For verdicts: each test's quality, on any scale.")
@click.option(
    "--verdicts", metavar="WORDS", help="Your own verdicts in order, such as 'positive,neutral,negative'."
)
@repeatable(
    "--verdict",
    "meanings",
    metavar="VALUE=VERDICT",
    help="What a value of the response means: supported, inconsistent, questioned, none, or your own word.",
)
@click.option("--variance", type=ROLE, help="For effect sizes: their sampling variances. vi is found.")
@click.option("--standard-error", "--se", "standard_error", type=ROLE, help="Or their standard errors.")
@click.option(
    "--measure",
    metavar="ROM|SMD|MD|ZCOR|OR|RR",
    help="The effect size: log response ratio, Hedges' g, mean difference, Fisher's z, log odds or risk "
    "ratio. Without --response it is computed from the next options, or from columns of their names.",
)
@options(*(click.option(f"--{name}", type=ROLE, help=text) for name, text in _RAW_COLUMNS.items()))
@click.option(
    "--studies", type=OUTPUT, metavar="FILE.csv", help="Write the rows used, with their effects and leaf."
)
@repeatable("--levels", metavar="COLUMNS", help="Nest by these columns, such as 'Habitat,Method'.")
@click.option("--expert", type=INPUT, metavar="FILE.toml", help="Nest as this file says.")
@click.option("--untested", is_flag=True, help="Only describe the expert's branches.")
@click.option("--grow", is_flag=True, help="Let the machine split the expert's leaves further.")
@click.option("--compare", is_flag=True, help="Compare the expert's hierarchy with the machine's.")
@click.option(
    "--stability",
    type=click.IntRange(1),
    is_flag=False,
    flag_value=1000,
    metavar="[N]",
    help="Regrow on N subsamples (1000 if not given), to see which splits return.",
)
@click.option("--alpha", default=0.05, help="Split where the p-value is below this.")
@click.option(
    "--test",
    type=click.Choice(["auto", "permutation", "asymptotic"]),
    default="auto",
    help="How p-values are found.",
)
@click.option("--adjust/--no-adjust", default=True, help="Adjust p-values for the number of attributes.")
@click.option("--scores", type=click.Choice(["rank", "raw"]), default="rank", help="How numbers are tested.")
@click.option("--permutations", "n_permutations", default=9999, metavar="N", help="Shuffles in a node.")
@click.option(
    "--min-split",
    "min_samples_split",
    type=int,
    metavar="N",
    help="The fewest rows to split: 20 tests or 10 effects.",
)
@click.option(
    "--min-leaf",
    "min_samples_leaf",
    type=int,
    metavar="N",
    help="The fewest in a branch: 7 tests or 5 effects.",
)
@click.option(
    "--min-articles",
    "min_articles_leaf",
    type=int,
    metavar="N",
    help="For effects: the fewest articles in a branch, 5.",
)
@click.option("--max-depth", type=int, metavar="N", help="The most splits on a path.")
@figure_options
@click.option("--no-node-numbers", is_flag=True, help="Leave the nodes' numbers out of the figure.")
def hoh(
    task: Task,
    attributes: tuple[str, ...],
    covariates: tuple[str, ...],
    verdicts: str | None,
    meanings: tuple[str, ...],
    studies: Path | None,
    levels: tuple[str, ...],
    expert: Path | None,
    untested: bool,
    grow: bool,
    compare: bool,
    stability: int | None,
    no_node_numbers: bool,
    **typed: Any,
) -> "Report":
    """Show where the evidence supports a hypothesis, or where an effect changes.

    FILE has a row for each test, with its attributes and either its verdict (by default in the column
    Response) or its effect size (by default yi, with the variance vi). The machine finds the hierarchy,
    unless --levels or --expert gives one.
    """
    from hohkit._base.files import write_csv
    from hohkit._hierarchy.analysis import analyse

    from .frame.selection import columns_named

    if levels and expert:
        raise ValueError("Give either --levels or --expert, not both.")
    if (grow or compare) and not (levels or expert):
        raise ValueError("--grow and --compare need an expert's hierarchy: give --levels or --expert.")
    if compare and (grow or stability):
        raise ValueError("--compare goes with neither --grow nor --stability.")
    own_words = {word.strip(): word.strip() for word in verdicts.split(",")} if verdicts else {}
    mapped = pairs(meanings, "--verdict takes VALUE=VERDICT, such as yes=supported")
    reading = {
        "response": task.response,
        "covariates": list(covariates) or None,
        "verdicts": own_words | mapped if mapped else list(own_words) or None,
        "raw_columns": {name: column for name in _RAW_COLUMNS if (column := typed.pop(name))} or None,
        **{name: typed.pop(name) for name in ("blocks", "weights", "variance", "standard_error", "measure")},
        **table_arguments(typed, list(task.table)),
    }
    look = figure_arguments(typed) | {"node_numbers": not no_node_numbers}
    report, hierarchy = analyse(
        evidence_of(task),
        expert or columns_named(levels, list(task.table)),
        "grow" if grow else "compare" if compare else None,
        stability,
        reading=reading,
        expert_options={"test": not untested},
        machine_options={
            "attributes": attributes or None,
            "exclude": [name for name in task.table if name not in task.predictors],
            "keep": task.kept,
            **{name: value for name, value in typed.items() if value is not None},
        },
        look=look,
        run={**task.run_options},
    )
    if studies:
        rows = hierarchy.studies()
        write_csv(rows.join(hierarchy.predict(rows)[["leaf", "rule"]], rsuffix="_of_hierarchy"), studies)
    return report
