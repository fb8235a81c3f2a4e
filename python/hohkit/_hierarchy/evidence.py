"""A table of tests with its verdicts, weights, articles, blocks and covariates."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._data.articles import find_articles
from hohkit._data.columns import as_frame, as_series
from hohkit._data.columns.frames import is_frame
from hohkit._data.design import Design, Partition, is_unset
from hohkit._data.identifiers import source_of
from hohkit._data.pairing import require_same_order
from hohkit._data.spelling import loose_key, tidy

from .cells import Cells

VERDICTS = ("supported", "inconsistent", "questioned")

_SPELLINGS = {
    loose_key(spelling): verdict
    for verdict, spellings in enumerate(
        [
            "s, supported, support, supports, supporting, confirmed",
            "i, u, inconsistent, undecided, mixed, inconclusive",
            "q, questioned, questioning, not supported, unsupported, rejected, refuted, contradicted",
        ]
    )
    for spelling in spellings.split(", ")
}
_NO_VERDICT = -1


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Some rows of a table. Their articles are read in the whole, where a blank may mean "as above"."""

    table: pd.DataFrame
    whole: pd.DataFrame
    rows: np.ndarray
    #: What the excerpts of one table have found in it.
    shared: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The tests that count: those with a verdict, and with a weight above zero."""

    table: pd.DataFrame
    response: Hashable
    #: Positions in `VERDICTS`.
    verdicts: np.ndarray
    weighted_by: Hashable | None
    #: With a mean of 1.
    weights: np.ndarray | None
    #: Its groups are the articles.
    design: Design
    n_without_verdict: int
    n_without_weight: int
    #: The arguments of `of`, for a hierarchy that grows on from this one.
    given: dict[str, Any]

    @classmethod
    def of(cls, evidence: Any, given: dict[str, Any], attributes: Collection[Hashable] = ()) -> Self:
        """`given` is from `with_defaults`. `attributes` were asked for as such, and so name no articles."""
        table, response, weights = as_table(evidence), given["response"], given["weights"]
        if not len(table):
            raise ValueError("The evidence has no rows.")
        codes = _read_verdicts(column_of(table, response), given["verdicts"])
        judged = kept = codes != _NO_VERDICT
        if not judged.any():
            raise ValueError(f"Column {response!r} holds no verdicts.")
        weighted_by = quality = None
        if weights is not None:
            column = _named_or_given(table, weights, "weights")
            weighted_by, quality = column.name, _read_weights(column, judged)
            kept = judged & (quality > 0)
            quality = quality[kept] / quality[kept].max()
            quality /= quality.mean()
        roles = response, given["study"], given["blocks"], given["covariates"], (weighted_by, *attributes)
        if isinstance(evidence, Excerpt):
            if (key := repr(roles)) not in evidence.shared:
                evidence.shared[key] = _read_design(evidence.whole, *roles)
            design = evidence.shared[key].take(evidence.rows[kept])
        else:
            design = _read_design(table, *roles)
            design = design if kept.all() else design.take(kept)
        table = table.copy() if kept.all() else table[kept]
        dropped = int((~judged).sum()), int((judged & ~kept).sum())
        return cls(table, response, codes[kept], weighted_by, quality, design, *dropped, given)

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
        return len(self.verdicts)

    def require_same_tests(self, other: Self, both: str) -> None:
        shared = [name for name in self.table.columns if name in other.table.columns]
        tables = (evidence.table[shared].reset_index(drop=True) for evidence in (self, other))
        if not np.array_equal(self.verdicts, other.verdicts) or not next(tables).equals(next(tables)):
            raise ValueError(f"{both} must rest on the same tests and verdicts, in the same order.")

    def totals(self, rows: np.ndarray) -> np.ndarray:
        """The weight of each verdict among some rows."""
        return np.bincount(self.verdicts[rows], None if self.weights is None else self.weights[rows], 3)


def with_defaults(defaults: Mapping[str, Any], **arguments: Any) -> dict[str, Any]:
    """The arguments that describe the evidence, where each that is None takes its default."""
    defaults = {"response": "Response", **defaults}
    return {name: defaults.get(name) if value is None else value for name, value in arguments.items()}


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


def _named_or_given(table: pd.DataFrame, values: Any, role: str) -> pd.Series:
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


def _read_verdicts(column: pd.Series, meanings: Mapping[Any, Any] | None) -> np.ndarray:
    if not isinstance(meanings, Mapping | None):
        raise TypeError("verdicts must map each value to its verdict, such as {'yes': 'supported'}.")
    usual = _SPELLINGS | dict.fromkeys(["na", "n/a"], _NO_VERDICT)
    own: dict[str, int] = {}
    for value, meaning in (meanings or {}).items():
        if loose_key(meaning) != "none" and loose_key(meaning) not in _SPELLINGS:
            raise ValueError(
                f"verdicts maps {value!r} to {meaning!r}, but each value must map to one of "
                f"{listing([*VERDICTS, 'none'])}."
            )
        own[tidy(value)] = _SPELLINGS.get(loose_key(meaning), _NO_VERDICT)
    cells = Cells.of(column)
    usual |= {loose_key(text): verdict for text, verdict in own.items()}
    found = [own.get(text, usual.get(loose_key(text))) for text in cells.texts]
    if unknown := [text for text, verdict in zip(cells.texts, found, strict=True) if verdict is None]:
        raise ValueError(
            f"Column {column.name!r} holds {listing(unknown, 5)}, which is not a known verdict. "
            f"Use the verdicts option to say whether each means {', '.join(VERDICTS)} or none."
        )
    return cells.expand([verdict or 0 for verdict in found], _NO_VERDICT)


def _read_weights(column: pd.Series, judged: np.ndarray) -> np.ndarray:
    name = f"Column {column.name!r}"
    if column.dtype.kind in "mMc":
        raise TypeError(f"{name} must hold numbers to serve as weights, not {column.dtype}.")
    weights = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (words := judged & np.isnan(weights) & column.notna().to_numpy()).any():
        examples = listing(column[words].unique(), 3)
        raise TypeError(f"{name} must hold numbers to serve as weights, but holds {examples}.")
    for faulty, fault in (
        (np.isnan(weights), "missing"),
        (np.isinf(weights), "infinite"),
        (weights < 0, "negative"),
    ):
        if (rows := judged & faulty).any():
            raise ValueError(f"{name} has {fault} weights, in row {listing(column.index[rows], 5)}.")
    if not weights[judged].any():
        raise ValueError(f"{name} has no weight above zero.")
    return weights


def _read_design(
    table: pd.DataFrame,
    response: Hashable,
    study: Any,
    blocks: Any,
    covariates: Any,
    skip: Collection[Hashable],
) -> Design:
    """From all rows, before any is dropped, since a blank cell may refer to the row above."""
    design = Design()
    if not is_unset(blocks):
        design = Design(blocks=Partition.of(_named_or_given(table, blocks, "blocks"), "blocks", mend=True))
    if not is_unset(covariates):
        design = replace(design, covariates=_read_covariates(table, covariates))
    stated = None if is_unset(study) else _named_or_given(table, study, "study")
    used = [design.blocks and design.blocks.name, *(() if design.covariates is None else design.covariates)]
    if response in [*used, None if stated is None else stated.name]:
        raise ValueError(f"Column {response!r} holds the verdicts, so it cannot serve another purpose too.")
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
        covariates = _named_or_given(table, covariates, "covariates")
    return Design.of(table, len(table), covariates=covariates).covariates
