"""--save: a result, with what `hohkit predict` must know to read a new table as FILE was read."""

from pathlib import Path
from typing import Any

from .request import Request
from .source import holds_abundances
from .task import Task


def save_result(result: Any, path: Path, with_data: bool, request: Request, task: Task) -> None:
    from hohkit._base.archive.file import write
    from hohkit._io.conform import typical_total

    context: dict[str, Any] = {"command": request.command, "response": task.response}
    if holds_abundances(request):
        options = {"ranks": "auto", **request.abundance}
        context["abundance"] = {name: options.get(name) for name in ("ranks", "relative", "nested")}
        context["metadata"] = [name for name in task.predictors if name in task.metadata]
        context["total"] = typical_total(task.X.drop(columns=context["metadata"]))
    write(result, path, with_data, context)
