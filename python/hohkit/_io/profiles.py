"""Abundances as a file has them."""

import re
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from hohkit._data.taxonomy import Lineage, is_taxon_name, lineage_steps

_NUMBERED_TAXON = re.compile(r"(z?otu|asv|sv)[ _.-]?\d+(;.*)?|[0-9a-f]{32}|[acgt]{50,}", re.IGNORECASE)
# What tools and their users add to a sample's name, in a heading or as the name of its file.
_ADDED = re.compile(
    r"([._-](txt|tsv|tab|csv|gz|bz2|xz|out|output|k2?report2?|report|kraken2?|bracken|mpa|metaphlan\d?"
    r"|profiled?|abundance|coverage|rpks?|cpm|relab))+$",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Profiles:
    #: Samples by taxa: an array, or a sparse matrix from BIOM.
    values: Any
    taxa: list[str]
    #: Every step of each taxon's lineage, and none where that is unknown.
    lineages: list[Lineage]
    #: One row a sample, indexed by identifier if there are any, with the file's other columns.
    samples: pd.DataFrame
    #: Those of these columns that have stayed text, each with the reason.
    unclear: dict[str, str] = field(default_factory=dict)
    #: What the values are, such as "Read counts", if the format says that they depend on a sample's depth.
    unit: str | None = None
    #: Whether taxa include their listed descendants, if the format says.
    nested: bool | None = None


def own_lineage(taxon: str) -> Lineage:
    return lineage_steps(taxon) if is_taxon_name(taxon) else ()


def is_numbered(taxon: str) -> bool:
    """Whether it is an OTU or a sequence variant."""
    return bool(_NUMBERED_TAXON.fullmatch(taxon))


def sample_name(label: str) -> str:
    return _ADDED.sub("", label) or label


def no_metadata(samples: Any) -> pd.DataFrame:
    return pd.DataFrame(index=pd.Index(samples, name="sample"))
