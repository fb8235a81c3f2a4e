"""Reads the files of a request into one table."""

import warnings
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd

from hohkit._io import UnclearColumnsError, holds_only_abundances, read_leniently

from .request import ROLE, Request


@dataclass(frozen=True, eq=False)
class Source:
    table: pd.DataFrame
    #: The file in which columns may be unclear.
    name: str
    #: The columns that could mean more than one thing and have stayed text, each with the reason.
    unclear: dict[str, str]
    #: For each repeated heading, the names that its columns were given.
    twins: dict[str, list[str]] = field(default_factory=dict)
    taxonomy: pd.Series | None = None
    #: These become predictors only where the user names them.
    metadata_columns: tuple[str, ...] = ()
    #: The name of each row of an abundance table.
    samples: pd.Index | None = None

    def twins_of(self, column: str) -> list[str]:
        return next((names for names in self.twins.values() if column in names), [column])


def holds_abundances(request: Request) -> bool:
    return bool(request.abundance) or holds_only_abundances(request.file)


def read_source(request: Request) -> Source:
    file = request.file
    if holds_abundances(request):
        return _of_abundances(request)
    reading = read_leniently(file, **request.reader)
    table = _with_labels(reading.table)
    return Source(table, file.name, reading.unclear, reading.twins, _taxonomy(request, [*table]))


def abundance_options(request: Request) -> dict[str, Any]:
    """For `read_abundance`."""
    return {"ranks": "auto", "taxonomy": request.taxonomy, **request.abundance, **request.reader}


def _of_abundances(request: Request) -> Source:
    options = abundance_options(request)
    # A response that counted as a taxon would leak into every relative abundance.
    aside = _words([*request.responses, *request.by, *request.keep, *request.values_of(ROLE)])
    try:
        taxa = _read_taxa(request, aside, options)
    except UnclearColumnsError as error:
        # An excluded taxon still counts in its sample's total, unless it cannot be read.
        words = _words([*request.exclude])
        if not (excluded := [n for n in error.reasons if any(n == w or fnmatchcase(n, w) for w in words)]):
            raise
        taxa = _read_taxa(request, aside + excluded, options)
    for note in taxa.notes:
        warnings.warn(note, stacklevel=1)
    table = pd.concat([_with_labels(taxa.metadata), pd.DataFrame(taxa)], axis=1).reset_index(drop=True)
    name, taxonomy = options.get("metadata", request.file).name, taxa.taxonomy
    return Source(
        table, name, taxa.unclear, {}, taxonomy if len(taxonomy) else None, (*taxa.metadata,), taxa.index
    )


def _read_taxa(request: Request, aside: list[str], options: dict[str, Any]) -> Any:
    from hohkit._io.abundance import read_abundance

    with warnings.catch_warnings():
        # An unclear column is an error if it is used, and otherwise of no concern.
        warnings.filterwarnings("ignore", "Column .* is unclear")
        return read_abundance(request.file, not_taxa=aside, **options)


def _words(typed: list[str]) -> list[str]:
    return [*typed, *(part.strip() for word in typed for part in word.split(","))]


def _with_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers that floats could not tell apart become text, for they can only be identifiers."""
    whole = table.select_dtypes("integer")
    large = (abs(whole.to_numpy(float, na_value=0)) >= 2**53).any(axis=0)
    return table.assign(
        **{name: whole[name].astype(str).where(whole[name].notna()) for name in whole.columns[large]}
    )


def _taxonomy(request: Request, columns: list[str]) -> pd.Series | None:
    if request.taxonomy is None:
        return None
    from hohkit._data.taxonomy import lineage_text, named
    from hohkit._io.lineages import read_lineages

    lineages = zip(columns, map(named, read_lineages(request.taxonomy, columns)), strict=True)
    return pd.Series({name: lineage_text(lineage) for name, lineage in lineages if lineage}, dtype=object)
