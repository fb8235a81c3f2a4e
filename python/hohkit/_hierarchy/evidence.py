"""A table of tests with its articles, blocks and covariates. Its outcomes are verdicts, or effect sizes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._base.words import counted
from hohkit._data.articles import find_articles
from hohkit._data.columns import Columns, as_frame, as_series
from hohkit._data.columns.frames import is_frame
from hohkit._data.design import Design, Partition, is_unset
from hohkit._data.identifiers import source_of
from hohkit._data.pairing import require_same_order
from hohkit._data.training import Training
from hohkit._trees.tree.engine import TreeOptions

from .attributes import Attribute
from .scale import Scale

#: The name of an index that counts a file's rows from 1, without its header.
DATA_ROW = "data row"
#: Two sets of rows to compare.
Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Some rows of a table. Their articles are read in the whole, where a blank may mean "as above"."""

    table: pd.DataFrame
    whole: pd.DataFrame
    rows: np.ndarray
    #: What the excerpts of one table have found in it.
    shared: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Evidence(ABC):
    """The rows that count."""

    #: The machine's settings, and the articles that each of its branches needs.
    default_options: ClassVar[TreeOptions] = TreeOptions()
    fewest_articles: ClassVar[int] = 0

    table: pd.DataFrame
    response: Hashable
    #: By row: a position among the verdicts, or an effect.
    outcomes: np.ndarray
    scale: Scale
    #: Its groups are the articles.
    design: Design
    #: The rows that were left out, by what they have, such as "no verdict".
    dropped: dict[str, int]
    #: The arguments that it was read with, for a hierarchy that grows on from this one.
    given: dict[str, Any]

    @property
    @abstractmethod
    def roles(self) -> dict[str, Hashable]:
        """The columns that describe the outcomes, by their role."""

    @property
    @abstractmethod
    def row_weights(self) -> np.ndarray | None:
        """How much each row counts in the root. Their mean is 1."""

    @abstractmethod
    def training(self, columns: Columns, scores: str, fewest_articles: int = 0) -> Training:
        """All rows, as the tree engine takes them."""

    @abstractmethod
    def contrast_training(self, columns: Columns) -> Training:
        """The same, for a test of the scale's quantity alone."""

    @abstractmethod
    def summaries(self, sets: Sequence[np.ndarray], n_jobs: int | None) -> dict[str, np.ndarray]:
        """The columns that describe these sets of rows in the table of nodes."""

    @abstractmethod
    def differences(self, pairs: Sequence[Pair], n_jobs: int | None) -> np.ndarray:
        """By pair: the quantity in its first set less that in its second, and the ends of a 95% interval."""

    @abstractmethod
    def directions(self, training: Training, n_jobs: int | None) -> np.ndarray:
        """For each column of ones and zeros, a number with the sign of its test."""

    @abstractmethod
    def leanings(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """For the rows of two sets, in that order: higher the more an outcome is like the first set's."""

    @abstractmethod
    def result_columns(self, attributes: Sequence[Attribute]) -> dict[Hashable, str]:
        """The columns that hold results and not contexts, each with the reason."""

    @abstractmethod
    def may_be_result(self, attribute: Attribute) -> bool:
        """For an attribute that is in use, whether by choice or in doubt."""

    @cached_property
    def study(self) -> Hashable | None:
        return self.design.groups and self.design.groups.name

    @cached_property
    def articles(self) -> np.ndarray | None:
        """Numbered from 0."""
        return None if self.design.groups is None else self.design.groups.codes.astype(np.int64)

    @cached_property
    def unplaced(self) -> np.ndarray:
        """The tests that name no article, if there are several: who is related to whom is then unknown."""
        unstated = self.design.groups.unstated if self.design.groups else np.zeros(self.n_rows, bool)
        return unstated & (unstated.sum() > 1)

    @property
    def adjusted_for(self) -> list[Hashable]:
        """The names of the blocks and covariates."""
        blocks, covariates = self.design.blocks, self.design.covariates
        return [*(blocks.columns if blocks else ()), *(() if covariates is None else covariates.columns)]

    @property
    def n_rows(self) -> int:
        return len(self.outcomes)

    @property
    def size_text(self) -> str:
        articles = self.design.groups
        return counted(self.n_rows, self.scale.noun) + (
            f" from {counted(len(articles), 'article')}" if articles else ""
        )

    def require_same_tests(self, other: "Evidence", both: str) -> None:
        shared = [name for name in self.table.columns if name in other.table.columns]
        tables = (evidence.table[shared].reset_index(drop=True) for evidence in (self, other))
        same = type(self) is type(other) and np.array_equal(self.outcomes, other.outcomes)
        if not same or not next(tables).equals(next(tables)):
            raise ValueError(
                f"{both} must rest on the same tests and {self.scale.outcomes}, in the same order."
            )


def with_defaults(defaults: Mapping[str, Any], **arguments: Any) -> dict[str, Any]:
    """The arguments that describe the evidence, where each that is None takes its default."""
    return {name: defaults.get(name) if value is None else value for name, value in arguments.items()}


def design_of(
    evidence: Any,
    kept: np.ndarray | None,
    response: Hashable,
    given: Mapping[str, Any],
    skip: Collection[Hashable],
    outcomes: str = "verdicts",
    complete: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
) -> Design:
    """Of the `kept` rows. The columns to `skip` name no articles. `complete` adds the response to a table."""
    roles = response, given["study"], given.get("blocks"), given.get("covariates"), skip, outcomes
    if isinstance(evidence, Excerpt):
        if (key := repr(roles)) not in evidence.shared:
            evidence.shared[key] = _read_design(
                complete(evidence.whole) if complete else evidence.whole, *roles
            )
        return evidence.shared[key].take(evidence.rows if kept is None else evidence.rows[kept])
    table = as_table(evidence)
    design = _read_design(complete(table) if complete else table, *roles)
    return design if kept is None or kept.all() else design.take(kept)


def as_table(evidence: Any) -> pd.DataFrame:
    evidence = evidence.table if isinstance(evidence, Excerpt) else evidence
    if not is_frame(evidence):
        raise TypeError(
            f"The evidence must be a data frame with a row for each test, not {type(evidence).__name__}. "
            "hohkit.read_table reads one from a file."
        )
    table = as_frame(evidence)
    if table.columns.has_duplicates:
        names = listing(table.columns[table.columns.duplicated()].unique())
        raise ValueError(f"The evidence has duplicate column names: {names}.")
    return table


def column_of(table: pd.DataFrame, name: Any) -> pd.Series:
    if not isinstance(name, Hashable):
        raise TypeError(f"Expected the name of a column, not {type(name).__name__}.")
    require_known(name, table.columns)
    return table[name]


def named_or_given(table: pd.DataFrame, values: Any, role: str) -> pd.Series:
    if values is True and True not in table.columns.tolist():
        raise TypeError(f"{role} must be a column's name, or one value for each test, not True.")
    if np.ndim(values) == 0:
        return column_of(table, values)
    require_same_order(table, values, role, "evidence")
    column = as_series(values, role)
    if len(column) != len(table):
        raise ValueError(
            f"{role} has {len(column):,} values, but the evidence has "
            f"{len(table):,} rows: lengths must match."
        )
    return column


def numbers_of(column: pd.Series, role: str, needed: np.ndarray | bool = True) -> np.ndarray:
    """NaN where a cell is empty. Words are refused in the rows that are `needed`."""
    name = f"Column {column.name!r}"
    if column.dtype.kind in "mMc":
        raise TypeError(f"{name} must hold numbers to serve as {role}, not {column.dtype}.")
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (words := needed & np.isnan(numbers) & column.notna().to_numpy()).any():
        raise TypeError(
            f"{name} must hold numbers to serve as {role}, but holds {listing(column[words].unique(), 3)}, "
            f"in {rows_text(column.index, words)}."
        )
    return numbers


def rows_text(index: pd.Index, marked: np.ndarray) -> str:
    noun = DATA_ROW if index.name == DATA_ROW else "row"
    return f"{noun}{'s' * bool(marked.sum() > 1)} {listing(index[marked], 10)}"


def _read_design(
    table: pd.DataFrame,
    response: Hashable,
    study: Any,
    blocks: Any,
    covariates: Any,
    skip: Collection[Hashable],
    outcomes: str,
) -> Design:
    """From all rows, before any is dropped, since a blank cell may refer to the row above."""
    design = Design()
    if not is_unset(blocks):
        design = Design(blocks=Partition.of(named_or_given(table, blocks, "blocks"), "blocks", mend=True))
    if not is_unset(covariates):
        design = replace(design, covariates=_read_covariates(table, covariates))
    stated = None if is_unset(study) else named_or_given(table, study, "study")
    used = [design.blocks and design.blocks.name, *(() if design.covariates is None else design.covariates)]
    if response is not None and response in [*used, None if stated is None else stated.name]:
        raise ValueError(f"Column {response!r} holds the {outcomes}, so it cannot serve another purpose too.")
    if study is False:
        return design
    articles = find_articles(
        table, response, stated, [*(name for name in used if source_of(name) is None), *skip]
    )
    guessed = articles is not None and (stated is None or articles.name != stated.name)
    return replace(design, groups=articles, guessed=("groups",) * guessed)


def _read_covariates(table: pd.DataFrame, covariates: Any) -> pd.DataFrame | None:
    for values in covariates.values() if isinstance(covariates, dict) else [covariates]:
        require_same_order(table, values, "covariates", "evidence")
    if np.ndim(covariates) == 0 and not isinstance(covariates, dict):
        covariates = [covariates]
    if isinstance(covariates, list | tuple) and (len(covariates) != len(table) or not covariates):
        covariates = {name: column_of(table, name) for name in covariates}
    elif np.ndim(covariates) == 1:
        covariates = named_or_given(table, covariates, "covariates")
    return Design.of(table, len(table), covariates=covariates).covariates
