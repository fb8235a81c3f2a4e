"""A table of tests with its verdicts, weights and articles."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._checks import listing, require_known
from hohkit._columns import as_frame, as_series
from hohkit._columns.frames import is_frame

from .spelling import Cells, key

VERDICTS = ("supported", "inconsistent", "questioned")

_SPELLINGS = {
    spelling: verdict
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
class Evidence:
    """The tests that count: those with a verdict, and with a weight above zero."""

    table: pd.DataFrame
    response: Hashable
    #: Positions in `VERDICTS`.
    verdicts: np.ndarray
    #: The names of the columns of weights and articles, where they are known.
    weighted_by: Hashable | None
    study: Hashable | None
    #: With a mean of 1.
    weights: np.ndarray | None
    #: Numbered from 0.
    articles: np.ndarray | None
    n_without_verdict: int
    n_without_weight: int
    #: The arguments of `of`, for a hierarchy that grows on from this one.
    given: dict[str, Any]

    @classmethod
    def of(
        cls, evidence: Any, response: Hashable, verdicts: Mapping[Any, Any] | None, weights: Any, study: Any
    ) -> Self:
        given = {"response": response, "verdicts": verdicts, "weights": weights, "study": study}
        table = as_table(evidence)
        if not len(table):
            raise ValueError("The evidence has no rows.")
        codes = _read_verdicts(column_of(table, response), verdicts)
        judged = kept = codes != _NO_VERDICT
        if not judged.any():
            raise ValueError(f"Column {response!r} holds no verdicts.")
        weighted_by = quality = articles = None
        if weights is not None:
            column = _named_or_given(table, weights, "weights")
            weighted_by, quality = column.name, _read_weights(column, judged)
            kept = judged & (quality > 0)
            quality = quality[kept] / quality[kept].max()
            quality /= quality.mean()
        if study is not None:
            column = _named_or_given(table, study, "study")
            study, articles = column.name, _read_articles(column[kept])
        table = table.copy() if kept.all() else table[kept]
        dropped = int((~judged).sum()), int((judged & ~kept).sum())
        return cls(table, response, codes[kept], weighted_by, study, quality, articles, *dropped, given)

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
    """The arguments of `Evidence.of`, where each that is None takes its default."""
    defaults = {"response": "Response", **defaults}
    return {name: defaults.get(name) if value is None else value for name, value in arguments.items()}


def as_table(evidence: Any) -> pd.DataFrame:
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


def as_list(values: Any) -> list[Any]:
    """An argument that takes none, one or several."""
    if values is None:
        return []
    return list(values) if np.iterable(values) and not isinstance(values, str) else [values]


def _named_or_given(table: pd.DataFrame, values: Any, role: str) -> pd.Series:
    if np.ndim(values) == 0:
        return column_of(table, values)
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
    spellings = _SPELLINGS | dict.fromkeys(["na", "n/a"], _NO_VERDICT)
    for value, meaning in (meanings or {}).items():
        if meaning is None or key(meaning) == "none":
            spellings[key(value)] = _NO_VERDICT
        elif key(meaning) in _SPELLINGS:
            spellings[key(value)] = _SPELLINGS[key(meaning)]
        else:
            raise ValueError(
                f"verdicts maps {value!r} to {meaning!r}, but each value must map to one of "
                f"{listing([*VERDICTS, 'none'])}."
            )
    cells = Cells.of(column)
    if unknown := [text for text in cells.texts if text.casefold() not in spellings]:
        raise ValueError(
            f"Column {column.name!r} holds {listing(unknown, 5)}, which is not a known verdict. "
            f"Use the verdicts option to say whether each means {', '.join(VERDICTS)} or none."
        )
    return cells.expand([spellings[text.casefold()] for text in cells.texts], _NO_VERDICT)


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


def _read_articles(column: pd.Series) -> np.ndarray:
    """A test whose article is not named counts as an article of its own."""
    cells = Cells.of(column)
    if not cells.texts:
        raise ValueError(f"Column {column.name!r} is empty, so it names no articles.")
    numbers: dict[str, int] = {}
    articles = cells.expand([numbers.setdefault(text.casefold(), len(numbers)) for text in cells.texts], -1)
    unnamed = articles < 0
    articles[unnamed] = len(numbers) + np.arange(unnamed.sum())
    return articles
