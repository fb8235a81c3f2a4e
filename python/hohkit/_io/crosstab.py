"""Finds the taxa and the samples in a table, on whichever side they are."""

import re
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.taxonomy import LINEAGE_HEADING, is_taxon_name, lineage_text, lineages_in, rank_columns

from . import humann
from .errors import UnclearColumnsError
from .metadata import KEY_HEADING, SAMPLE_HEADING, is_row_numbers
from .profiles import Profiles, is_numbered, no_metadata, own_lineage
from .reports import combined_bracken, is_combined_bracken
from .table import Reading
from .values import is_missing
from .variables import is_variable_name, odd_columns

_TAXON_HEADING = re.compile(
    r"#? ?(otu|asv|feature|clade|taxon|taxa|species|genus)s?[ _.-]?(id|name)?|representative_sequence", re.I
)
_UNIT_HEADING = re.compile(r"#? ?(subject|site|plot)s?[ _.-]?(id|name)?", re.I)
_ANNOTATION = re.compile(
    r"(ncbi|clade)?[ _]?tax(onomy)?[ _]?id|additional_species|confidence|(grand )?total|sum", re.I
)
# Among marked taxa: the rest, and a name such as s_uncultured_phage.
_ALSO_TAXON = re.compile(r"(?i:un(classified|known|assigned)|others?$)|[fgs]_[a-z]+_")
_BINOMIAL = re.compile(r"[A-Z][a-z]{2,}[ _.][a-z]{2,}")


def read_crosstab(
    reading: Reading, taxa_in: str | None, known: Collection[str], aside: list[str]
) -> Profiles:
    """`known` are the metadata's cells, and `aside` the names or patterns of what is no taxon."""
    table = reading.table
    if is_combined_bracken(table):
        _require_clear(reading, table.columns[3:])
        return combined_bracken(table)
    if re.fullmatch(r"label group num\w+", " ".join(table.columns[:3]).lower()):
        return _of_mothur(reading)

    def is_aside(name: str) -> bool:
        return not is_taxon_name(name) and any(name == word or fnmatchcase(name, word) for word in aside)

    words = [name for name, dtype in table.dtypes.items() if dtype.kind not in "iuf"]
    numbers = table.columns.difference(words, sort=False)
    values = table[numbers].to_numpy(float)
    numbered = _repeated_in(known, numbers, values)
    labels = _labels(reading, words, numbered, known, is_aside)
    # An empty column, such as one for remarks, is neither a sample nor a taxon.
    used = (numbers != labels.name) & ~np.isnan(values).all(axis=0)
    words += numbers[~used].drop(labels.name, errors="ignore").tolist()
    numbers, values = numbers[used], values[:, used]
    if (taxa_in or _side_of_taxa(labels, numbers, values, words, known)) == "rows":
        profiles = _from_rows(reading, labels, numbers, values, words)
        is_humann = humann.HEADING.fullmatch(str(labels.name))
    else:
        profiles, is_humann = _from_columns(reading, labels, numbers, values, numbered, is_aside), None
    if is_humann or _mostly(humann.is_function, profiles.taxa) or humann.parts(profiles.taxa).any():
        profiles = humann.of_functions(profiles)
    return _without_variables(profiles, is_aside)


def _mostly(test: Callable[[str], object], names: Sequence[str]) -> bool:
    sample = list(names[:: len(names) // 100 + 1])
    return sum(bool(test(str(name))) for name in sample) > len(sample) / 2


def _is_feature(name: str) -> bool:
    return is_taxon_name(name) or is_numbered(name) or humann.is_function(name)


def _names_samples(heading: str) -> bool:
    return any(pattern.fullmatch(heading) for pattern in (SAMPLE_HEADING, _UNIT_HEADING, KEY_HEADING))


def _require_clear(reading: Reading, names: Collection[str], words: Collection[str] = ()) -> None:
    """`words` are the columns without numbers, of which some should have had them."""
    remarks = {name for twins in reading.twins.values() for name in twins if name in words}
    reasons = {name: reason for name, reason in reading.unclear.items() if name not in remarks}
    for name in (name for name in words if name in names and name not in reasons):
        cells = reading.table[name].dropna().astype(str).unique().tolist()
        if _is_feature(name) or (cells and all(map(is_missing, cells))):
            reasons[name] = f"It holds {listing(cells, 3) or 'nothing'}, and no abundances. See zero=."
    if unclear := {name: reason for name, reason in reasons.items() if name in names}:
        raise UnclearColumnsError(unclear)


def _repeated_in(known: Collection[str], numbers: pd.Index, values: np.ndarray) -> list[str]:
    """The columns of numbers that may be identifiers: all different, and mostly in the metadata."""
    numbered = [float(cell) for cell in known if cell.isdecimal()]
    # The first rows rule out nearly every column.
    likely = np.flatnonzero((np.diff(np.sort(values[:20], axis=0), axis=0) >= 1).all(axis=0))
    likely = likely[np.isin(values[:, likely], numbered).mean(axis=0) > 0.5]
    distinct = [numbers[j] for j in likely if len(np.unique(values[:, j])) == len(values)]
    # A few counts can match by chance, so the heading must then be the metadata's too.
    return [name for name in distinct if not _is_feature(name) and (name in known or len(values) >= 10)]


def _labels(
    reading: Reading, words: list[str], numbered: list[str], known: Collection[str], is_aside: Callable
) -> pd.Series:
    """The column that most likely names the rows, as it is written."""
    table = reading.table
    headed = [n for n in table.columns if _names_samples(n) or _TAXON_HEADING.fullmatch(n)]
    names = [*dict.fromkeys([table.columns[0], *headed, *words, *numbered])]
    written = reading.written(names)

    def merit(name: str) -> tuple[float, ...]:
        cells = written[name]
        distinct = cells.is_unique and not cells.hasnans
        is_label = (name in headed or name in words) and not is_row_numbers(cells)
        is_label = is_label and (name in headed or not is_aside(name)) and not _ANNOTATION.fullmatch(name)
        return (
            is_label and distinct and cells.isin(known).mean() > 0.5,
            is_label and bool(SAMPLE_HEADING.fullmatch(name) or (distinct and _mostly(_is_feature, cells))),
            is_label and distinct and name in headed and not rank_columns([name]),
            is_label and distinct and name not in reading.unclear,
            is_label and bool(_TAXON_HEADING.fullmatch(name) or _mostly(_is_feature, cells)),
            cells.isin(known).mean() if name in numbered and not is_aside(name) else 0,
        )

    first = written[names[0]]
    # The first column names the taxa wherever a later one only describes them.
    return first if _TAXON_HEADING.fullmatch(names[0]) else written[max(names, key=merit)]


def _side_of_taxa(
    labels: pd.Series, headings: pd.Index, values: np.ndarray, words: list[str], known: Collection[str]
) -> str:
    corner, names = str(labels.name), labels.dropna()
    described = any(map(LINEAGE_HEADING.fullmatch, words)) or len(rank_columns(words)) > 1
    of_taxa = described or _TAXON_HEADING.fullmatch(corner) or humann.HEADING.fullmatch(corner)
    of_samples = SAMPLE_HEADING.fullmatch(corner) or _UNIT_HEADING.fullmatch(corner)
    # The bioBakery's workflows write "Sample" above the taxa, as the name of the row of samples.
    clues = [
        (humann.parts(names.tolist()).any(), humann.parts(headings.tolist()).any()),
        (_mostly(_is_feature, names), _mostly(_is_feature, headings)),
        (_mostly(known.__contains__, headings), _mostly(known.__contains__, names)),
        (_are_shares(values.sum(axis=0)), _are_shares(values.sum(axis=1))),
        (of_taxa, of_samples and corner not in ("Sample", "#SampleID")),
        (_mostly(_BINOMIAL.match, names), _mostly(_BINOMIAL.match, headings)),
        (False, of_samples),
    ]
    for in_rows, in_columns in clues:
        if bool(in_rows) != bool(in_columns):
            return "rows" if in_rows else "columns"
    raise ValueError("Its taxa could be in the rows or in the columns. Say which with taxa_in=.")


def _are_shares(totals: np.ndarray) -> bool:
    return len(totals) > 1 and any(np.allclose(totals, whole, rtol=1e-3) for whole in (1, 100))


def _from_rows(
    reading: Reading, labels: pd.Series, numbers: pd.Index, values: np.ndarray, words: list[str]
) -> Profiles:
    table, key = reading.table, str(labels.name)
    taxa = labels.fillna("").tolist()
    ranks = rank_columns(words)
    notes = {key, *ranks, *filter(LINEAGE_HEADING.fullmatch, words), *filter(_ANNOTATION.fullmatch, table)}
    notes |= {name for name in numbers if name.startswith("Unnamed: ")}
    _require_clear(reading, {*table.columns} - notes, words)
    described = [n for n in words if (n != key or n in ranks) and not _ANNOTATION.fullmatch(n)]
    lineages = lineages_in(table[described]) if described != [key] else None
    if remarks := [name for name in words if name not in notes]:
        warnings.warn(f"Left out as no samples, for they hold no numbers: {listing(remarks)}.", stacklevel=2)
    if lineages and key in ranks and len(ranks) > 1 and not (labels.is_unique and labels.notna().all()):
        taxa = [*map(lineage_text, lineages)]
    samples = ~numbers.isin(notes)
    lineages = lineages or [*map(own_lineage, taxa)]
    return Profiles(values[:, samples].T, taxa, lineages, no_metadata(numbers[samples]))


def _from_columns(
    reading: Reading,
    labels: pd.Series,
    numbers: pd.Index,
    values: np.ndarray,
    numbered: list[str],
    is_aside: Callable[[str], bool],
) -> Profiles:
    table, key = reading.table, str(labels.name)
    is_number = table[key].dtype.kind in "iuf"
    # Numbers are identifiers only under such a heading, or where the metadata repeats them.
    distinct = labels.is_unique and not _is_feature(key) and (not is_number or key in numbered)
    has_key = bool(SAMPLE_HEADING.fullmatch(key) or KEY_HEADING.fullmatch(key))
    has_key = has_key or (distinct and not is_aside(key)) or (labels.is_unique and _names_samples(key))
    if has_key and labels.hasnans:
        raise ValueError(f"Column {key!r} lacks the identifier of {labels.isna().sum():,} samples.")
    if is_number and not has_key:
        numbers, values = numbers.insert(0, key), np.column_stack([table[key], values])
    are_marked = _mostly(lambda name: is_taxon_name(name) or is_numbered(name), numbers)

    def is_taxon(name: str) -> bool:
        if is_aside(name) or name.startswith("Unnamed: "):
            return False
        return not are_marked or _is_feature(name) or bool(_ALSO_TAXON.match(name))

    words = table.columns.difference([*numbers, key], sort=False).tolist()
    _require_clear(
        reading,
        {n for n in [*words, *reading.unclear] if n != key and is_taxon(n) and not is_variable_name(n)},
        words,
    )
    chosen = np.array([*map(is_taxon, numbers)], bool)
    taxa = numbers[chosen].tolist()
    samples = table.drop(columns=[*taxa, *([key] if has_key and not is_aside(key) else [])])
    if has_key:
        samples = samples.set_axis(pd.Index(labels, name="sample"))
    unclear = {name: reason for name, reason in reading.unclear.items() if name in samples}
    return Profiles(values[:, chosen], taxa, [*map(own_lineage, taxa)], samples, unclear)


def _without_variables(profiles: Profiles, is_aside: Callable[[str], bool]) -> Profiles:
    """Moves to the samples' own columns what is evidently no taxon, such as Age."""
    taxa, values = profiles.taxa, profiles.values
    plain = [j for j, name in enumerate(taxa) if not profiles.lineages[j] and not _is_feature(name)]
    named = {j for j in plain if is_aside(taxa[j])}
    guessed = {j for j in plain if is_variable_name(taxa[j])} - named
    rest = np.setdiff1d(np.arange(len(taxa)), [*named, *guessed])
    if doubted := {j for j in plain if not _BINOMIAL.match(taxa[j]) and not _ALSO_TAXON.match(taxa[j])}:
        guessed |= doubted.intersection(rest[odd_columns(values[:, rest])].tolist())
    if guessed:
        shown = listing(taxa[j] for j in sorted(guessed))
        warnings.warn(f"Taken as metadata, and not as taxa: {shown}.", stacklevel=2)
    if not (moved := sorted(named | guessed)):
        return profiles
    kept = np.setdiff1d(np.arange(len(taxa)), moved)
    return replace(
        profiles,
        values=values[:, kept],
        taxa=[taxa[j] for j in kept],
        lineages=[profiles.lineages[j] for j in kept],
        samples=profiles.samples.assign(**{taxa[j]: values[:, j] for j in moved}),
    )


def _of_mothur(reading: Reading) -> Profiles:
    """A .shared file has a row for each sample at each distance at which reads were clustered."""
    label, group, _, *taxa = reading.table.columns
    written = reading.written([label, group])
    if len(distances := written[label].unique()) > 1:
        raise ValueError(f"It holds OTUs for each of the labels {listing(distances)}. Keep the rows of one.")
    _require_clear(reading, taxa)
    values = reading.table[taxa].to_numpy(float)
    return Profiles(values, taxa, [()] * len(taxa), no_metadata(written[group]))
