"""Lineages, such as "k__Bacteria|p__Firmicutes|g__Veillonella", and the short names of their taxa."""

import re
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")

_RANK_OF_PREFIX = {**dict(zip("kpcofgst", RANKS, strict=True)), "d": "kingdom", "sk": "kingdom"}
_PREFIX_OF_RANK = dict(zip(RANKS, "kpcofgst", strict=True))
_RANK_OF_HEADING = {**{rank: rank for rank in RANKS}, "domain": "kingdom", "superkingdom": "kingdom"}
# "g__Name" in most tools, "D_5__Name" in older SILVA releases, and "g_Name" after a passage through R.
_PREFIXED = re.compile(r"(?:(sk|[dkpcofgst])(?:__|_(?=[A-Z\[]))|D_([0-7])__)(.*)", re.DOTALL)
_UNNAMED = frozenset({"", "_", "__", "na", "nan", "none"})


class Taxon(NamedTuple):
    """One step of a lineage. `rank` is one of `RANKS`."""

    rank: str
    name: str

    def __str__(self) -> str:
        return f"{_PREFIX_OF_RANK[self.rank]}__{self.name}"


Lineage = tuple[Taxon, ...]


def parse_lineage(text: str) -> Lineage:
    """The named taxa of a lineage, from the top down. Steps without a prefix are ranked by position."""
    steps = text.replace("|", ";").split(";")
    return tuple(filter(None, map(_taxon_at, range(len(steps)), steps)))


# Lineages repeat their upper steps.
@lru_cache(maxsize=4096)
def _taxon_at(position: int, step: str) -> Taxon | None:
    name, rank = step.strip(), RANKS[min(position, len(RANKS) - 1)]
    if match := _PREFIXED.fullmatch(name):
        letter, depth, name = match.groups()
        rank = _RANK_OF_PREFIX[letter] if letter else RANKS[int(depth)]
    return None if name.lower() in _UNNAMED else Taxon(rank, name)


def lineage_text(lineage: Lineage) -> str:
    return "|".join(map(str, lineage))


def is_taxon_name(name: Hashable) -> bool:
    """Whether a name is a lineage, or a taxon with the prefix of its rank."""
    return isinstance(name, str) and (bool(_PREFIXED.match(name)) or name.count(";") >= 2)


def short_name(name: Hashable) -> str:
    """A label for a plot: "Veillonella parvula" for a species, "Veillonella (genus)" for other ranks.

    A name that is neither a lineage nor a prefixed taxon comes back as it is.
    """
    lineage = parse_lineage(str(name)) if is_taxon_name(name) else ()
    if not lineage:
        return str(name)
    rank, label = lineage[-1].rank, lineage[-1].name.replace("_", " ").strip()
    if rank != "species":
        return f"{label} ({rank})"
    # Greengenes gives a species without its genus.
    if label[:1].islower() and " " not in label and len(lineage) > 1 and lineage[-2].rank == "genus":
        return f"{lineage[-2].name} {label}"
    return label


def lineages_of(taxonomy: Any) -> dict[Hashable, Lineage]:
    """Each feature's lineage.

    `taxonomy` is a mapping or series from feature to lineage, or a frame. A frame has the features in its
    first column or its index, and either a column of lineages or one column a rank.
    """
    if isinstance(taxonomy, pd.DataFrame):
        taxonomy = _lineage_column(taxonomy)
    if not isinstance(taxonomy, Mapping | pd.Series):
        raise TypeError(
            "taxonomy must map each feature to its lineage, as a dict, a series or a data frame, "
            f"not {type(taxonomy).__name__}."
        )
    return {feature: parse_lineage(text) for feature, text in taxonomy.items() if isinstance(text, str)}


def rank_columns(table: pd.DataFrame) -> dict[Hashable, str]:
    """The columns that are headed by a rank, from the top rank down."""
    found = {
        name: _RANK_OF_HEADING[key]
        for name in table.columns.tolist()
        if (key := str(name).lower()) in _RANK_OF_HEADING
    }
    return dict(sorted(found.items(), key=lambda item: RANKS.index(item[1])))


def joined_ranks(table: pd.DataFrame) -> pd.Series:
    """One lineage a row, from a table with one column a rank."""
    ranks = rank_columns(table)
    lineages = [
        "|".join(
            name if _PREFIXED.match(name) else str(Taxon(rank, name))
            for rank, name in zip(ranks.values(), row, strict=True)
            if isinstance(name, str)
        )
        for row in table[list(ranks)].itertuples(index=False)
    ]
    return pd.Series(lineages, index=table.index)


def _lineage_column(table: pd.DataFrame) -> pd.Series:
    named = [name for name in table if str(name).lower() in ("lineage", "taxonomy", "taxon")]
    ranks = rank_columns(table)
    if table.index.dtype.kind in "iu" and table.shape[1] > 1 and table.columns[0] not in ranks:
        table = table.set_index(table.columns[0])
        named = [name for name in named if name in table]
    if named:
        return table[named[0]]
    if ranks:
        return joined_ranks(table)
    if table.shape[1] == 1:
        return table.iloc[:, 0]
    raise ValueError("The taxonomy needs a column called 'lineage', or columns such as 'family' and 'genus'.")
