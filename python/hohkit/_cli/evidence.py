"""The options that `hoh` and `map` share: articles, levels, and the look of the figure."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from .frame import COLUMN, ROLE, Task

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def options(*each: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(each):
            command = option(command)
        return command

    return decorate


def repeatable(*names: str, help: str, **details: Any) -> Decorator:
    return click.option(*names, multiple=True, help=f"{help} Repeatable.", **details)


table_options = options(
    click.option(
        "--study",
        "--groups",
        "study",
        type=ROLE,
        help="Each row's article, whose rows count as related. Found if not given, or if it never repeats.",
    ),
    click.option("--no-groups", "--no-study", "no_groups", is_flag=True, help="The rows are independent."),
    repeatable("--merge", metavar="COLUMN:NEW=OLD,OLD", help="Join levels, as in 'Habitat:water=lake,sea'."),
    repeatable("--multivalued", type=COLUMN, help="Its cells list several values. Usually detected."),
    click.option("--whole-cells", is_flag=True, help="Never read a cell as a list of values."),
)
figure_options = options(
    click.option("--width", metavar="LENGTH", help="Of the figure: inches, or such as 89mm."),
    repeatable("--label", "labels", metavar="OLD=NEW", help="A new word for a column, level or verdict."),
    repeatable(
        "--order", metavar="LEVELS", help="Levels in their order in the figure, or 'estimate' or 'size'."
    ),
)


def table_arguments(typed: dict[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    """Takes the `table_options` out of what was typed, and gives the library's arguments."""
    study, no_groups = typed.pop("study"), typed.pop("no_groups")
    if study and no_groups:
        raise ValueError("Give either --study or --no-groups, not both.")
    merge: dict[str, dict[str, list[str]]] = {}
    for word in typed.pop("merge"):
        # A column's own name may hold a colon.
        column = max(
            (name for name in columns if word.startswith(f"{name}:")), key=len, default=word.split(":")[0]
        )
        new, equals, old = word[len(column) + 1 :].partition("=")
        if not (new and equals and old):
            raise ValueError(
                f"--merge takes COLUMN:NEW=OLD,OLD, such as 'Habitat:water=lake,sea', not {word!r}."
            )
        merge.setdefault(column, {}).setdefault(new, []).extend(old.split(","))
    multivalued, whole_cells = typed.pop("multivalued"), typed.pop("whole_cells")
    return {
        "study": False if no_groups else study,
        "merge": merge or None,
        "multivalued": None if whole_cells else multivalued or "auto",
    }


def figure_arguments(typed: dict[str, Any]) -> dict[str, Any]:
    """The same for the `figure_options`. They are checked here, though no figure may be drawn."""
    from hohkit._hierarchy.look import BY_ESTIMATE, BY_SIZE, Look

    order: Any = [level for word in typed.pop("order") for level in word.split(",")]
    look = {
        "width": typed.pop("width"),
        "labels": pairs(typed.pop("labels"), "--label takes OLD=NEW, such as ANGIO=Broadleaves"),
        "order": order[0] if order in ([BY_ESTIMATE], [BY_SIZE]) else order,
    }
    Look.of(**look)
    return look


def pairs(words: Sequence[str], usage: str) -> dict[str, str] | None:
    if malformed := [word for word in words if "=" not in word]:
        raise ValueError(f"{usage}, not {malformed[0]!r}.")
    return dict(word.rpartition("=")[::2] for word in words) or None


def evidence_of(task: Task) -> Any:
    """The task's rows, which know the whole table and their number in it."""
    import pandas as pd

    from hohkit._hierarchy.evidence import DATA_ROW, Excerpt

    if task.whole is None:
        return task.table
    whole, rows = task.whole
    return Excerpt(task.table.set_axis(pd.Index(rows + 1, name=DATA_ROW)), whole, rows, task.shared)
