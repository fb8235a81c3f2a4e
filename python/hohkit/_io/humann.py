"""HUMAnN's tables, which list each function, and below it the part that each taxon contributes."""

import re
from dataclasses import replace

import numpy as np

from .profiles import Profiles, sample_name

HEADING = re.compile(r"# ?(gene ?family|pathway|reaction)\b.*", re.IGNORECASE)
_PART = re.compile(r"([^|]+)\|(g__[^|]*|s__[^|]*|unclassified)")
_FUNCTION = re.compile(r"UniRef\d+_|[^ |;]*PWY|(READS_)?UN(MAPPED|INTEGRATED|GROUPED)$")
# HUMAnN 4 counts these in reads, and all else in copies per million.
_OTHER_UNIT = "READS_UNMAPPED"


def is_function(name: str) -> bool:
    return bool(_FUNCTION.match(name) or _total_of(name))


def _total_of(name: str) -> str | None:
    match = _PART.fullmatch(name) if name.count("|") == 1 else None
    is_lineage = match and (match[1][1:3] == "__" or match[1] in ("Bacteria", "Archaea", "Eukaryota"))
    return match[1] if match and not is_lineage else None


def of_functions(profiles: Profiles) -> Profiles:
    """Without lineages, and without the units that HUMAnN adds to the names of samples."""
    samples, kept = profiles.samples, [j for j, name in enumerate(profiles.taxa) if name != _OTHER_UNIT]
    if samples.index.dtype.kind == "O":
        samples = samples.rename(index=sample_name)
    return replace(
        profiles,
        values=profiles.values[:, kept],
        taxa=[profiles.taxa[j] for j in kept],
        lineages=[()] * len(kept),
        samples=samples,
        unit="HUMAnN's abundances",
    )


def parts(names: list[str]) -> np.ndarray:
    """Which features are part of a total that is listed too."""
    listed = set(names)
    return np.array([_total_of(name) in listed for name in names], bool)
