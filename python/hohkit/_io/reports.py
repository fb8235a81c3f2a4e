"""Reads the reports that Kraken 2, Bracken and MetaPhlAn write, one for each sample."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.taxonomy import Lineage, lineage_steps

from .errors import naming
from .opening import decoded, unpacked
from .profiles import Profiles, no_metadata, own_lineage, sample_name

UNCLASSIFIED = "unclassified"
_BRACKEN_HEADINGS = ["name", "taxonomy_id", "taxonomy_lvl"]
_MAIN_RANKS = frozenset("DKPCOFGS")
_FIRST_BYTES = 20_000
# How each begins. The last is also Kraken's own report in the style of MetaPhlAn.
_KINDS = {
    "Kraken": r"(#.*\n)* *[\d.]+\t\d+\t\d+\t(\d+\t\d+\t)?([URDKPCOFGS]\d*|-)\t\d+\t",
    "Bracken": r"name\ttaxonomy_id\ttaxonomy_lvl\t.*\bnew_est_reads\t",
    "MetaPhlAn": r"(#.*\n)*#clade_name\t(.*\t)?relative_abundance\b"
    r"|(#SampleID\t.*\n|#mpa_.*\n)*(?i:[dk]__|unclassified|unknown)[^\t\n]*\t[\d.eE+-]+\n",
}


def report_kind(raw: bytes) -> str | None:
    text = raw[:_FIRST_BYTES].decode("utf-8-sig", "replace").replace("\r", "")
    return next((kind for kind, start in _KINDS.items() if re.match(start, f"{text}\n")), None)


def read_folder(folder: Path) -> Profiles:
    kinds = {}
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        with naming(path):
            is_packed = path.is_dir() or path.suffix.lower() in (".zip", ".qza")
            kinds[path] = None if is_packed else report_kind(unpacked(path, _FIRST_BYTES)[1])
    examples = {kind: path.name for path, kind in kinds.items() if kind}
    with naming(folder):
        if not examples:
            raise ValueError("The folder holds no report of Kraken 2, Bracken or MetaPhlAn.")
        if len(examples) > 1:
            raise ValueError(
                f"It mixes reports of {' and '.join(examples)}, such as {listing(examples.values())}. "
                "Give each kind a folder of its own."
            )
    if others := [path.name for path, kind in kinds.items() if not kind]:
        warnings.warn(f"Skipped in {folder.name}, as no reports: {listing(others)}.", stacklevel=2)
    return read_reports([path for path, kind in kinds.items() if kind], *examples)


def read_reports(paths: list[Path], kind: str) -> Profiles:
    """A taxon that a report does not list is absent from its sample."""
    read = _kraken if kind == "Kraken" else _bracken if kind == "Bracken" else _metaphlan
    places: dict[str, int] = {}
    found = []
    for path in paths:
        with naming(path):
            lines = decoded(unpacked(path)[1], None).split("\n")
            try:
                amounts = read([line.split("\t") for line in lines if line.strip()])
            except (ValueError, IndexError):
                raise ValueError(f"It begins as a report of {kind}, but is damaged or cut short.") from None
        columns = np.array([places.setdefault(taxon, len(places)) for taxon in amounts], int)
        found.append((columns, np.array([*amounts.values()], float)))
    values = np.zeros((len(paths), len(places)))
    for row, (columns, numbers) in zip(values, found, strict=True):
        row[columns] = numbers
    taxa, samples = [*places], no_metadata([sample_name(path.name) for path in paths])
    if kind == "Bracken":
        return _of_bracken(values, [t[3:] for t in taxa], [t[0] for t in taxa], samples)
    unit = "Read counts" if kind == "Kraken" else None
    return Profiles(values, taxa, [*map(own_lineage, taxa)], samples, unit=unit, nested=True)


def is_combined_bracken(table: pd.DataFrame) -> bool:
    return [*table.columns[:3]] == _BRACKEN_HEADINGS and table.columns.str.endswith("_num").any()


def combined_bracken(table: pd.DataFrame) -> Profiles:
    """It gives each sample's reads under NAME_num, and their shares under NAME_frac."""
    counts = table.loc[:, table.columns.str.endswith("_num")]
    samples = no_metadata([sample_name(name.removesuffix("_num")) for name in counts])
    return _of_bracken(counts.to_numpy(float).T, [*table["name"]], [*table["taxonomy_lvl"]], samples)


def _of_bracken(values: np.ndarray, names: list[str], codes: list[str], samples: pd.DataFrame) -> Profiles:
    if len(levels := sorted({*codes})) > 1:
        raise ValueError(f"Bracken's reports are of the ranks {listing(levels)}. Read one rank at a time.")
    lineages: list[Lineage] = [lineage_steps(_prefixed(*pair)) for pair in zip(codes, names, strict=True)]
    return Profiles(values, names, lineages, samples, unit="Read counts", nested=False)


def _prefixed(code: str, name: str) -> str:
    # Databases built from GTDB bring their own prefixes.
    letter = code.lower() if code in _MAIN_RANKS else "t"
    return name if name[1:3] == "__" else f"{letter}__{name.replace(';', ',').replace('|', '/')}"


def _kraken(rows: list[list[str]]) -> Mapping[str, float]:
    """The reads in each clade of a main rank. Indentation shows which clade holds which."""
    reads: Counter[str] = Counter({UNCLASSIFIED: 0})
    above: list[tuple[int, str]] = []
    rows = [row for row in rows if not row[0].startswith("#")]
    if len({*map(len, rows)}) > 1:
        raise ValueError("Its rows differ in length.")
    for row in rows:
        name, code = row[-1].lstrip(" "), row[-3]
        depth = len(row[-1]) - len(name)
        while above and above[-1][0] >= depth:
            above.pop()
        if code in _MAIN_RANKS:
            step = _prefixed(code, name.strip())
            above.append((depth, f"{above[-1][1]}|{step}" if above else step))
            reads[above[-1][1]] += int(row[1])
        elif not above:
            reads[UNCLASSIFIED] += int(row[2])
    return reads


def _bracken(rows: list[list[str]]) -> Mapping[str, float]:
    column, reads = rows[0].index("new_est_reads"), Counter[str]()
    for row in rows[1:]:
        reads[f"{row[2] if row[2] in _MAIN_RANKS else 'T'}__{row[0]}"] += int(row[column])
    return reads


def _metaphlan(rows: list[list[str]]) -> Mapping[str, float]:
    column = next((row.index("relative_abundance") for row in rows[:20] if "relative_abundance" in row), 1)
    return {row[0]: float(row[column]) for row in rows if row[0][0] != "#"}
