"""A map of the evidence: how many tests and articles there are for each pair of values of two attributes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved, needs_rows
from hohkit._base.checks import require_known
from hohkit._base.files import PathLike, write_csv
from hohkit._base.words import counted
from hohkit._data.spelling import tidy
from hohkit._render.report import Figure, Link, Report, Reportable, Section, Table, as_text

from .axes import Axis
from .cells import look_up
from .evidence import as_table, design_of
from .findings import article_sentences
from .gaps import MOST_COMBINATIONS, count_caption
from .look import Look
from .notes import reading_notes
from .plan import context_columns, steps_of
from .selection import stated_readers

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_MOST_PRINTED_ROWS, _MOST_PRINTED_COLUMNS = 40, 8


def evidence_map(
    table: Any,
    rows: Any,
    columns: Any,
    study: Any = None,
    *,
    merge: Mapping[Hashable, Any] | None = None,
    multivalued: Any = "auto",
) -> "EvidenceMap":
    """Count the tests and articles for each pair of values of two attributes. The table needs no outcome.

    Parameters
    ----------
    table : data frame
        One row for each test.
    rows, columns : str or dict
        The two attributes: each a column's name, or a level as in `expert_hoh`, which can merge or bin it.
    study : str, array or False, optional
        Each test's article. By default the column is found. False counts only tests.
    merge, multivalued : optional
        As in `machine_hoh`. A test counts for each value that its cell lists.

    Returns
    -------
    EvidenceMap
    """
    studies = as_table(table)
    if not len(studies):
        raise ValueError("The table has no rows.")
    steps, readers = steps_of([rows, columns], studies, None, merge), stated_readers(multivalued, studies)
    design = design_of(table, None, None, {"study": study}, context_columns([rows, columns]))
    down, across = axes = [Axis.of(step.attribute, readers) for step in steps]
    for axis in axes:
        if not axis.levels:
            raise ValueError(f"Column {axis.attribute.column!r} is empty.")
    if (n_cells := len(down.levels) * len(across.levels)) > MOST_COMBINATIONS:
        raise ValueError(
            f"The map would have {n_cells:,} cells, and the limit is {MOST_COMBINATIONS:,}. Merge levels."
        )

    listed, levels = down.members(np.arange(len(studies)))
    places, others = across.members(listed)
    members, cells = listed[places], levels[places] * len(across.levels) + others
    index, heads = (pd.Index(axis.levels, name=axis.attribute.name) for axis in axes)

    def counts(cells: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(np.bincount(cells, minlength=n_cells).reshape(len(index), -1), index, heads)

    articles, groups = None, design.groups
    if groups:
        articles = counts(pd.unique(groups.codes[members].astype(np.int64) * n_cells + cells) % n_cells)
    has_lists = any(axis.holds is not None for axis in axes)
    headline = counted(len(studies), "test") + (f" from {counted(len(groups), 'article')}" if groups else "")
    order = dict.fromkeys(
        [*(groups.columns if groups else ()), *(axis.attribute.column for axis in axes), *studies]
    )
    return EvidenceMap(
        counts(cells),
        articles,
        headline,
        " ".join(article_sentences(design, study, "tests")),
        count_caption(len(studies) - int(np.count_nonzero(np.bincount(members))), False, has_lists, "test"),
        [*design.notes(), *reading_notes([axis.attribute for axis in axes], studies, axes)],
        {"rows": index.name, "columns": heads.name, "study": groups and groups.name},
        Members(
            studies.copy(),
            [name for name in order if name in studies],
            members[np.argsort(cells.astype(np.min_scalar_type(n_cells)), kind="stable")],
        ),
    )


@dataclass(frozen=True, eq=False)
class Members:
    table: pd.DataFrame
    #: The order in which a report shows its columns.
    shown: list[Hashable]
    #: Positions in the table, cell after cell.
    rows: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class EvidenceMap(Saved, Reportable):
    """The number of tests and articles for each pair of values. `evidence_map` makes one.

    Attributes
    ----------
    tests : DataFrame
        The first attribute's values by the second's.
    articles : DataFrame or None
        The same, if the articles are known.
    notes : list of str
    """

    tests: pd.DataFrame
    articles: pd.DataFrame | None
    _size: str
    _assumed: str
    _caption: str
    notes: list[str]
    settings: dict[str, Any]
    _members: Members | None

    @property
    def table(self) -> pd.DataFrame:
        """A row for each cell: its two values, ``n`` tests, and their ``articles`` if known."""
        down, across = self.tests.index, self.tests.columns
        columns = [(down.name, down.repeat(len(across))), (across.name, np.tile(across, len(down)))]
        columns += [("n", self.tests.to_numpy().ravel())]
        columns += [] if self.articles is None else [("articles", self.articles.to_numpy().ravel())]
        named: dict[Hashable, Any] = {}
        for name, values in columns:
            named[f"{name}_2" if name in named else name] = np.asarray(values)
        return pd.DataFrame(named)

    def studies(self, row: Any, column: Any) -> pd.DataFrame:
        """The rows of the table behind the cell of these two values."""
        if self._members is None:
            raise needs_rows("A list of studies", "map")
        places = []
        for value, axis in (row, self.tests.index), (column, self.tests.columns):
            if (place := look_up([value], {level: at for at, level in enumerate(axis)})[0]) is None:
                require_known(tidy(value), list(axis), f"{axis.name} value")
            places.append(place or 0)
        return self._members.table.iloc[
            self._cells(self._members)[places[0] * self.tests.shape[1] + places[1]]
        ].copy()

    def plot(
        self, path: PathLike | None = None, *, width: Any = None, labels: Any = None, order: Any = None
    ) -> "Picture":
        """Draw the map, shaded by the number of tests. The options are those of `Hierarchy.plot`."""
        from .pictures.maps import plot_map

        return plot_map(self.tests, self.articles, self._caption, Look.of(width, labels, order), path)

    def to_csv(self, path: PathLike) -> None:
        """Write `table` for a spreadsheet."""
        write_csv(self.table, path)

    def report(self, **look: Any) -> Report:
        """The findings, figure and tables from which every display is made. `look` is for `plot`."""
        counts, (down, across) = self.tests.to_numpy(), self.tests.axes
        found = [
            f"{self._size}, by {down.name} and {across.name}: {np.count_nonzero(counts):,} of "
            f"{counts.size:,} combinations have been studied. {self._assumed}"
        ]
        if counts.any():
            row, column = divmod(int(counts.argmax()), len(across))
            articles = (
                "" if self.articles is None else f" in {counted(self.articles.iloc[row, column], 'article')}"
            )
            found.append(
                f"The most studied is {down[row]} with {across[column]}: "
                f"{counted(counts.max(), 'test')}{articles}."
            )
        picture = Figure(partial(self.plot, **look))
        if members := self._members:
            cells = self._cells(members)
            links = {
                f"cell-{row}-{column}": Link(
                    f"{down[row]} with {across[column]}", cells[row * len(across) + column]
                )
                for row, column in zip(*np.nonzero(counts), strict=True)
            }
            shown = members.table[members.shown].dropna(axis=1, how="all")
            picture = Figure(picture.draw, links=links, table=Table(shown, "Studies"))
        is_narrow = len(across) <= _MOST_PRINTED_COLUMNS
        cells_table = Table(self.table, "Cells", key="cells", headings={"n": "tests"})
        printed = (
            self._printed() if is_narrow else self.table.sort_values(self.table.columns[2], ascending=False)
        )
        title = "Tests" + " (articles)" * (self.articles is not None) if is_narrow else "The fullest cells"
        sections = [
            Section("Map", [picture, cells_table]),
            Section("Counts", [Table(printed, title, printed=_MOST_PRINTED_ROWS if is_narrow else 10)]),
        ]
        return Report(
            "Map of the evidence",
            found,
            [*filter(None, [self._caption]), *self.notes],
            sections,
            self.settings,
        )

    def without_rows(self) -> Self:
        return self._replaced(_members=None)

    def __repr__(self) -> str:
        return as_text(self.report())

    def _cells(self, members: Members) -> list[np.ndarray]:
        return np.split(members.rows, self.tests.to_numpy().cumsum()[:-1])

    def _printed(self) -> pd.DataFrame:
        cells = self.tests.astype(str)
        if self.articles is not None:
            cells = (cells + " (" + self.articles.astype(str) + ")").where(self.tests > 0, "0")
        return cells.reset_index(allow_duplicates=True)
