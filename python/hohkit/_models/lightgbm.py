"""Reads LightGBM's wrappers, boosters and saved models, through their text form."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.checks import listing
from hohkit._data.columns import Columns

from .model import Model, Scale, as_numbers, as_table, level_columns, select_columns, with_numbers_changed
from .nodes import Nodes, bits_of, starts_of
from .values import LeafValues

# A node's decision_type holds two flags, and then its way with missing values.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_MISSING_AS_ZERO, _ZERO_AS_MISSING = 0, 1
#: LightGBM reads values no further from zero than this as zero.
_ZERO_BAND = float(np.float32(1e-35))
_SCALES: dict[str, Scale] = {
    **dict.fromkeys(["binary sigmoid:1", "cross_entropy"], "log-odds"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log of the prediction"),
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], "prediction"),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class LightGBMModel(Model):
    #: The levels of the training frame's category columns. The model does not say which columns those were.
    frame_levels: list[list[Any]]
    #: The features that it splits by sets.
    categorical: list[int]
    n_splits: np.ndarray

    def select(self, X: Any) -> Any:
        table = as_table(X)
        if isinstance(table, np.ndarray) and table.dtype.kind in "iu":
            table = table.astype(np.float32)
        # An array holds codes rather than levels, so it must stay one.
        names = None if self.frame_levels and isinstance(table, np.ndarray) else self.names
        if names and isinstance(table, pd.DataFrame):
            names = _names_in(table.columns.tolist(), names)
        table = select_columns(table, names, self.trees.n_features)
        if self.reads_zero_as_missing:
            return with_numbers_changed(table, lambda x: np.where(abs(x) <= _ZERO_BAND, 0, x))
        return table

    @cached_property
    def reads_zero_as_missing(self) -> bool:
        return bool(Nodes.of(self.trees).zero_is_missing.any())

    def view(self, table: Any, *, allow_infinite: bool = True) -> tuple[_core.Trees, Columns]:
        if not isinstance(table, pd.DataFrame) or not self.frame_levels:
            return super().view(table, allow_infinite=allow_infinite)
        found = level_columns(table)
        if len(found) < len(self.frame_levels):
            # Levels that are numbers lose their type on the way through a file.
            found = sorted({*found, *self.categorical})
        if len(found) != len(self.frame_levels):
            raise ValueError(
                f"The LightGBM model was fitted on {len(self.frame_levels)} category columns, "
                f"but X has {len(found)}: {listing(table.columns[found]) or 'none'}."
            )
        levels = dict(zip(found, map(tuple, self.frame_levels), strict=True))
        return self.trees, as_numbers(table, levels, allow_infinite)

    def numbered(self, leaves: np.ndarray) -> np.ndarray:
        return np.subtract(leaves, self.n_splits, out=leaves)


def _names_in(columns: list[Hashable], names: Sequence[Hashable]) -> tuple[Hashable, ...] | None:
    """What a frame calls the model's features, or None if they go by position.

    LightGBM forbids much punctuation in names, so `feature_name=` often gives it others than the frame's.
    """

    def underscored(name: Hashable) -> str:
        return str(name).replace(" ", "_")

    def bare(name: Hashable) -> str:
        return "".join(filter(str.isalnum, str(name)))

    for spell in (str, underscored, bare):
        counts, wanted = Counter(map(spell, columns)), list(map(spell, names))
        if len(set(wanted)) == len(wanted) and all(counts[name] == 1 for name in wanted):
            return tuple(map({spell(name): name for name in columns}.get, wanted))
    is_renamed = len(columns) == len(names) and (
        list(map(bare, columns)) == wanted or counts.keys().isdisjoint(wanted)
    )
    # Otherwise the message names what is absent, and not what is only spelt with spaces.
    spelt = {underscored(name): name for name in columns}
    return None if is_renamed else tuple(spelt.get(str(name), name) for name in names)


def read(model: Any) -> Model:
    if not hasattr(model, "booster_"):
        return replace(read_text(model.model_to_string()), frame_levels=model.pandas_categorical or [])
    classes = getattr(model, "classes_", None)
    return replace(
        read(model.booster_), task="regression" if classes is None else "classification", classes=classes
    )


def read_text(text: str) -> LightGBMModel:
    body, ended, tail = text.partition("\nend of trees")
    if not ended:
        raise ValueError("The LightGBM model is cut short.")
    header, *trees = map(_fields, body.split("\nTree="))
    if not trees:
        raise ValueError("The model holds no trees.")
    names = tuple(header["feature_names"].split(" "))
    objective = header.get("objective", "custom").split(" ")[0]
    n_classes = 2 if objective == "binary" else int(header["num_class"])
    stored = re.search(r"^pandas_categorical:(.*)$", tail, re.MULTILINE)
    nodes = _nodes(trees)
    return LightGBMModel(
        trees=nodes.build(len(names)),
        names=None if names == tuple(f"Column_{j}" for j in range(len(names))) else names,
        task="classification" if n_classes > 1 else None if objective == "custom" else "regression",
        classes=np.arange(n_classes) if n_classes > 1 else None,
        # A random forest's raw score is the sum of its trees, and a custom objective has no name.
        scale="score" if "average_output" in header else _SCALES.get(header.get("objective", ""), "score"),
        n_splits=(nodes.tree_sizes // 2).astype(np.int32),
        frame_levels=(json.loads(stored[1]) if stored else None) or [],
        categorical=[
            j for j, values in enumerate(header["feature_infos"].split(" ")) if values[0] not in "[n"
        ],
    ).with_outputs(partial(_outputs, trees, nodes, int(header["num_tree_per_iteration"])))


def _outputs(stored: list[dict[str, str]], nodes: Nodes, n_outputs: int, trees: _core.Trees) -> _core.Outputs:
    """The first trees include the base score. As in LightGBM's raw score, a random forest is not averaged."""
    if any(tree.get("is_linear") == "1" for tree in stored):
        raise ValueError("its leaves hold linear models (linear_tree=True)")
    is_leaf = nodes.feature < 0
    values, cover = np.zeros((2, len(is_leaf)))
    values[is_leaf] = _gathered(stored, "leaf_value", np.float64)
    # Older versions give no count for a tree that is a single leaf.
    cover[is_leaf] = " ".join(tree.get("leaf_count") or "0" for tree in stored).split()
    cover[~is_leaf] = _gathered(stored, "internal_count", np.float64)
    return LeafValues(values, np.arange(len(trees)) % n_outputs).build(trees, cover, np.zeros(n_outputs))


def _gathered(trees: list[dict[str, str]], key: str, dtype: type = np.int32) -> np.ndarray:
    return np.array(" ".join(tree[key] for tree in trees).split(), dtype)


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _nodes(trees: list[dict[str, str]]) -> Nodes:
    """LightGBM numbers splits and leaves apart. Here each tree's leaves follow its splits."""
    gathered = partial(_gathered, trees)
    n_splits = gathered("num_leaves") - 1
    kind, threshold = gathered("decision_type"), gathered("threshold", np.float64)
    if n_splits.min() < 0 or n_splits.sum() != len(kind):
        raise ValueError("its trees do not have the stated numbers of leaves")
    sizes = 2 * n_splits + 1
    leaf_numbers = np.arange(sizes.sum()) - np.repeat(starts_of(sizes) + n_splits, sizes)
    splits, first_leaf = np.flatnonzero(leaf_numbers < 0), np.repeat(n_splits, n_splits)

    def scattered(values: np.ndarray, for_leaves: int = 0) -> np.ndarray:
        entries = np.full(len(leaf_numbers), for_leaves, values.dtype)
        entries[splits] = values
        return entries

    def children(key: str) -> np.ndarray:
        child = gathered(key)
        return scattered(np.where(child < 0, first_leaf + ~child, child))

    has_set, missing = kind & _CATEGORICAL != 0, kind >> 2
    missing_left = np.where(missing == _MISSING_AS_ZERO, threshold >= 0, kind & _DEFAULT_LEFT != 0)
    # Values within the band are read as zero before they are compared.
    edge = np.where(threshold < 0, np.nextafter(-_ZERO_BAND, -1), _ZERO_BAND)
    nodes = Nodes(
        tree_sizes=sizes,
        feature=scattered(gathered("split_feature"), -1),
        left=children("left_child"),
        right=children("right_child"),
        threshold=scattered(np.where(abs(threshold) <= _ZERO_BAND, edge, threshold)),
        missing_left=scattered(missing_left & ~has_set),
        zero_is_missing=scattered((missing == _ZERO_AS_MISSING) & ~has_set),
        has_set=scattered(has_set),
        set_goes_left=scattered(has_set),
    )
    if has_set.any():
        # The threshold of a split by a set is the number of that set within its tree.
        n_sets = gathered("num_cat")
        numbers = np.repeat(starts_of(n_sets), n_splits)[has_set] + threshold[has_set].astype(np.intp)
        owners = np.empty(len(numbers), np.intp)
        owners[numbers] = splits[has_set]
        sets, levels = _sets([tree for tree, count in zip(trees, n_sets, strict=True) if count])
        nodes.replace_sets(owners[sets], levels)
    return nodes


def _sets(trees: list[dict[str, str]]) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a set's number and one of its levels."""
    n_words = np.concatenate([np.diff(np.array(tree["cat_boundaries"].split(), np.intp)) for tree in trees])
    words = np.array(" ".join(tree["cat_threshold"] for tree in trees).split(), np.uint32)
    firsts, bits = 32 * starts_of(n_words), np.flatnonzero(bits_of(words))
    sets = np.searchsorted(firsts, bits, side="right") - 1
    return sets, bits - firsts[sets]
