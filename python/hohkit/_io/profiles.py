"""Finds the taxa and the samples in a profiler's table."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pandas as pd

from hohkit._checks import listing
from hohkit._taxonomy import RANKS, is_taxon_name, joined_ranks, rank_columns

from .table import naming, read_table
from .values import is_number

_TAXON_HEADING = re.compile(r"#? ?(otu|asv|feature|clade|taxon|taxa|species|genus)s?[ _.-]?(id|name)?", re.I)
_SAMPLE_HEADING = re.compile(r"#? ?(sample|run|subject|site|plot)s?[ _.-]?(id|name)?", re.I)
_KEY_HEADING = re.compile(r"#?id|Unnamed: 0|index", re.I)
_LINEAGE_HEADING = re.compile(r"taxonomy|taxon|(consensus ?)?lineage", re.I)
_TAXON_NUMBER = re.compile(r"(ncbi|clade)?[ _]?tax(onomy)?[ _]?id|additional_species|confidence", re.I)
_NUMBERED_TAXON = re.compile(r"(z?otu|asv|sv)[ _.-]?\d+|[0-9a-f]{32}", re.I)


@dataclass(frozen=True, eq=False)
class Profiles:
    """Abundances as the file has them."""

    #: Samples by taxa: an array, or a sparse matrix from BIOM.
    values: Any
    taxa: list[str]
    #: One a taxon, empty where unknown.
    lineages: list[str]
    #: One row a sample, indexed by identifier if there are any, with the file's other columns.
    samples: pd.DataFrame


def read_profiles(
    path: Path, taxa_in: str | None, known_samples: set[str], not_taxa: list[str], reader: dict[str, Any]
) -> Profiles:
    """`known_samples` are the metadata's cells, which show on which side the samples are."""
    if path.suffix.lower() == ".biom":
        return _read_biom(path)
    table = read_table(path, **_with_text(reader, 0))
    key = _key_column(table)
    if key != table.columns[0]:
        table = read_table(path, **_with_text(reader, key))
    labels, cells = table[key], table.drop(columns=key)
    with naming(path):
        if (taxa_in or _side_of_taxa(labels, cells, known_samples)) == "rows":
            return _from_rows(labels, cells)
    # Numbers are identifiers only under such a heading, or where the metadata repeats them.
    named = _SAMPLE_HEADING.fullmatch(key) or _KEY_HEADING.fullmatch(key)
    distinct = labels.is_unique and (
        labels.isin(known_samples).any() or not all(map(is_number, labels.dropna()))
    )
    if key in not_taxa or not (named or (distinct and not is_taxon_name(key))):
        return _from_columns(read_table(path, **reader), not_taxa)
    if labels.hasnans:
        raise ValueError(
            f"Column {key!r} of {path.name} lacks the identifier of {labels.isna().sum():,} samples."
        )
    return _from_columns(cells.set_axis(pd.Index(labels.astype(str), name="sample")), not_taxa)


def _with_text(reader: dict[str, Any], column: str | int) -> dict[str, Any]:
    return reader | {"text": [column, *reader["text"]]}


def _key_column(table: pd.DataFrame) -> str:
    """The first, unless that holds numbers and another is headed as the names of samples or of taxa."""
    first, *others = table.columns.tolist()
    headed = [name for name in others if _SAMPLE_HEADING.fullmatch(name) or _TAXON_HEADING.fullmatch(name)]
    is_key = any(heading.fullmatch(first) for heading in (_SAMPLE_HEADING, _TAXON_HEADING, _KEY_HEADING))
    if is_key or not headed or headed[0].lower() in RANKS or not table[headed[0]].is_unique:
        return first
    return headed[0] if all(map(is_number, table[first].dropna())) else first


def _own_lineage(taxon: str) -> str:
    return taxon if is_taxon_name(taxon) else ""


def _is_taxon(name: object) -> bool:
    return is_taxon_name(name) or bool(_NUMBERED_TAXON.fullmatch(str(name)))


def _mostly_taxa(names: Sequence[object]) -> bool:
    sample = list(names[:: len(names) // 100 + 1])
    return sum(map(_is_taxon, sample)) > len(sample) / 2


def _side_of_taxa(labels: pd.Series, cells: pd.DataFrame, known_samples: set[str]) -> str:
    first, headings = str(labels.name), cells.columns
    annotated = any(map(_LINEAGE_HEADING.fullmatch, headings.tolist())) or len(rank_columns(cells)) > 1
    clues = [
        (_mostly_taxa(labels), _mostly_taxa(headings)),
        (headings.isin(known_samples).mean() > 0.5, labels.isin(known_samples).mean() > 0.5),
        (annotated or bool(_TAXON_HEADING.fullmatch(first)), bool(_SAMPLE_HEADING.fullmatch(first))),
    ]
    for in_rows, in_columns in clues:
        if in_rows != in_columns:
            return "rows" if in_rows else "columns"
    raise ValueError("Its taxa could be in the rows or in the columns. Say which with --taxa-in.")


def _from_rows(labels: pd.Series, table: pd.DataFrame) -> Profiles:
    taxa, names = labels.fillna("").astype(str).tolist(), table.columns.tolist()
    lineage = [*filter(_LINEAGE_HEADING.fullmatch, names)]
    ranks = rank_columns(whole := table.assign(**{str(labels.name): labels}))
    if lineage or len(ranks) > 1:
        lineages = (table[lineage[0]].fillna("") if lineage else joined_ranks(whole)).tolist()
    else:
        lineages = [*map(_own_lineage, taxa)]
    notes = {*ranks, *lineage, *filter(_TAXON_NUMBER.fullmatch, names)}
    words = [name for name, dtype in zip(names, table.dtypes, strict=True) if dtype.kind not in "iuf"]
    if remarks := [name for name in words if name not in notes]:
        warnings.warn(f"Left out as no samples, for they hold no numbers: {listing(remarks)}.", stacklevel=2)
    cells = table.drop(columns=[*notes, *remarks], errors="ignore")
    samples = pd.DataFrame(index=pd.Index(cells.columns, name="sample"))
    return Profiles(cells.to_numpy(float).T, taxa, lineages, samples)


def _from_columns(table: pd.DataFrame, not_taxa: list[str]) -> Profiles:
    numeric = [name for name, dtype in table.dtypes.items() if dtype.kind in "iuf"]
    taxa = numeric = [
        name
        for name in numeric
        if is_taxon_name(name) or not any(name == word or fnmatchcase(name, word) for word in not_taxa)
    ]
    if _mostly_taxa(numeric):
        taxa = [n for n in numeric if _is_taxon(n) or re.match("un(classified|known|assigned)", n, re.I)]
    lineages = [*map(_own_lineage, taxa)]
    return Profiles(table[taxa].to_numpy(float), taxa, lineages, table.drop(columns=taxa))


def _read_biom(path: Path) -> Profiles:
    try:
        import biom
    except ImportError:
        raise ImportError("BIOM files need biom-format: pip install 'hohkit[biom]'.") from None
    try:
        table = biom.load_table(str(path))
    except (TypeError, ValueError, KeyError, biom.exception.BiomException) as error:
        raise ValueError(
            f"Cannot read {path.name}. It is not a BIOM table, or is damaged ({error})."
        ) from None
    taxa = [*map(str, table.ids("observation"))]
    given = [
        (entry or {}).get("taxonomy") for entry in table.metadata(axis="observation") or [None] * len(taxa)
    ]
    lineages = [
        (steps if isinstance(steps, str) else ";".join(steps)) if steps else _own_lineage(taxon)
        for taxon, steps in zip(taxa, given, strict=True)
    ]
    index = pd.Index([*map(str, table.ids())], name="sample")
    samples = pd.DataFrame([dict(entry) for entry in table.metadata() or ()] or None, index=index)
    return Profiles(table.matrix_data.T.tocsc().astype(float), taxa, lineages, samples)
