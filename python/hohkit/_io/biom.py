"""Reads BIOM tables, in JSON or HDF5."""

import json
from io import BytesIO
from typing import Any

import pandas as pd

from hohkit._data.taxonomy import lineage_steps

from .profiles import Profiles, own_lineage
from .table import frame_cells, settled
from .values import Conventions, as_written

_HDF5 = b"\x89HDF"


def is_biom(raw: bytes) -> bool:
    return raw[:100].removeprefix(b"\xef\xbb\xbf").lstrip().startswith((_HDF5, b"{"))


def read_biom(raw: bytes, conventions: Conventions, text: list[Any]) -> Profiles:
    table = _load(raw)
    taxa = [*map(str, table.ids("observation"))]
    entries = table.metadata(axis="observation") or [None] * len(taxa)
    lineages = [lineage_steps(entry) or own_lineage(t) for t, entry in zip(taxa, entries, strict=True)]
    index = pd.Index([*map(str, table.ids())], name="sample")
    # Most tools store all that is known of a sample as text.
    given = pd.DataFrame([dict(entry or {}) for entry in table.metadata() or ()] or None, range(len(index)))
    cells = pd.DataFrame({name: as_written(column) for name, column in given.items()}, given.index)
    reading = settled(frame_cells(cells, conventions), text)
    values = table.matrix_data.T.tocsc().astype(float)
    return Profiles(values, taxa, lineages, reading.table.set_axis(index), reading.unclear)


def _load(raw: bytes) -> Any:
    try:
        import biom
        import h5py
    except ImportError:
        raise ImportError("BIOM and .qza tables need biom-format: pip install biom-format h5py.") from None
    try:
        if not raw.startswith(_HDF5):
            return biom.Table.from_json(json.loads(raw))
        with h5py.File(BytesIO(raw)) as file:
            return biom.Table.from_hdf5(file, parse_fs={"taxonomy": _steps, "Taxonomy": _steps})
    except (OSError, TypeError, ValueError, LookupError, biom.exception.BiomException) as error:
        raise ValueError(f"It is not a BIOM table, or is damaged ({error}).") from None


def _steps(stored: Any) -> list[str]:
    """The library would drop an empty step, and so move those below it up a rank."""
    steps = [stored] if isinstance(stored, str | bytes) else [*stored]
    texts = [step.decode() if isinstance(step, bytes) else step for step in steps]
    while texts and not texts[-1]:
        texts.pop()
    return texts
