"""All that the commands share. A command only declares its own options and turns a `Task` into a result::

    import click

    from .frame import COLUMN, ROLE, Task, analysis

    if TYPE_CHECKING:
        from hohkit._render.report import Reportable

    @analysis(positive=True, abundance=True)
    @click.option("--groups", type=ROLE, help="Keep each value of this column in one fold.")
    def compare(task: Task, groups: str | None) -> "Reportable":
        '''Find out which learner suits a table.'''
        from hohkit._compare import compare_models  # Here, so that --help stays quick.

        return compare_models(task.X, task.y, groups=task.column(groups), **task.run_options)

It returns a `Reportable`, or a `Report` whose `result` is what --save writes, and prints nothing.
Bad input is a ValueError or TypeError, and its warnings become notes of the report.
In a batch it is called once for each response and group.

The frame supplies FILE, the reader's options, --response, --exclude, --keep, --where, --by, --seed, --jobs,
--scheduler, --json, --out, --save and --fresh. It adds these and its own options to the report's settings.

Four types of option tell the frame what a value means. All may have `multiple=True`.

COLUMN   a column that is checked, and stays a predictor even if it looks like an identifier
ROLE     a column that is checked, and is no predictor: a study, a weight, a fold
INPUT    a file or folder that is read: it is never written over, and a change to it reruns a batch
OUTPUT   a file that the command writes (with `written_whole`): in a batch, each task gets its own name
"""

from .options import analysis
from .request import COLUMN, INPUT, OUTPUT, ROLE
from .task import Task

__all__ = ["COLUMN", "INPUT", "OUTPUT", "ROLE", "Task", "analysis"]
