"""Joins a table of metadata to the samples."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._data.columns.frames import as_frame, is_frame

from .table import read_leniently
from .values import as_written

SAMPLE_HEADING = re.compile(r"#? ?(sample|run)s?[ _.-]?(id|name|no|number|code)?", re.IGNORECASE)
KEY_HEADING = re.compile(r"#?id|Unnamed: 0|index", re.IGNORECASE)
_ROW_HEADING = re.compile(r"Unnamed: \d+|index|X(\.\d)?|\.\.\.1|V1|row[ _.]?(names?|id)?|n[or]?\.?|#", re.I)
_SHARED_OPTIONS = ("date_order", "decimal", "encoding", "missing", "zero")


def is_row_numbers(cells: pd.Series) -> bool:
    """Whether a column holds what R, pandas or a spreadsheet numbers rows with."""
    return bool(_ROW_HEADING.fullmatch(str(cells.name))) and all(
        re.fullmatch(r"0|[1-9]\d*", cell) for cell in cells.dropna().tolist()
    )


class Metadata:
    """A table of samples, and its cells as written, since the identifier 007 is not 7."""

    def __init__(self, source: Any, reader: dict[str, Any], sheet: str | None) -> None:
        self.unclear: dict[str, str] = {}
        if is_frame(source):
            frame = as_frame(source)
            if frame.index.name in frame.columns or frame.index.equals(pd.RangeIndex(len(frame))):
                frame = frame.reset_index(drop=frame.index.name in (None, *frame.columns))
            else:
                frame = frame.reset_index()
            self.table = pd.DataFrame(frame)
            self.written = pd.DataFrame({name: as_written(cells) for name, cells in frame.items()})
            return
        options = {name: reader[name] for name in _SHARED_OPTIONS if name in reader}
        with warnings.catch_warnings():
            # Identifiers are matched as written in any case.
            warnings.filterwarnings("ignore", ".* to keep codes such as")
            reading = read_leniently(Path(source).expanduser(), sheet=sheet, **options)
        self.table, self.unclear = reading.table, reading.unclear
        self.written = reading.written([*self.table.columns])

    def take_as_text(self, names: list[Any]) -> list[Any]:
        """Returns the names that are none of its columns."""
        self.table = self.table.assign(**{name: self.written[name] for name in names if name in self.table})
        self.unclear = {name: reason for name, reason in self.unclear.items() if name not in names}
        return [name for name in names if name not in self.table]

    def cells(self) -> set[str]:
        """Its headings, and the cells that may be identifiers."""
        columns = (cells.dropna() for _, cells in self.written.items())
        found = {cell for cells in columns if cells.nunique() > len(cells) / 2 for cell in cells.tolist()}
        return found | {*map(str, self.written.columns)}

    def by_order(self, samples: pd.Index, column: str | None) -> pd.DataFrame:
        if len(samples) != len(self.table):
            raise ValueError(f"There are {len(samples):,} samples, but {len(self.table):,} rows of metadata.")
        matches = {} if isinstance(samples, pd.RangeIndex) else self._matches(samples, column)
        moved = {name: np.flatnonzero((at >= 0) & (at != np.arange(len(at)))) for name, at in matches.items()}
        if moved and all(map(len, moved.values())):
            name, (row, *_) = next(iter(moved.items()))
            raise ValueError(
                f"same_order=True does not hold: sample {row + 1} is {samples[row]!r}, but column {name!r} "
                f"of the metadata has {self.written[name].iloc[row]!r} there. Leave the option out to join "
                "by identifier."
            )
        return self.table.set_axis(samples)

    def by_identifier(self, samples: pd.Index, column: str | None) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows of the samples that have one, in the samples' order, and these samples' positions."""
        if isinstance(samples, pd.RangeIndex):
            raise ValueError(
                "The abundance table has no sample identifiers. If the metadata has the same rows in the "
                "same order, say so with same_order=True."
            )
        if not (matches := self._matches(samples, column)):
            column = column or next(filter(SAMPLE_HEADING.fullmatch, map(str, self.table)), None)
            shown = self.written[column] if column else self.written.iloc[:, 0]
            raise ValueError(
                f"No sample matches the metadata. The samples are {listing(samples, 3)}, and column "
                f"{shown.name!r} holds {listing(shown, 3)}. sample_column= names another column."
            )
        column, at = max(matches.items(), key=lambda match: (match[1] >= 0).sum())
        if any(((other >= 0) & (other != at)).any() for other in matches.values()):
            raise ValueError(
                f"The samples could be matched by each of the metadata's columns {listing(matches)}, with "
                "different results. Choose one with sample_column=."
            )
        names, rows = self.written[column], np.flatnonzero(at >= 0)
        if len(repeated := names.iloc[rows][pd.Index(at[rows]).duplicated()].unique()):
            raise ValueError(f"The metadata has duplicate rows for the samples {listing(repeated)}.")
        if len(lacking := samples.delete(at[rows])):
            warnings.warn(
                f"Left out {len(lacking):,} unmatched, without metadata: {listing(lacking)}.", stacklevel=3
            )
        if len(spare := names[at < 0]):
            warnings.warn(
                f"{len(spare):,} unmatched in the metadata, without abundances: {listing(spare)}.",
                stacklevel=3,
            )
        rows = rows[np.argsort(at[rows])]
        index = pd.Index(names.iloc[rows], name=samples.name)
        if not index.isin(samples).all():
            example = f"{samples[at[rows[0]]]!r} to {index[0]!r}"
            warnings.warn(f"Matched the samples by how their names begin, such as {example}.", stacklevel=3)
        self.unclear.pop(column, None)
        return self.table.drop(columns=column).iloc[rows].set_axis(index), at[rows]

    def _matches(self, samples: pd.Index, column: str | None) -> dict[str, np.ndarray]:
        """The columns with the best claim to be identifiers. For each, the sample of each row, or -1."""
        if column is not None:
            require_known(column, self.written.columns, "metadata column")
        columns = {name: cells for name, cells in self.written.items() if column in (None, name)}
        headed = {name for name in columns if SAMPLE_HEADING.fullmatch(str(name))}
        counters = {name for name, cells in columns.items() if column is None and is_row_numbers(cells)}
        found = {name: samples.get_indexer(cells) for name, cells in columns.items()}
        if not any((at >= 0).any() for name, at in found.items() if name not in counters):
            found |= {n: _by_start(cells, samples) for n, cells in columns.items() if n not in counters}
        sizes = {name: len(np.unique(at[at >= 0])) for name, at in found.items()}
        rivals = [name for name, size in sizes.items() if size > max(sizes.values()) / 2]
        distinct = [name for name in rivals if sizes[name] == (found[name] >= 0).sum()]
        # Row numbers match any samples that are numbered, so they count only where nothing else could.
        for claim in (
            [name for name in rivals if name in headed],
            [name for name in distinct if name not in counters],
            [
                name
                for name in rivals
                if name not in counters and columns[name].nunique() > len(self.table) * 0.9
            ],
            [name for name in rivals if not (headed and name in counters)],
        ):
            if claim:
                return {name: found[name] for name in claim}
        return {}


def _by_start(cells: pd.Series, samples: pd.Index) -> np.ndarray:
    """Pairs S1 with S1_L001.kraken, either way round, if that pairs most samples and none twice."""

    def starts(longer: list[Any], shorter: list[Any]) -> dict[int, int]:
        places = {name: place for place, name in enumerate(shorter)}
        cuts = (
            [name[: cut.start()] for cut in re.finditer("[._ -]", str(name))] for name in map(str, longer)
        )
        return {at: places[c] for at, options in enumerate(cuts) for c in options if c in places}

    pairs = [*starts(cells.tolist(), samples.tolist()).items()]
    pairs += [(row, sample) for sample, row in starts(samples.tolist(), cells.tolist()).items()]
    at = np.full(len(cells), -1)
    if cells.dropna().is_unique and len(pairs) > len(samples) / 2:
        rows, chosen = zip(*pairs, strict=True)
        if len({*rows}) == len({*chosen}) == len(pairs):
            at[[*rows]] = chosen
    return at
