"""The options for groups, blocks and covariates."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import click

from .frame import ROLE, Task

_OPTIONS = [
    click.option("--groups", type=ROLE, help="The unit that was sampled, such as a person. Usually found."),
    click.option("--blocks", type=ROLE, help="Compare rows only within each study or batch. Usually found."),
    click.option(
        "--covariate",
        "covariates",
        type=ROLE,
        multiple=True,
        help="A known cause, given which findings must hold. Age and sex are found. Repeatable.",
    ),
    click.option("--no-groups", is_flag=True, help="Take the rows as independent."),
    click.option("--no-blocks", is_flag=True, help="Compare rows across studies and batches too."),
    click.option("--no-covariates", is_flag=True, help="Adjust for nothing."),
]


def with_design(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options. The command gets `design`, and a task whose predictors are no group or block."""

    @wraps(command)
    def run(task: Task, /, **options: Any) -> Any:
        from hohkit._data.roles import split_off_design

        roles = {}
        for role in ("groups", "blocks", "covariates"):
            named, refused = options.pop(role), options.pop(f"no_{role}")
            if named and refused:
                raise ValueError(f"--no-{role} goes against the {role} that were named.")
            columns = list(named) if role == "covariates" else named
            roles[role] = task.table[columns] if named else False if refused else None
        features = set(task.predictors).difference(task.metadata)
        others = [name for name in task.table if name not in features]
        taxa = () if task.taxonomy is None else set(task.taxonomy.index)
        X, design = split_off_design(
            task.X, task.y, **roles, metadata=task.table[others], taxa=taxa, keep=task.kept
        )
        return command(replace(task, predictors=list(X.columns)), design=design, **options)

    for option in reversed(_OPTIONS):
        run = option(run)
    return run
