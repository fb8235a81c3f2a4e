"""Reads a new file as the file that a model learnt from was read."""

import warnings
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hohkit._data.identifiers import IDENTIFIER, identifier_columns
from hohkit._data.taxonomy import is_taxon_name
from hohkit._io import UnclearColumnsError, holds_only_abundances, read_leniently
from hohkit._io.abundance import read_abundance
from hohkit._io.conform import conformed

from .model import columns_of


def read_for(
    model: Any, context: dict[str, Any], path: Path, reader: dict[str, Any], abundance: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table for the model, and the columns that say which row is which."""
    names = columns_of(model)
    if "abundance" in context or abundance or holds_only_abundances(path):
        return _taxa(model, names, context, path, reader | abundance)
    reading = read_leniently(path, **reader)
    table = reading.table
    if names and not set(names) <= set(table) and 2 * sum(map(is_taxon_name, names)) > len(names):
        return _taxa(model, names, context, path, reader)
    text = [name for name in _text_columns(model) if name in table]
    if unclear := {
        name: why for name, why in reading.unclear.items() if name in (names or ()) and name not in text
    }:
        raise UnclearColumnsError(unclear, path.name)
    keys = _keys(
        table.drop(columns=[*(names or ()), context.get("response")], errors="ignore"), table.columns[0]
    )
    # The level 007 is not the number 7, though a file of few rows may make it look so.
    if typed := [name for name in text if table[name].dtype.kind != "O"]:
        table[typed] = reading.written(typed).where(table[typed].notna())
    rows = reading.written(keys) if keys else pd.DataFrame({"row": np.arange(1, len(table) + 1)})
    return table, rows.reset_index(drop=True)


def _keys(others: pd.DataFrame, first: str) -> list[Any]:
    """The identifiers among the columns that the model does not use. A short table's is its first column."""
    keys = [name for name, kind in identifier_columns(others).items() if kind == IDENTIFIER]
    return keys or [first] * (first in others and others[first].is_unique and others[first].dtype.kind != "f")


def _text_columns(model: Any) -> list[Any]:
    schema = getattr(model, "schema_", None)
    types = {} if schema is None else {schema.names[at]: type_ for at, type_ in schema.types.items()}
    return [name for name, type_ in types.items() if type_.levels and isinstance(type_.levels[0], str)]


def _taxa(
    model: Any, names: list[Hashable] | None, context: dict[str, Any], path: Path, options: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if names is None:
        raise ValueError(
            "This model has no names for its columns, so it cannot be matched to a table of taxa."
        )
    aside = [name for name in [context.get("response"), *context.get("metadata", ())] if name is not None]
    options = {"not_taxa": aside, **context.get("abundance", {}), **options}
    tables = [read_abundance(path, **options)]
    if "ranks" not in options and not set(names) <= set(tables[0]):
        tables.append(read_abundance(path, ranks="auto", **options))
    new = max(tables, key=lambda table: len(table.columns.intersection(names)))
    known = [name for name in names if name in aside or name in new.metadata.columns]
    if absent := [name for name in known if name not in new.metadata.columns]:
        raise ValueError(f"The model also needs {absent[0]!r} for each sample. Give it with metadata=.")
    table, notes = conformed(new, [name for name in names if name not in known], context.get("total"))
    if "total" not in context:
        _require_same_unit(model, table)
    for note in [*new.notes, *notes]:
        warnings.warn(note, stacklevel=2)
    return pd.concat([table, new.metadata[known]], axis=1), pd.DataFrame({"sample": new.index})


def _require_same_unit(model: Any, taxa: pd.DataFrame) -> None:
    """A model that was saved from Python does not say its unit, but its thresholds show it."""
    if not hasattr(model, "flat_model"):
        return
    nodes = model.flat_model().trees.arrays()
    on_taxa = np.isin(nodes["feature"], pd.Index(model.schema_.names).get_indexer(taxa.columns))
    thresholds = nodes["threshold"][on_taxa]
    most = taxa.max().max()
    if (
        len(thresholds) > 50
        and (thresholds.max() <= 1) != (most <= 1)
        and not 0.2 < thresholds.max() / most < 5
    ):
        raise ValueError(
            f"The model cuts its taxa at values up to {thresholds.max():.3g}, and the new table's reach "
            f"{most:.3g}. One holds shares, and the other percentages or counts. Give both the same unit."
        )
