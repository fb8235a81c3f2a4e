"""Reads trees from a table with one row a node, as any library can export."""

import json
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.checks import listing, require_known
from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns, ColumnType, as_frame
from hohkit._data.columns.kinds import level_text

from .model import Model, as_table, positions_of
from .nodes import Nodes, starts_of
from .values import LeafValues

_COLUMNS = ("tree", "node", "left", "right", "feature", "threshold")


@dataclass(frozen=True, kw_only=True, eq=False)
class TableModel(Model):
    """Its features are the columns that the table names, and its levels those that it lists, as text."""

    names: tuple[Any, ...]
    #: Whether the table says where missing values go.
    knows_missing: bool
    #: The table's label for each node, and where each tree's labels begin.
    labels: np.ndarray
    starts: np.ndarray

    def select(self, X: Any) -> Any:
        table = as_table(X)
        if isinstance(table, pd.DataFrame) and self.names:
            return table.iloc[:, self._positions(table)].set_axis(self.names, axis=1)
        return table

    def bind(self, X: Any) -> tuple[_core.Trees, Columns]:
        """A table does not say which columns its model could have tested, so all of X are kept."""
        table = as_table(X)
        trees, columns = self.view(table)
        positions = self._positions(table)
        for feature, listed in self.levels.items():
            type_ = columns.schema.type(positions[feature])
            if listed and len(type_.levels) > 1 and (_codes(listed, type_) < 0).all():
                raise ValueError(
                    f"Column {self.names[feature]!r} holds {listing(type_.levels, 3)}, "
                    f"but the node table lists only {listing(listed, 3)}."
                )
        return trees, columns

    def numbered(self, leaves: np.ndarray) -> np.ndarray:
        return self.labels[leaves + self.starts]

    def view(self, table: Any, *, allow_infinite: bool = True) -> tuple[_core.Trees, Columns]:
        nodes, positions = Nodes.of(self.trees), np.array(self._positions(table), np.intp)
        if self.levels:
            if hasattr(table, "tocsc"):
                raise TypeError("The node table splits by levels, which a sparse X cannot hold.")
            table = as_frame(table).copy(deep=False)
            for j in positions[list(self.levels)]:
                table.isetitem(j, table.iloc[:, j].astype("category"))
        columns = Columns.of(table, literal=True)
        self._require_numbers(nodes, positions, columns)
        self._number_levels(nodes, positions, columns)
        nodes.feature = np.append(positions, -1)[nodes.feature]
        trees = nodes.build(len(columns.names))
        cells = columns.values.data if hasattr(table, "tocsc") else columns.values
        if not self.knows_missing and np.isnan(cells).any():
            trees = trees.missing_to_heavier(columns, Runner())
        return trees, columns

    def _positions(self, table: Any) -> list[int]:
        """Features are found by name. Whole numbers that are not names are positions from 0."""
        named = isinstance(table, pd.DataFrame)
        found = (
            [level_text(name) for name in table.columns]
            if named
            else [f"x{j}" for j in range(table.shape[1])]
        )
        wanted = [level_text(name) for name in self.names]
        if not set(wanted) <= set(found) and all(isinstance(name, Real) for name in self.names):
            found = [str(j) for j in range(table.shape[1])]
        return positions_of(wanted, found)

    def _require_numbers(self, nodes: Nodes, positions: np.ndarray, columns: Columns) -> None:
        by_threshold = np.unique(nodes.feature[(nodes.feature >= 0) & ~nodes.has_set])
        for j in positions[by_threshold]:
            if columns.schema.type(j).kind not in ("number", "boolean"):
                raise TypeError(
                    f"The node table splits column {columns.names[j]!r} at a threshold, but it does not hold "
                    "numbers. List the levels that go left in the table's column 'levels'."
                )

    def _number_levels(self, nodes: Nodes, positions: np.ndarray, columns: Columns) -> None:
        """Renumbers the sets by the levels of X, and drops those that X lacks."""
        features, codes = nodes.feature[nodes.set_nodes], np.empty(len(nodes.set_nodes), np.intp)
        for feature, listed in self.levels.items():
            here = features == feature
            codes[here] = _codes(listed, columns.schema.type(positions[feature]))[nodes.set_levels[here]]
        nodes.replace_sets(nodes.set_nodes[codes >= 0], codes[codes >= 0])


def read(nodes: Any) -> TableModel:
    table = _tidied(as_frame(nodes, "nodes"))
    trees = pd.factorize(table["tree"])[0]
    sizes = np.bincount(trees)
    firsts = np.repeat(starts_of(sizes), sizes)
    feature, names = pd.factorize(table["feature"])
    if len({level_text(name) for name in names}) < len(names):
        raise ValueError(f"The node table gives a feature both as text and as a number: {listing(names)}.")
    inner = feature >= 0
    left, right = _children(table, trees, inner)
    _require_trees(table, np.flatnonzero(inner), left[inner], right[inner], firsts)
    has_set = inner & table["levels"].notna().to_numpy() if "levels" in table else np.zeros_like(inner)
    threshold = _numbers(table["threshold"])
    _refuse(table, inner & ~has_set & np.isnan(threshold), "has a feature, but no number as its threshold")
    missing_right = _missing_right(table, inner, left, right)
    missing_left = inner if missing_right is None else ~missing_right
    result = Nodes(
        sizes,
        feature,
        left - firsts,
        right - firsts,
        threshold,
        missing_left,
        has_set=has_set,
        set_goes_left=has_set,
    )
    levels = _read_sets(table, result, np.flatnonzero(has_set))
    return TableModel(
        trees=result.build(len(names)),
        names=tuple(int(name) if isinstance(name, float) and name.is_integer() else name for name in names),
        levels=levels,
        labels=table["node"].to_numpy(),
        starts=starts_of(sizes),
        knows_missing=missing_right is not None,
        scale="probability" if _holds_shares(table[~inner]) else "score",
        output_names=tuple(name.removeprefix("value_") for name in _value_columns(table)),
    ).with_outputs(partial(_outputs, table, inner))


def _value_columns(table: pd.DataFrame) -> list[str]:
    return ["value"] if "value" in table else [name for name in table if name.startswith("value_")]


def _holds_shares(leaves: pd.DataFrame) -> bool:
    """Whether its outputs are the shares of classes, of which every tree gives an equal part."""
    columns = [_numbers(leaves[name]) for name in _value_columns(leaves)]
    return len(columns) > 1 and np.allclose(np.sum(columns, axis=0) * leaves["tree"].nunique(), 1)


def _outputs(table: pd.DataFrame, inner: np.ndarray, trees: _core.Trees) -> _core.Outputs:
    names = _value_columns(table)
    if not names:
        raise ValueError("its node table has no column 'value'")
    values = np.column_stack([np.where(inner, 0, _numbers(table[name])) for name in names])
    sizes = next((name for name in ("cover", "n") if name in table), None)
    cover = None if sizes is None else _numbers(table[sizes])
    for name, numbers in [*zip(names, values.T, strict=True), *([] if cover is None else [(sizes, cover)])]:
        if (wrong := ~inner & ~np.isfinite(numbers)).any():
            raise ValueError(
                f"{_place(table, wrong)} of its node table is a leaf, but has no number as {name!r}"
            )
    return LeafValues.of_matrix(values).build(trees, cover, np.zeros(len(names)))


def _numbers(column: pd.Series) -> np.ndarray:
    return pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _tidied(table: pd.DataFrame) -> pd.DataFrame:
    """The rows tree after tree, with headings in lower case and empty text as missing."""
    table = table.rename(columns=lambda name: str(name).lower())
    for name in _COLUMNS:
        require_known(name, table.columns, "node table column")
    if table.columns.has_duplicates:
        raise ValueError(
            f"The node table repeats the column {listing(table.columns[table.columns.duplicated()])}."
        )
    if table.empty:
        raise ValueError("The node table has no rows.")
    for name in _COLUMNS:
        if table[name].dtype == object and not table[name].map(pd.api.types.is_hashable).all():
            raise ValueError(f"The node table's column {name!r} must hold one value a cell.")
    for name in ("tree", "node"):
        if (gaps := table[name].isna().to_numpy()).any():
            raise ValueError(f"Row {gaps.argmax() + 1:,} of the node table has no {name!r}.")
    table = table.iloc[np.argsort(pd.factorize(table["tree"])[0], kind="stable")].reset_index(drop=True)
    for name in table.columns.intersection(["feature", "levels"]):
        table[name] = table[name].mask(table[name].eq("").fillna(False))
    return table


def _children(table: pd.DataFrame, trees: np.ndarray, inner: np.ndarray) -> list[np.ndarray]:
    """The rows of each node's left and right child."""
    codes, labels = pd.factorize(table["node"])
    keys = pd.Index(trees * len(labels) + codes)
    _refuse(table, keys.duplicated(), "appears twice")
    children = []
    for side in ("left", "right"):
        child = labels.get_indexer(table[side])
        rows = np.where(child < 0, -1, keys.get_indexer(trees * len(labels) + child))
        _refuse(table, inner & (rows < 0), f"has a feature, but its {side} child is not in that tree")
        children.append(rows)
    return children


def _require_trees(
    table: pd.DataFrame, parents: np.ndarray, left: np.ndarray, right: np.ndarray, roots: np.ndarray
) -> None:
    rows = np.arange(len(table))
    n_parents = np.bincount(np.concatenate([left, right]), minlength=len(table))
    _refuse(table, (rows == roots) & (n_parents > 0), "is a child, but a tree's first row must be its root")
    _refuse(table, n_parents > 1, "is a child more than once")
    ancestor = rows.copy()
    ancestor[left] = ancestor[right] = parents
    # Each round doubles the distance climbed.
    for _ in range(int((rows - roots).max()).bit_length()):
        ancestor = ancestor[ancestor]
    _refuse(table, ancestor != roots, "cannot be reached from that tree's first row")


def _missing_right(
    table: pd.DataFrame, inner: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray | None:
    if "missing" in table:
        _refuse(
            table, inner & ~table["missing"].isin(["left", "right"]), "needs 'left' or 'right' as 'missing'"
        )
        return table["missing"].isin(["right"]).to_numpy()
    if "n" in table:
        size = _numbers(table["n"])
        _refuse(table, np.isnan(size), "has no number as 'n'")
        return size[right] > size[left]
    return None


def _read_sets(table: pd.DataFrame, nodes: Nodes, with_set: np.ndarray) -> dict[int, tuple[str, ...]]:
    """Stores the sets in `nodes`, and returns the levels that they number."""
    known: dict[int, dict[str, int]] = {}
    pairs = []
    for row, cell in zip(with_set, table["levels"].iloc[with_set] if len(with_set) else (), strict=True):
        try:
            listed = json.loads(cell) if isinstance(cell, str) else cell
        except (ValueError, RecursionError):
            listed = None
        if not isinstance(listed, list | tuple | set | np.ndarray):
            _refuse(table, table.index == row, f'needs a list such as ["a", "b"] as its levels, not {cell!r}')
        codes = known.setdefault(int(nodes.feature[row]), {})
        pairs += [(row, codes.setdefault(level_text(level), len(codes))) for level in listed]
    nodes.replace_sets(*np.array(pairs, np.intp).reshape(-1, 2).T)
    return {feature: tuple(codes) for feature, codes in known.items()}


def _codes(listed: tuple[str, ...], type_: ColumnType) -> np.ndarray:
    position = {level_text(level): code for code, level in enumerate(type_.levels)}
    position |= {text.upper(): position[text] for text in ("True", "False") if text in position} | position
    return np.array([position.get(level, -1) for level in listed], np.intp)


def _refuse(table: pd.DataFrame, wrong: Any, problem: str) -> None:
    if wrong.any():
        raise ValueError(f"In the node table, {_place(table, wrong)} {problem}.")


def _place(table: pd.DataFrame, wrong: Any) -> str:
    tree, node = (level_text(table[name].iloc[int(np.argmax(wrong))]) for name in ("tree", "node"))
    return f"node {node} of tree {tree}"
