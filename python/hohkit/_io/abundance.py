"""Reads a table of taxa in samples."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import as_list, listing, require_choice, require_known, require_number
from hohkit._base.files import PathLike
from hohkit._data.taxonomy import RANKS, Lineage, is_taxon_name, lineage_text, named

from . import humann
from .abundance_frame import Abundance as Abundance
from .biom import is_biom, read_biom
from .crosstab import read_crosstab
from .errors import UnclearColumnsError, naming
from .lineages import read_lineages
from .metadata import Metadata
from .opening import unpacked
from .profiles import Profiles, is_numbered
from .ranks import Clades, column_names
from .reports import read_folder, read_reports, report_kind
from .table import options_of, read_leniently, warn_of
from .workbook import WORKBOOKS

_USUAL_RANKS = ("family", "genus", "species")
_MOST_DENSE_CELLS = 250_000_000
# No sample has more reads, and every sample has a taxon with fewer.
_MOST_READS, _FEW_READS = 2e9, 5000


def read_abundance(
    path: PathLike,
    metadata: Any = None,
    *,
    columns: str | Iterable[str] = (),
    ranks: str | Iterable[str] | None = None,
    relative: bool | None = None,
    min_prevalence: float = 0.0,
    taxonomy: Any = None,
    taxa_in: str | None = None,
    not_taxa: str | Iterable[str] = (),
    sample_column: str | None = None,
    same_order: bool = False,
    nested: bool | None = None,
    **reader: Any,
) -> Abundance:
    """Read abundances: a table with taxa in rows or columns, a profiler's output, or BIOM.

    Parameters
    ----------
    path : str or path
        A file, or a folder with a report of Kraken 2, Bracken or MetaPhlAn for each sample.
    metadata : path or data frame, optional
        One row a sample. Samples without a row are left out and reported.
    columns : str or list of str
        The metadata columns to add as predictors. The others are only in the result's `metadata`.
    ranks : str or list of str, optional
        Sum taxa to these ranks, such as "genus". "auto" is family, genus and species where lineages name
        them. By default the taxa stay as in the file. "none" also keeps the parts of HUMAnN's totals.
    relative : bool, optional
        Whether to divide by each sample's total. By default counts and HUMAnN's abundances are divided, and
        other large values, such as gene copies, need a choice. Percentages and proportions always stay.
    min_prevalence : float
        Leave out taxa found in a smaller share of the samples.
    taxonomy : path, mapping or data frame, optional
        Each taxon's lineage, where the table has none.
    taxa_in : {"rows", "columns"}, optional
        Needed only where neither the names nor the metadata tell.
    not_taxa : str or list of str
        Number columns of the table, by name or pattern, that are no taxa and go to `metadata`. Those that
        evidently are none, such as Age, go there anyway.
    sample_column : str, optional
        The metadata's identifiers. By default, the column that matches most samples.
    same_order : bool
        Join the metadata row by row, for files without identifiers.
    nested : bool, optional
        Whether a taxon that is listed beside its descendants includes them. By default, its numbers tell.
    **reader
        Options of `read_table`. `separator` and `header_row` hold for the abundance table only, and so does
        `sheet` if that is a workbook.

    Returns
    -------
    pandas.DataFrame
        Samples by taxa, with the attributes `taxonomy`, `metadata` and `notes`.
    """
    require_choice("taxa_in", taxa_in, (None, "rows", "columns"))
    require_choice("relative", relative, (None, True, False))
    require_choice("nested", nested, (None, True, False))
    require_number("min_prevalence", min_prevalence, 0, 1)
    path, columns, known = Path(path).expanduser(), as_list(columns), None
    ranks = [rank.lower() for rank in as_list(ranks or ())]
    reader.pop("strict", None)
    text = as_list(reader.pop("text", ()))
    if metadata is not None:
        known = Metadata(metadata, reader, None if path.suffix.lower() in WORKBOOKS else reader.get("sheet"))
        text = known.take_as_text(text)
    aside = columns + as_list(not_taxa)
    profiles = _read(path, taxa_in, known.cells() if known else (), aside, text, reader)
    _check(profiles)
    if taxonomy is not None:
        profiles = replace(profiles, lineages=read_lineages(taxonomy, profiles.taxa))
    if known:
        profiles = _joined(profiles, known, sample_column, same_order)
    samples = profiles.samples
    for name in columns:
        require_known(name, samples.columns, "metadata column")
    if needed := {name: reason for name, reason in profiles.unclear.items() if name in columns}:
        raise UnclearColumnsError(needed, "the metadata")
    warn_of(profiles.unclear)

    table, lineages, notes = _summarised(profiles, ranks, relative, nested, min_prevalence)
    if shared := samples.columns.intersection(table.columns).tolist():
        raise ValueError(f"Both a taxon and a metadata column are called {listing(shared)}.")
    result = Abundance(pd.concat([samples[columns], table], axis=1))
    result.metadata, result.unclear, result.notes = samples, profiles.unclear, tuple(notes)
    result.taxonomy = {
        name: lineage_text(steps) for name, steps in zip(table, lineages, strict=True) if steps
    }
    return result


def _read(
    path: Path, taxa_in: str | None, known: Collection[str], aside: list[str], text: list[Any], reader: Any
) -> Profiles:
    if path.is_dir():
        return read_folder(path)
    with naming(path):
        start = unpacked(path, 20_000)[1]
        if is_biom(start):
            return read_biom(unpacked(path)[1], options_of(**reader).conventions, text)
    if kind := report_kind(start):
        return read_reports([path], kind)
    reading = read_leniently(path, text=text, **reader)
    with naming(path):
        return read_crosstab(reading, taxa_in, known, aside)


def _check(profiles: Profiles) -> None:
    samples, values = profiles.samples.index, profiles.values
    if not profiles.taxa or not len(samples):
        raise ValueError("The abundance table has no columns of numbers.")
    if samples.has_duplicates:
        raise ValueError(
            f"The abundance table has duplicate samples: {listing(samples[samples.duplicated()])}."
        )
    cells = _cells(values)
    if not 0 <= cells.min(initial=0) <= cells.max(initial=0) < np.inf:
        listed = None if isinstance(values, np.ndarray) else values.tocoo()
        at = np.argwhere(~np.isfinite(cells) | (cells < 0))[0]
        row, taxon = at if listed is None else (listed.row[at[0]], listed.col[at[0]])
        value = "missing" if np.isnan(cells[*at]) else cells[*at]
        raise ValueError(
            f"The abundance of {profiles.taxa[taxon]!r} in sample {listing([samples[row]])} is {value}. "
            "Abundances must be numbers from 0 up, with 0 for absent."
        )


def _joined(profiles: Profiles, known: Metadata, column: str | None, same_order: bool) -> Profiles:
    own, values = profiles.samples, profiles.values
    if same_order:
        rows = known.by_order(own.index, column)
    else:
        rows, matched = known.by_identifier(own.index, column)
        own, values = own.iloc[matched], values[matched] if len(matched) < len(own) else values
    own = own.drop(columns=rows.columns, errors="ignore").set_axis(rows.index)
    unclear = {name: reason for name, reason in profiles.unclear.items() if name in own} | known.unclear
    return replace(profiles, values=values, samples=pd.concat([rows, own], axis=1), unclear=unclear)


def _summarised(
    profiles: Profiles, ranks: list[str], relative: bool | None, nested: bool | None, min_prevalence: float
) -> tuple[pd.DataFrame, list[Lineage], list[str]]:
    """The table of taxa, the lineage of each, and what was done to the values."""
    values, names, samples, notes = profiles.values, profiles.taxa, profiles.samples.index, []
    if nested is None:
        # Each read belongs to one OTU, however far its lineage is known.
        nested = False if _are_otus(profiles) else profiles.nested
    clades = Clades.of(values, profiles.lineages, nested)
    if clades.n_inclusive and nested is None:
        notes.append(
            f"{clades.n_inclusive:,} of the taxa include their listed descendants, which are counted once. "
            "If they hold only the rest, use nested=False."
        )
    is_part = humann.parts(names)
    totals = clades.totals(~is_part)
    if not totals.all():
        warnings.warn(f"No taxon was found in the samples {listing(samples[totals == 0])}.", stacklevel=2)
    # MetaPhlAn's percentages may happen to be whole.
    in_percent = clades.n_inclusive and not profiles.unit and np.allclose(totals, 100)
    if unit := None if in_percent else _unit_to_divide(profiles, totals, relative):
        notes.append(f"{unit} were divided by each sample's total, to give relative abundances (shares).")

    lineages = [*map(named, profiles.lineages)]
    wanted = ~is_part | (ranks == ["none"])
    if chosen := _chosen_ranks(ranks, lineages):
        values, lineages = clades.summed(chosen)
        names, wanted = column_names(lineages), np.ones(len(lineages), bool)
    elif repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"The taxa {listing(repeated, 3)} are listed twice. Sum them to a rank with ranks=.")
    if not wanted.all():
        notes.append(
            f"Left out {is_part.sum():,} parts by taxon of HUMAnN's totals. ranks= with 'none' keeps them."
        )

    prevalence = np.asarray((values > 0).sum(axis=0)).ravel() / len(samples)
    if not len(common := np.flatnonzero(wanted & (prevalence >= min_prevalence))):
        raise ValueError(f"No taxon is found in {min_prevalence:.0%} of the samples. Lower min_prevalence=.")
    values = _dense(values[:, common])
    if unit:
        values = values / np.where(totals > 0, totals, 1)[:, None]
    table = pd.DataFrame(values, samples, [names[taxon] for taxon in common], copy=False)
    return table, [lineages[taxon] for taxon in common], notes


def _are_otus(profiles: Profiles) -> bool:
    """Whether the features are numbered, or have names of their own and share lineages."""
    names, lineages = profiles.taxa[:100], [*filter(None, profiles.lineages)]
    return all(map(is_numbered, names)) or (
        len({*lineages}) < len(lineages) and not any(map(is_taxon_name, names))
    )


def _chosen_ranks(ranks: list[str], lineages: list[Lineage]) -> list[str]:
    if ranks == ["auto"]:
        present = {step.rank for lineage in lineages if len(lineage) > 1 for step in lineage}
        return [rank for rank in _USUAL_RANKS if rank in present]
    if ranks == ["none"]:
        return []
    for rank in ranks:
        require_known(rank, RANKS, "rank")
    if ranks and not any(lineages):
        raise ValueError("Summing to a rank needs lineages. Give them with taxonomy=.")
    return list(dict.fromkeys(ranks))


def _unit_to_divide(profiles: Profiles, totals: np.ndarray, relative: bool | None) -> str | None:
    """What the values are, if they are to become shares."""
    cells = _cells(profiles.values)
    if relative is False or not (most := cells.max(initial=0)):
        return None
    are_whole = (cells == np.floor(cells)).all()
    # A table of 0 and 1 holds presences.
    if are_whole and (most > 1 or profiles.unit == "Read counts"):
        if (
            relative
            or profiles.unit
            or (totals.max() < _MOST_READS and ((cells > 0) & (cells < _FEW_READS)).any())
        ):
            return "Counts"
    elif most <= 1 or (totals.max() <= 101 and not profiles.unit):
        return None
    if relative or profiles.unit:
        return profiles.unit or "The values"
    if most <= 101:
        return None
    # Such as counts per million.
    if len(totals) > 2 and np.allclose(totals[totals > 0], totals.max(), rtol=1e-3):
        return "Values with a fixed sum"
    raise ValueError(
        f"The abundances reach {most:,.6g}, and are neither read counts nor percentages. If only their "
        "proportions within a sample matter, use relative=True. If they are amounts, such as "
        "gene copies or biomass, keep them with relative=False."
    )


def _cells(values: Any) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.data


def _dense(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    if values.shape[0] * values.shape[1] > _MOST_DENSE_CELLS:
        raise ValueError(
            f"{values.shape[0]:,} samples by {values.shape[1]:,} taxa are more than "
            f"{_MOST_DENSE_CELLS:,} cells. Reduce the taxa with ranks= or min_prevalence=."
        )
    return values.toarray()
