"""Reads the files of a request into one table."""

from dataclasses import dataclass

import pandas as pd

from hohkit._io import read_abundance, read_table
from hohkit._taxonomy import lineage_text, lineages_of

from .options import Request


@dataclass(frozen=True, eq=False)
class Source:
    table: pd.DataFrame
    taxonomy: pd.Series | None = None
    #: These become predictors only where the user names them.
    metadata_columns: tuple[str, ...] = ()


def read_source(request: Request) -> Source:
    if not request.abundance and request.file.suffix.lower() != ".biom":
        return Source(read_table(request.file, **request.reader), _taxonomy(request))
    options = {"ranks": "auto", "taxonomy": request.taxonomy, **request.abundance, **request.reader}
    taxa = read_abundance(request.file, **options)
    table = pd.concat([taxa.metadata, taxa], axis=1).reset_index(drop=True)
    return Source(table, taxa.taxonomy if len(taxa.taxonomy) else None, tuple(taxa.metadata.columns))


def _taxonomy(request: Request) -> pd.Series | None:
    if request.taxonomy is None:
        return None
    lineages = lineages_of(read_table(request.taxonomy, text=0))
    return pd.Series({name: lineage_text(lineage) for name, lineage in lineages.items()})
