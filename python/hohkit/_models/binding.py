"""Rewrites a model's trees so that they test the user's own columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.checks import listing
from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns, ColumnType, Schema, as_frame

from .cuts import Cuts, groups_of
from .nodes import Nodes

# Rows times trees that are routed at once, which bounds the memory.
_BLOCK = 1 << 22


def rebind(
    trees: _core.Trees, seen: Columns, table: Any, undo: Callable[[Cuts], None] | None
) -> tuple[_core.Trees, Columns]:
    """`trees` test `seen`, which was made of `table`. `undo` carries cuts back from the one to the other."""
    nodes = Nodes.of(trees)
    splits = np.flatnonzero(nodes.feature >= 0)
    cuts, tested = Cuts.of(nodes, splits), nodes.feature.copy()
    cuts.by_level |= np.isin(cuts.feature, [j for j, type_ in seen.schema.types.items() if type_.levels])
    if undo:
        undo(cuts)
    elif hasattr(table, "tocsc") or not (cuts.by_level.any() or _has_levels(table)):
        return trees, seen
    columns = _with_levels(table, np.unique(cuts.feature[cuts.by_level]))
    with_levels = [j for j, type_ in columns.schema.types.items() if type_.levels]
    cuts.reversed &= ~np.isin(cuts.feature, with_levels)
    cuts.store(nodes, splits)

    def goes_left(chosen: np.ndarray, rows: Columns) -> np.ndarray:
        """Rows of `seen`, by the model's own splits."""
        cells = rows.values[:, tested[chosen]]
        return trees.goes_left(chosen, cells.toarray() if hasattr(cells, "tocsc") else cells)

    sets = [np.empty((2, 0), np.intp)]
    for feature, members in groups_of(cuts.feature).items():
        codes, here = columns.column(feature), splits[members]
        if columns.schema.type(feature).levels:
            sets += _tabulate(goes_left, nodes, here, seen, codes)
        if (gaps := np.isnan(codes)).any():
            # Whatever the steps make of a missing value, a row that has one shows it.
            nodes.missing_left[here] = (
                goes_left(here, seen.take([int(gaps.argmax())]))[0] ^ cuts.reversed[members]
            )
    nodes.replace_sets(*np.hstack(sets))
    return nodes.build(len(columns.names)), columns


def same_leaves(first: tuple[_core.Trees, Columns], second: tuple[_core.Trees, Columns]) -> bool:
    blocks = np.array_split(np.arange(first[1].n_rows), 1 + first[1].n_rows * len(first[0]) // _BLOCK)
    leaves = (
        [trees.apply(columns.take(rows), Runner()) for trees, columns in (first, second)] for rows in blocks
    )
    return all(np.array_equal(one, other) for one, other in leaves)


def require_known_levels(seen: Columns, table: Any) -> None:
    """Levels that are all new to the model are spelt another way, and would all pass as missing."""
    for feature, type_ in seen.schema.types.items():
        values = as_frame(table).iloc[:, feature].dropna()
        if type_.levels and len(values) and not (seen.column(feature) >= 0).any():
            raise ValueError(
                f"Column {seen.names[feature]!r} holds {listing(values.unique(), 3)}, "
                f"but the model knows only {listing(type_.levels, 3)}."
            )


def _has_levels(table: Any) -> bool:
    dtypes = table.dtypes.tolist() if isinstance(table, pd.DataFrame) else [table.dtype]
    return any(dtype.kind not in "iuf" for dtype in dtypes)


def _with_levels(table: Any, features: np.ndarray) -> Columns:
    """The user's columns, in which `features` have levels even if they hold numbers."""
    columns = Columns.of(table, literal=True)
    schema = columns.schema
    retyped = {
        int(j): ColumnType.of(as_frame(table).iloc[:, j].astype("category"))
        for j in features
        if not schema.type(j).levels
    }
    return Schema(schema.names, schema.named, schema.types | retyped).encode(table) if retyped else columns


def _tabulate(
    goes_left: Callable[[np.ndarray, Columns], np.ndarray],
    nodes: Nodes,
    splits: np.ndarray,
    seen: Columns,
    codes: np.ndarray,
) -> list[np.ndarray]:
    """Makes `splits` test sets, by asking the model about one row of each level. Returns the sets' pairs."""
    levels, rows = np.unique(codes, return_index=True)
    present = ~np.isnan(levels)
    examples, levels = seen.take(rows[present]), levels[present].astype(np.intp)
    pairs = []
    for block in np.array_split(splits, 1 + len(splits) * len(levels) // _BLOCK):
        right = ~goes_left(block, examples)
        # The smaller side is listed, so that a one-hot column's set is its one level.
        list_right = 2 * right.sum(axis=0) <= len(levels)
        nodes.has_set[block], nodes.set_goes_left[block], nodes.zero_is_missing[block] = (
            True,
            ~list_right,
            False,
        )
        level, split = np.nonzero(right == list_right)
        pairs.append(np.array([block[split], levels[level]]))
    return pairs
