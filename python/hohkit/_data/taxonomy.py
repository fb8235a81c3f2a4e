"""Lineages, such as "k__Bacteria|p__Firmicutes|g__Veillonella", and the short names of their taxa."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hohkit._base.checks import listing

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
LINEAGE_HEADING = re.compile(r"taxonomy|taxon|(consensus ?)?lineage|sintax", re.IGNORECASE)

_RANK_OF_PREFIX = {**dict(zip("kpcofgst", RANKS, strict=True)), "d": "kingdom", "sk": "kingdom"}
_PREFIX_OF_RANK = dict(zip(RANKS, "kpcofgst", strict=True))
_RANK_OF_HEADING = {**{rank: rank for rank in RANKS}, "domain": "kingdom", "superkingdom": "kingdom"}
_NUMBERED_RANK = re.compile(r"(?:rank|level|taxonomy)[ _.]?(\d\d?)")
# "g__Name" in most tools, "D_5__Name" in older SILVA releases, "g:Name" in USEARCH, and "g_Name" after R.
_PREFIXED = re.compile(r"(?:(sk|[dkpcofgst])(?:__|:|_(?=[A-Z\[]))|D_(\d\d?)__)(.*)", re.DOTALL)
# R turns the marks in a column's name into points. A comma may also stand within a name.
_BETWEEN_STEPS = re.compile(r" *[;|] *|[., ]+(?=(?:sk|[dkpcofgst]|D_\d+)?__)|,(?= ?[dkpcofgst]:)|(?<=\d\)),")
_CONFIDENCE = re.compile(r" ?\(\d+(\.\d*)?%?\)$")
_TAXON_NAME = re.compile(
    r"(sk|[dkpcofgst])(__|_[A-Z\[])|D_\d\d?__|[dk]:\w{4}|.*(;.*;|\btax=)"
    r"|(Root|Bacteria|Archaea|Eukaryota)(\([\d.]+\))?([;|]|(?<=\)),)"
)
_ROOTS = frozenset({"root", "r__root", "cellular organisms"})
_UNNAMED = frozenset({"", "_", "__", "na", "nan", "none", "null", "unassigned", "unclassified", "unknown"})


class Taxon(NamedTuple):
    """One step of a lineage. `rank` is one of `RANKS`."""

    rank: str
    name: str

    def __str__(self) -> str:
        return f"{_PREFIX_OF_RANK[self.rank]}__{self.name}"


Lineage = tuple[Taxon, ...]


def parse_lineage(lineage: Any) -> Lineage:
    """The named taxa of a lineage, from the top down."""
    return named(lineage_steps(lineage))


def named(steps: Lineage) -> Lineage:
    return tuple(step for step in steps if step.name)


def lineage_steps(lineage: Any) -> Lineage:
    """Every step of a lineage, with an empty name where it has none, as in "g__Blautia;s__".

    The lineage is text, a list of steps, or a mapping from ranks to names. Steps without a prefix are
    ranked by position.
    """
    if isinstance(lineage, Mapping):
        if key := next(filter(LINEAGE_HEADING.fullmatch, map(str, lineage)), None):
            return lineage_steps(lineage[key])
        steps = (_step(rank, str(lineage[key])) for key, rank in rank_columns(lineage).items())
        return named(tuple(steps))
    if isinstance(lineage, str):
        texts = _BETWEEN_STEPS.split(lineage.rpartition("tax=")[2].strip(' ";'))
    elif isinstance(lineage, list | tuple | np.ndarray):
        if len(lineage) == 1:
            return lineage_steps(lineage[0])
        texts = [*map(str, lineage)]
    else:
        return ()
    while texts and _CONFIDENCE.sub("", texts[0]).strip().lower() in _ROOTS:
        del texts[0]
    found = tuple(map(_step, chain(RANKS, repeat(RANKS[-1])), texts))
    return found if any(step.name for step in found) else ()


# Lineages repeat their upper steps.
@lru_cache(maxsize=4096)
def _step(rank: str, text: str) -> Taxon:
    name = _CONFIDENCE.sub("", text.strip(' "'))
    if match := _PREFIXED.fullmatch(name):
        letter, depth, name = match.groups()
        rank = _RANK_OF_PREFIX[letter] if letter else RANKS[min(int(depth), len(RANKS) - 1)]
    elif name.endswith("_unclassified"):  # So mothur fills the ranks below the last that it knows.
        name = ""
    name = name.strip(' "')
    return Taxon(rank, "" if name.lower() in _UNNAMED or name == "<NA>" else name)


def lineage_text(lineage: Lineage) -> str:
    return "|".join(map(str, lineage))


def is_taxon_name(name: Hashable) -> bool:
    """Whether a name is a lineage, or a taxon with the prefix of its rank."""
    return isinstance(name, str) and bool(_TAXON_NAME.match(name))


def short_name(name: Hashable) -> str:
    """A label for a plot: "Veillonella parvula" for a species, "Veillonella (genus)" for other ranks.

    A name that is neither a lineage nor a prefixed taxon comes back as it is.
    """
    lineage = parse_lineage(name) if is_taxon_name(name) else ()
    if not lineage:
        return str(name)
    rank, label = lineage[-1].rank, lineage[-1].name.replace("_", " ").strip()
    if rank != "species":
        return f"{label} ({rank})"
    # Greengenes gives a species without its genus.
    if label[:1].islower() and " " not in label and len(lineage) > 1 and lineage[-2].rank == "genus":
        return f"{lineage[-2].name} {label}"
    return label


def short_names(names: Iterable[Hashable], lineages: dict[Hashable, Lineage]) -> dict[Hashable, str]:
    """Labels for pictures. Features that would share one keep their full names."""

    def label(name: Hashable) -> str:
        if name not in lineages:
            return short_name(name)
        taxon = short_name(lineage_text(lineages[name]))
        says_the_same = is_taxon_name(name) or str(name).replace("_", " ") in taxon
        return taxon if says_the_same else f"{taxon}, {name}"

    labels = {name: label(name) for name in names}
    uses = Counter(labels.values())
    return {name: label if uses[label] == 1 else str(name) for name, label in labels.items()}


def lineages_by_feature(taxonomy: Any, names: tuple[Hashable, ...]) -> dict[int, Lineage]:
    if taxonomy is None:
        return {}
    known = lineages_of(taxonomy)
    found = {feature: known[name] for feature, name in enumerate(names) if known.get(name)}
    if not found:
        raise ValueError(
            f"The taxonomy names none of the columns. It has {listing(known, 3) or 'no lineages'}, "
            f"and X has {listing(names, 3)}."
        )
    return found


def lineages_of(taxonomy: Any, features: Iterable[Hashable] = ()) -> dict[Hashable, Lineage]:
    """Each feature's named taxa. See `steps_by_feature`."""
    return {feature: named(steps) for feature, steps in steps_by_feature(taxonomy, features).items()}


def steps_by_feature(taxonomy: Any, features: Iterable[Hashable] = ()) -> dict[Hashable, Lineage]:
    """`taxonomy` is a mapping or series from feature to lineage, or a frame.

    A frame has either a column of lineages or one column a rank. Its features are in the column that holds
    most of `features`, or else in its index or first column.
    """
    if isinstance(taxonomy, pd.DataFrame):
        keys = _feature_column(taxonomy, [*features])
        rest = taxonomy.drop(columns=[keys.name]) if _is_only_key(keys, taxonomy) else taxonomy
        if (lineages := lineages_in(rest)) is None:
            if rest.shape[1] != 1:
                raise ValueError(
                    "The taxonomy needs a column called 'lineage', or columns such as 'family' and 'genus'."
                )
            lineages = [*map(lineage_steps, rest.iloc[:, 0])]
        return dict(zip(keys.tolist(), lineages, strict=True))
    if not isinstance(taxonomy, Mapping | pd.Series):
        raise TypeError(
            "taxonomy must map each feature to its lineage, as a dict, a series or a data frame, "
            f"not {type(taxonomy).__name__}."
        )
    return {feature: lineage_steps(lineage) for feature, lineage in taxonomy.items()}


def lineages_in(table: pd.DataFrame) -> list[Lineage] | None:
    """The steps of each row's lineage, if a column holds lineages or several are headed by ranks."""
    ranks = rank_columns(table.columns)
    headed = [name for name in table.columns if LINEAGE_HEADING.fullmatch(str(name))]
    # SINTAX gives its lineage twice, and the second keeps only the steps that it is sure of.
    evident = [name for name, column in table.items() if _holds_lineages(column)][::-1]
    # Beside the ranks, a column headed Taxon more likely holds a name.
    full = [name for name in headed if name in evident] or ([] if ranks else evident or headed)
    if full:
        return [*map(lineage_steps, table[full[0]].tolist())]
    rows = zip(*(table[name].tolist() for name in ranks), strict=True)
    return [named(tuple(map(_step, ranks.values(), map(str, row)))) for row in rows] if ranks else None


def rank_columns(headings: Iterable[Hashable]) -> dict[Any, str]:
    """The headings that name a rank, such as Genus or Rank6, from the top rank down."""
    keys = {name: str(name).strip().lower() for name in headings}
    found = {name: _RANK_OF_HEADING[key] for name, key in keys.items() if key in _RANK_OF_HEADING}
    numbers = {name: int(match[1]) for name, key in keys.items() if (match := _NUMBERED_RANK.fullmatch(key))}
    if not found and len(numbers) > 1:
        found = dict(zip(sorted(numbers, key=numbers.__getitem__), RANKS, strict=False))
    return dict(sorted(found.items(), key=lambda item: RANKS.index(item[1])))


def _holds_lineages(column: pd.Series) -> bool:
    sample = column.dropna().iloc[:50].tolist()
    return sum(is_taxon_name(cell) and len(lineage_steps(cell)) > 1 for cell in sample) > len(sample) / 2


def _feature_column(table: pd.DataFrame, features: list[Hashable]) -> pd.Series | pd.Index:
    first = table.index.dtype.kind in "iu" and table.shape[1] > 1 and not rank_columns(table.columns[:1])
    options = [table.iloc[:, 0] if first else table.index, table.index, *(c for _, c in table.items())]
    return max(options, key=lambda cells: cells.drop_duplicates().isin(features).sum())


def _is_only_key(keys: pd.Series | pd.Index, table: pd.DataFrame) -> bool:
    """Features may be named by their species, in a column that is also a rank."""
    return isinstance(keys, pd.Series) and table.shape[1] > 1 and not rank_columns([keys.name])
