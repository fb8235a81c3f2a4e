"""`hohkit hoh`: a hierarchy of hypotheses from a table of tests."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .frame import COLUMN, INPUT, ROLE, Task, analysis

if TYPE_CHECKING:
    from hohkit._render.report import Report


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
@click.option(
    "--attribute", "attributes", multiple=True, type=COLUMN, help="Split only by this column. Repeatable."
)
@click.option(
    "--study",
    "--groups",
    "study",
    type=ROLE,
    help="Each test's article, whose tests count as related. Found if not given, or if it never repeats.",
)
@click.option("--no-groups", "--no-study", "no_groups", is_flag=True, help="The tests are independent.")
@click.option("--blocks", type=ROLE, help="Only compare tests with the same value of this column.")
@click.option(
    "--covariate", "covariates", multiple=True, type=ROLE, help="A split must hold given this. Repeatable."
)
@click.option("--weights", type=ROLE, help="Each test's quality, on any scale.")
@click.option(
    "--verdict",
    "verdicts",
    multiple=True,
    metavar="VALUE=VERDICT",
    help="What a value of the response means: supported, inconsistent, questioned or none. Repeatable.",
)
@click.option(
    "--levels", multiple=True, metavar="COLUMNS", help="Nest by these columns, such as 'Habitat,Method'."
)
@click.option("--expert", type=INPUT, metavar="FILE.toml", help="Nest as this file says.")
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
@click.option(
    "--multivalued",
    multiple=True,
    type=COLUMN,
    help="Its cells list several values. Usually detected. Repeatable.",
)
@click.option("--whole-cells", is_flag=True, help="Never read a cell as a list of values.")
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
    default=20,
    metavar="N",
    help="The fewest tests in a node that is split.",
)
@click.option("--min-leaf", "min_samples_leaf", default=7, metavar="N", help="The fewest tests in a branch.")
@click.option("--max-depth", type=int, metavar="N", help="The most splits on a path.")
def hoh(
    task: Task,
    attributes: tuple[str, ...],
    study: str | None,
    no_groups: bool,
    blocks: str | None,
    covariates: tuple[str, ...],
    weights: str | None,
    verdicts: tuple[str, ...],
    levels: tuple[str, ...],
    expert: Path | None,
    grow: bool,
    compare: bool,
    stability: int | None,
    multivalued: tuple[str, ...],
    whole_cells: bool,
    **tree_options: Any,
) -> "Report":
    """Show where the evidence supports a hypothesis.

    FILE has a row for each test, with its verdict (by default in the column Response) and its attributes.
    The machine finds the hierarchy, unless --levels or --expert gives one.
    """
    from hohkit._hierarchy import compare_hierarchies, expert_hoh, machine_hoh
    from hohkit._hierarchy.evidence import Excerpt

    from .frame.selection import columns_named

    if study and no_groups:
        raise ValueError("Give either --study or --no-groups, not both.")
    if levels and expert:
        raise ValueError("Give either --levels or --expert, not both.")
    if (grow or compare) and not (levels or expert):
        raise ValueError("--grow and --compare need an expert's hierarchy: give --levels or --expert.")
    if compare and (grow or stability):
        raise ValueError("--compare goes with neither --grow nor --stability.")
    given: dict[str, Any] = {
        "response": task.response,
        "weights": weights,
        "study": False if no_groups else study,
        "blocks": blocks,
        "covariates": list(covariates) or None,
        "multivalued": None if whole_cells else multivalued or "auto",
        "verdicts": _meanings(verdicts),
    }
    run: dict[str, Any] = {**task.run_options}
    tests = Excerpt(task.table, *task.whole, task.shared) if task.whole else task.table
    start = None
    if levels or expert:
        start = expert_hoh(tests, levels=expert or columns_named(levels, list(task.table)), **given, **run)
        if not (grow or compare):
            return start.report(start.stability(stability, **run) if stability else None)
        given |= {name: value for name, value in start._evidence.given.items() if name in given}
    machine = machine_hoh(
        tests,
        attributes=attributes or None,
        exclude=[name for name in task.table if name not in task.predictors],
        keep=task.kept,
        start=start if grow else None,
        **given,
        **run,
        **tree_options,
    )
    if start and compare:
        return compare_hierarchies(start, machine, **run).report()
    return machine.report(machine.stability(stability, **run) if stability else None)


def _meanings(pairs: tuple[str, ...]) -> dict[str, str] | None:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise ValueError(f"--verdict takes VALUE=VERDICT, such as yes=supported, not {malformed[0]!r}.")
    return dict(pair.rpartition("=")[::2] for pair in pairs) or None
