"""Joins a table of metadata to the samples."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from hohkit._checks import listing, require_known
from hohkit._columns.frames import as_frame, is_frame

from .table import read_table

_SHARED_OPTIONS = ("date_order", "decimal", "encoding", "missing")


class Metadata:
    """A table of samples, and its cells as written, since the identifier 007 is not 7."""

    def __init__(self, source: Any, reader: dict[str, Any], sheet: str | None) -> None:
        if is_frame(source):
            frame = as_frame(source)
            self.table = frame.reset_index(drop=frame.index.name is None and frame.index.dtype.kind == "i")
            self.written = self.table.astype(str).where(self.table.notna())
            return
        options: dict[str, Any] = {name: reader[name] for name in _SHARED_OPTIONS if name in reader} | {
            "sheet": sheet
        }
        with warnings.catch_warnings():
            # Identifiers are matched as written in any case.
            warnings.filterwarnings("ignore", ".* to keep codes such as")
            self.table = read_table(source, strict=False, **options)
            warnings.simplefilter("ignore")
            written = read_table(source, text=list(self.table.columns), **options)
        self.written = written.astype(str).where(written.notna())

    def take_as_text(self, names: list[Any]) -> list[Any]:
        """Returns the names that are none of its columns."""
        self.table = self.table.assign(**{name: self.written[name] for name in names if name in self.table})
        return [name for name in names if name not in self.table]

    def cells(self) -> set[str]:
        return {cell for _, column in self.written.items() for cell in column.dropna().unique()}

    def by_order(self, samples: pd.Index) -> pd.DataFrame:
        if len(samples) != len(self.table):
            raise ValueError(f"There are {len(samples):,} samples, but {len(self.table):,} rows of metadata.")
        return self.table.set_axis(samples)

    def by_identifier(self, samples: pd.Index, column: str | None) -> pd.DataFrame:
        """The rows of the samples that have one, in the samples' order."""
        if isinstance(samples, pd.RangeIndex):
            raise ValueError(
                "The abundance table has no sample identifiers. If the metadata has the same rows in the "
                "same order, say so with --same-order."
            )
        if column is None:
            matches = [cells.drop_duplicates().isin(samples).sum() for _, cells in self.written.items()]
            column = self.written.columns[int(np.argmax(matches))]
        require_known(column, self.written.columns, "metadata column")
        names = pd.Index(self.written[column], name=samples.name)
        matched = names.isin(samples)
        if not matched.any():
            raise ValueError(
                f"No sample matches the metadata. The samples are {listing(samples, 3)}, and column "
                f"{column!r} holds {listing(names, 3)}. --sample-column names another column."
            )
        if len(repeated := names[matched & names.duplicated()].unique()):
            raise ValueError(f"The metadata has duplicate rows for the samples {listing(repeated)}.")
        if len(lacking := samples[~samples.isin(names)]):
            warnings.warn(
                f"Left out {len(lacking):,} unmatched, without metadata: {listing(lacking)}.", stacklevel=3
            )
        if len(spare := names[~matched]):
            warnings.warn(
                f"{len(spare):,} unmatched in the metadata, without abundances: {listing(spare)}.",
                stacklevel=3,
            )
        return self.table.drop(columns=column).set_axis(names)[matched].loc[samples[samples.isin(names)]]
