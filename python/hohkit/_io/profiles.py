"""Finds the taxa and the samples in a profiler's table."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hohkit._checks import listing
from hohkit._taxonomy import is_taxon_name, joined_ranks, rank_columns

from .table import naming, read_table

_TAXON_HEADING = re.compile(r"#? ?(otu|asv|feature|clade|taxon|taxa|species|genus)s?[ _.-]?(id|name)?", re.I)
_SAMPLE_HEADING = re.compile(r"#? ?(sample|run|subject|site|plot)s?[ _.-]?(id|name)?", re.I)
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
    text = reader.get("text", ())
    table = read_table(path, **{**reader, "text": [0, *([text] if isinstance(text, str | int) else text)]})
    with naming(path):
        if (taxa_in or _side_of_taxa(table, known_samples)) == "rows":
            return _from_rows(table)
        first = str(table.columns[0])
        labels = table[first].astype(str)
        # Numbers are identifiers only under such a heading, or where the metadata repeats them.
        named = _SAMPLE_HEADING.fullmatch(first) or re.fullmatch(r"#?id|Unnamed: 0|index", first, re.I)
        distinct = labels.is_unique and (labels.isin(known_samples).any() or not _all_numbers(labels))
        if first not in not_taxa and (named or (distinct and not is_taxon_name(first))):
            return _from_columns(
                table.drop(columns=first).set_axis(pd.Index(labels, name="sample")), not_taxa
            )
    return _from_columns(read_table(path, **reader), not_taxa)


def _all_numbers(cells: pd.Series) -> bool:
    return bool(pd.to_numeric(cells, errors="coerce").notna().all())


def _share_of_taxa(names: Any) -> float:
    return float(
        np.mean([bool(is_taxon_name(n) or _NUMBERED_TAXON.fullmatch(str(n))) for n in names] or [False])
    )


def _side_of_taxa(table: pd.DataFrame, known_samples: set[str]) -> str:
    first, labels, headings = str(table.columns[0]), table.iloc[:, 0], table.columns[1:]
    annotated = any(_LINEAGE_HEADING.fullmatch(name) for name in headings) or len(rank_columns(table)) > 1
    clues = [
        (_share_of_taxa(labels) > 0.5, _share_of_taxa(headings) > 0.5),
        (headings.isin(known_samples).mean() > 0.5, labels.isin(known_samples).mean() > 0.5),
        (annotated or bool(_TAXON_HEADING.fullmatch(first)), bool(_SAMPLE_HEADING.fullmatch(first))),
    ]
    for in_rows, in_columns in clues:
        if in_rows != in_columns:
            return "rows" if in_rows else "columns"
    raise ValueError("Its taxa could be in the rows or in the columns. Say which with --taxa-in.")


def _from_rows(table: pd.DataFrame) -> Profiles:
    taxa = table.iloc[:, 0].fillna("").astype(str).tolist()
    ranks = rank_columns(table)
    lineage = [name for name in table.columns[1:] if _LINEAGE_HEADING.fullmatch(name)]
    if lineage or len(ranks) > 1:
        lineages = (table[lineage[0]].fillna("") if lineage else joined_ranks(table)).tolist()
    else:
        lineages = [taxon if is_taxon_name(taxon) else "" for taxon in taxa]
    notes = [table.columns[0], *ranks, *lineage, *filter(_TAXON_NUMBER.fullmatch, table.columns)]
    cells = table.drop(columns=notes)
    if words := [name for name, dtype in cells.dtypes.items() if dtype.kind not in "iuf"]:
        raise ValueError(f"Each column should be a sample, but {listing(words)} holds more than numbers.")
    samples = pd.DataFrame(index=pd.Index(cells.columns, name="sample"))
    return Profiles(cells.to_numpy(float).T, taxa, lineages, samples)


def _from_columns(table: pd.DataFrame, not_taxa: list[str]) -> Profiles:
    numeric = [name for name, dtype in table.dtypes.items() if dtype.kind in "iuf"]
    taxa = numeric = [
        name
        for name in numeric
        if is_taxon_name(name) or not any(name == word or fnmatchcase(name, word) for word in not_taxa)
    ]
    if _share_of_taxa(numeric) > 0.5:
        taxa = [
            n for n in numeric if _share_of_taxa([n]) or re.match("un(classified|known|assigned)", n, re.I)
        ]
    lineages = [taxon if is_taxon_name(taxon) else "" for taxon in taxa]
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
        steps
        if isinstance(steps, str)
        else ";".join(steps)
        if steps
        else taxon
        if is_taxon_name(taxon)
        else ""
        for taxon, steps in zip(taxa, given, strict=True)
    ]
    index = pd.Index([*map(str, table.ids())], name="sample")
    samples = pd.DataFrame([dict(entry) for entry in table.metadata() or ()] or None, index=index)
    return Profiles(table.matrix_data.T.tocsc().astype(float), taxa, lineages, samples)
