"""Reads a table of taxa in samples."""

import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hohkit._checks import listing, require_choice, require_known, require_number
from hohkit._files import PathLike
from hohkit._taxonomy import RANKS, Lineage, lineage_text, lineages_of, parse_lineage

from .formats import WORKBOOKS
from .metadata import Metadata
from .profiles import Profiles, read_profiles
from .ranks import column_names, is_cumulative, outermost, summed
from .table import as_list, read_table

_USUAL_RANKS = ("family", "genus", "species")
_MOST_DENSE_CELLS = 250_000_000


class Abundance(pd.DataFrame):
    """A data frame of samples by predictors. Frames made from it are plain ones.

    Attributes
    ----------
    taxonomy : pandas.Series
        The lineage of each column that has one, for `explain(..., taxonomy=)`.
    metadata : pandas.DataFrame
        All else that is known of the samples, in the same rows.
    """

    _metadata: ClassVar[list[str]] = ["taxonomy", "metadata"]
    taxonomy: pd.Series
    metadata: pd.DataFrame


def read_abundance(
    path: PathLike,
    metadata: Any = None,
    *,
    columns: str | Iterable[str] = (),
    ranks: str | Iterable[str] | None = None,
    relative: bool = True,
    min_prevalence: float = 0.0,
    taxonomy: Any = None,
    taxa_in: str | None = None,
    not_taxa: str | Iterable[str] = (),
    sample_column: str | None = None,
    same_order: bool = False,
    **reader: Any,
) -> Abundance:
    """Read abundances: a table with taxa in rows or columns, from MetaPhlAn or QIIME, or in BIOM.

    Parameters
    ----------
    path : str or path
    metadata : path or data frame, optional
        One row a sample. Samples without a row are left out and reported.
    columns : str or list of str
        The metadata columns to add as predictors. The others are only in the result's `metadata`.
    ranks : str or list of str, optional
        Sum taxa to these ranks, such as "genus". "auto" is family, genus and species where lineages name
        them. By default the taxa stay as in the file.
    relative : bool
        Divide counts by each sample's total. Percentages and proportions always stay as they are.
    min_prevalence : float
        Leave out taxa found in a smaller share of the samples.
    taxonomy : path, mapping or data frame, optional
        Each taxon's lineage, where the table has none.
    taxa_in : {"rows", "columns"}, optional
        Needed only where neither the names nor the metadata tell.
    not_taxa : str or list of str
        Number columns of the table, by name or pattern, that are no taxa and go to `metadata`. Where the
        taxa have prefixes such as "g__", other columns go there anyway.
    sample_column : str, optional
        The metadata's identifiers. By default, the column that matches most samples.
    same_order : bool
        Join the metadata row by row, for files without identifiers.
    **reader
        Options of `read_table`. `separator` and `header_row` hold for the abundance table only, and so does
        `sheet` if that is a workbook.

    Returns
    -------
    pandas.DataFrame
        Samples by taxa, with the attributes `taxonomy` and `metadata`.
    """
    require_choice("taxa_in", taxa_in, (None, "rows", "columns"))
    require_number("min_prevalence", min_prevalence, 0, 1)
    path, known, text = Path(path).expanduser(), None, as_list(reader.get("text", ()))
    if metadata is not None:
        known = Metadata(metadata, reader, None if path.suffix.lower() in WORKBOOKS else reader.get("sheet"))
        text = known.take_as_text(text)
    columns, cells = as_list(columns), known.cells() if known else set()
    profiles = read_profiles(path, taxa_in, cells, columns + as_list(not_taxa), reader | {"text": text})
    _check(profiles)
    samples = _joined(profiles.samples, known, sample_column, same_order)
    values, names = profiles.values, profiles.taxa
    if len(samples) < len(profiles.samples):
        values = values[profiles.samples.index.get_indexer(samples.index)]
    lineages = _lineages(profiles, taxonomy)
    cumulative = is_cumulative(values, lineages)

    totals = np.asarray((values[:, outermost(lineages)] if cumulative else values).sum(axis=1)).ravel()
    if not totals.all():
        warnings.warn(
            f"No taxon was found in the samples {listing(samples.index[totals == 0])}.", stacklevel=2
        )
    divide = relative and _are_counts(profiles.values)
    if chosen := _chosen_ranks(ranks, lineages):
        values, lineages = summed(values, lineages, chosen, cumulative)
        names = column_names(lineages)
    elif repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"The taxa {listing(repeated, 3)} are listed twice. Sum them to a rank with --rank.")

    common = np.flatnonzero(np.asarray((values > 0).sum(axis=0)).ravel() / len(samples) >= min_prevalence)
    if not len(common):
        raise ValueError(f"No taxon is found in {min_prevalence:.0%} of the samples. Lower --min-prevalence.")
    values = _dense(values[:, common])
    if divide:
        values = values / np.where(totals > 0, totals, 1)[:, None]
    table = pd.DataFrame(values, samples.index, [names[taxon] for taxon in common])
    for name in columns:
        require_known(name, samples.columns, "metadata column")
    if shared := [name for name in samples if name in table]:
        raise ValueError(f"Both a taxon and a metadata column are called {listing(shared)}.")
    result = Abundance(pd.concat([samples[columns], table], axis=1))
    result.metadata = samples
    result.taxonomy = pd.Series(
        {names[taxon]: lineage_text(lineages[taxon]) for taxon in common if lineages[taxon]},
        name="lineage",
        dtype=object,
    )
    return result


def _check(profiles: Profiles) -> None:
    samples = profiles.samples.index
    if not profiles.taxa or not len(samples):
        raise ValueError("The abundance table has no columns of numbers.")
    if samples.has_duplicates:
        raise ValueError(
            f"The abundance table has duplicate samples: {listing(samples[samples.duplicated()])}."
        )
    if (
        isinstance(profiles.values, np.ndarray)
        and not 0 <= profiles.values.min() <= profiles.values.max() < np.inf
    ):
        row, taxon = np.argwhere(~np.isfinite(profiles.values) | (profiles.values < 0))[0]
        raise ValueError(
            f"The abundance of {profiles.taxa[taxon]!r} in sample {listing([samples[row]])} is "
            f"{profiles.values[row, taxon]}. Abundances must be numbers from 0 up, with 0 for absent."
        )


def _joined(
    samples: pd.DataFrame, known: Metadata | None, column: str | None, same_order: bool
) -> pd.DataFrame:
    if known is None:
        return samples
    rows = known.by_order(samples.index) if same_order else known.by_identifier(samples.index, column)
    return rows.join(samples.drop(columns=rows.columns, errors="ignore"))


def _lineages(profiles: Profiles, taxonomy: Any) -> list[Lineage]:
    if taxonomy is None:
        return [parse_lineage(text) for text in profiles.lineages]
    given = lineages_of(read_table(taxonomy, text=0) if isinstance(taxonomy, str | Path) else taxonomy)
    if not any(taxon in given for taxon in profiles.taxa):
        raise ValueError(f"The taxonomy has none of the taxa, such as {listing(profiles.taxa, 3)}.")
    return [given.get(taxon, ()) for taxon in profiles.taxa]


def _chosen_ranks(ranks: str | Iterable[str] | None, lineages: list[Lineage]) -> list[str]:
    chosen = [rank.lower() for rank in as_list(ranks or ())]
    if chosen == ["auto"]:
        named = {step.rank for lineage in lineages if len(lineage) > 1 for step in lineage}
        return [rank for rank in _USUAL_RANKS if rank in named]
    if chosen == ["none"]:
        return []
    for rank in chosen:
        require_known(rank, RANKS, "rank")
    if chosen and not any(lineages):
        raise ValueError("Summing to a rank needs lineages. Give them with --taxonomy.")
    return list(dict.fromkeys(chosen))


def _are_counts(values: Any) -> bool:
    """Whole numbers, or estimated counts too large to be percentages. A table of 0 and 1 holds presences."""
    cells = values if isinstance(values, np.ndarray) else values.data
    most = cells.max(initial=0)
    return bool(most > 101 or (most > 1 and (cells == np.floor(cells)).all()))


def _dense(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    if values.shape[0] * values.shape[1] > _MOST_DENSE_CELLS:
        raise ValueError(
            f"{values.shape[0]:,} samples by {values.shape[1]:,} taxa are more than "
            f"{_MOST_DENSE_CELLS:,} cells. Reduce the taxa with --rank or --min-prevalence."
        )
    return values.toarray()
