"""What a report holds, whatever it is shown on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from hohkit._render.figures import Picture


@dataclass(frozen=True, eq=False)
class Table:
    """A sortable table. The frame's index is not shown."""

    frame: pd.DataFrame
    title: str = ""
    _: KW_ONLY
    caption: str = ""
    #: Its name in JSON, which holds only tables with a key. The first of them is what `--out x.csv` writes.
    key: str | None = None
    #: How many rows the terminal shows.
    printed: int = 0
    #: The columns that people see, if not all. JSON and CSV always hold all.
    columns: Sequence[Hashable] | None = None
    #: Headings for people, by column.
    headings: Mapping[Any, str] = field(default_factory=dict)
    #: Specifications for `format`, such as ".0%", by column. Other numbers get three significant digits.
    formats: Mapping[Any, str] = field(default_factory=dict)
    #: What JSON and CSV hold, if people see other rows than scripts get.
    data: pd.DataFrame | None = None
    #: Whether `--out x.csv` writes it, though it is not the first with a key.
    is_main: bool = False
    #: Whether the page shows only its title until that is clicked.
    folded: bool = False


@dataclass(frozen=True, eq=False)
class Link:
    """What a click on a part of a figure selects: positions in the figure's table, and their name."""

    label: str
    rows: Sequence[int] | np.ndarray


@dataclass(frozen=True, eq=False)
class Figure:
    """A picture, drawn only if it is shown. `--out x.png` writes the first, or the first main one."""

    draw: Callable[[], Picture]
    title: str = ""
    _: KW_ONLY
    caption: str = ""
    #: By the gid of matplotlib artists. Several artists may share one.
    links: Mapping[str, Link] = field(default_factory=dict)
    #: Shown below the picture. `links` select its rows.
    table: Table | None = None
    is_main: bool = False


@dataclass(frozen=True)
class Printed:
    """Lines for the terminal only, such as the outline of a tree that the page shows as a figure."""

    text: str


Block = str | Table | Figure | Printed


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. A string is a paragraph, which only the page shows."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    """One analysis, described.

    An analysis whose findings rest on a test gives `p_value`: the one behind its leading finding, already
    adjusted for all that the analysis tried, such as every attribute at a hierarchy's root. It gives it also
    where the test found nothing, since the index of a batch adjusts for every analysis that could have made
    a claim. It is None only where nothing was tested.
    """

    title: str
    #: The answer in plain sentences, most important first.
    findings: Sequence[str] = ()
    #: Housekeeping: what was read, assumed or left out.
    notes: Sequence[str] = ()
    sections: Sequence[Section] = ()
    #: What it takes to repeat the analysis, the seed included. The version is added.
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: Further entries for JSON only, such as a score.
    values: Mapping[str, Any] = field(default_factory=dict)
    #: The leading p-value, valid on its own: without a true effect it is at most 0.05 in 5% of runs.
    p_value: float | None = None
    #: The model or result that a command saves, where the command returns only the report.
    result: Any = None
    #: What could make a finding wrong, and so must be read with it. Shown right below the findings.
    cautions: Sequence[str] = ()

    def blocks(self) -> Iterable[Block]:
        """Every block in order, with each figure's table after the figure."""
        for section in self.sections:
            for block in section.blocks:
                yield block
                if isinstance(block, Figure) and block.table:
                    yield block.table

    def main_figure(self) -> Figure | None:
        return max((b for b in self.blocks() if isinstance(b, Figure)), key=lambda b: b.is_main, default=None)

    def keyed_tables(self) -> dict[str, pd.DataFrame]:
        """The main one first."""
        tables = sorted(
            (b for b in self.blocks() if isinstance(b, Table)), key=lambda table: not table.is_main
        )
        return {table.key: table.frame if table.data is None else table.data for table in tables if table.key}

    def all_settings(self) -> dict[str, Any]:
        from hohkit._core import __version__

        return {**self.settings, "version": __version__}
