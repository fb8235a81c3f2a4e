"""Reads a table of features and their lineages."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.taxonomy import Lineage, is_taxon_name, steps_by_feature

from .opening import unpacked
from .table import read_leniently
from .values import as_written


def read_lineages(taxonomy: Any, features: Sequence[str]) -> list[Lineage]:
    """The steps of each feature's lineage, from a path, a mapping or a frame."""
    if isinstance(taxonomy, str | os.PathLike):
        taxonomy = _table(Path(taxonomy).expanduser())
    # A file's features are text, though a frame may number them.
    numbers = [int(name) for name in features if name.isdecimal()]
    found = steps_by_feature(taxonomy, [*features, *numbers])
    # USEARCH may add the size of an OTU to its name.
    given = {name.partition(";size=")[0]: found[key] for key, name in zip(found, _texts(found), strict=True)}
    lineages = [given.get(name.partition(";size=")[0]) for name in features]
    if all(lineage is None for lineage in lineages):
        raise ValueError(f"The taxonomy has none of the taxa, such as {listing(features, 3)}.")
    return [lineage or () for lineage in lineages]


def _texts(keys: Any) -> list[str]:
    return as_written(pd.Series([*keys], dtype=object)).fillna("").tolist()


def _table(path: Path) -> pd.DataFrame:
    # SINTAX, Greengenes and mothur's .taxonomy write no header.
    first = unpacked(path, 5000)[1].decode(errors="replace").partition("\n")[0].split("\t")
    bare = len(first) > 1 and (is_taxon_name(first[1].strip('"')) or first[1].startswith("Unassigned"))
    with warnings.catch_warnings():
        # Every cell is taken as written, so what their types might be is of no concern.
        warnings.filterwarnings("ignore", "(In c|C)olumn ")
        reading = read_leniently(path, **({"header_row": 0, "separator": "\t"} if bare else {}))
    return reading.written([*reading.table.columns])
