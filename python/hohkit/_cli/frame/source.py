"""Reads the files of a request into one table."""

from dataclasses import dataclass

import pandas as pd

from hohkit._io import read_abundance, read_table
from hohkit._taxonomy import lineage_text, lineages_of

from .options import ROLE, Request


@dataclass(frozen=True, eq=False)
class Source:
    table: pd.DataFrame
    taxonomy: pd.Series | None = None
    #: These become predictors only where the user names them.
    metadata_columns: tuple[str, ...] = ()


def read_source(request: Request) -> Source:
    if not request.abundance and request.file.suffix.lower() != ".biom":
        reader = {**request.reader, "text": [*request.reader.get("text", ()), *_unused(request)]}
        return Source(read_table(request.file, **reader), _taxonomy(request))
    options = {"ranks": "auto", "taxonomy": request.taxonomy, **request.abundance, **request.reader}
    # A response that counted as a taxon would leak into every relative abundance.
    named = [*request.responses, *request.by, *request.keep, *request.values_of(ROLE)]
    not_taxa = [*named, *(part.strip() for word in named for part in word.split(","))]
    taxa = read_abundance(request.file, not_taxa=not_taxa, **options)
    table = pd.concat([taxa.metadata, taxa], axis=1).reset_index(drop=True)
    return Source(table, taxa.taxonomy if len(taxa.taxonomy) else None, tuple(taxa.metadata.columns))


def _unused(request: Request) -> list[str]:
    """The excluded columns that no other option names. Their cells need not make sense."""
    others = " ".join(map(str, [*request.responses, *request.by, *request.where, *request.own.values()]))
    return [name for name in request.exclude if not set(name) & set("*?[,") and name not in others]


def _taxonomy(request: Request) -> pd.Series | None:
    if request.taxonomy is None:
        return None
    lineages = lineages_of(read_table(request.taxonomy, text=0))
    return pd.Series({name: lineage_text(lineage) for name, lineage in lineages.items()})
