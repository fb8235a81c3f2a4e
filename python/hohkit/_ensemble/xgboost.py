"""Reads XGBoost's wrappers, boosters and saved models, through their JSON form."""

import json
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._checks import listing
from hohkit._columns import Columns, ColumnType

from .model import Model, as_numbers, as_table, level_columns
from .nodes import MISSING_RIGHT, SET_RIGHT, ZERO_BAND, ZERO_IS_MISSING, Nodes, float32_limit, starts_of


@dataclass(frozen=True, kw_only=True, eq=False)
class XGBoostModel(Model):
    #: The value that stands for missing, besides NaN.
    missing: float = np.nan
    #: Each categorical feature's stored encoder, which is empty for a model that was given codes.
    encoders: dict[int, dict[str, Any]] = field(default_factory=dict)

    def select(self, X: Any) -> Any:
        table = as_table(X)
        if isinstance(table, np.ndarray) and table.shape[1] == self.trees.n_features and self.encoders:
            table = self._decoded(super().select(table))
        table = super().select(table)
        if hasattr(table, "tocsc"):
            return self._stored_values(table.tocsc().astype(np.float64))
        if self.missing == 0 or np.isnan(self.missing):
            return table
        is_missing = table == self.missing
        return table.mask(is_missing) if hasattr(table, "mask") else np.where(is_missing, np.nan, table)

    def view(self, table: Any, *, allow_infinite: bool = True) -> tuple[_core.Trees, Columns]:
        with_levels = set(level_columns(table))
        levels = {
            j: _levels(encoder, table.iloc[:, j])
            for j, encoder in self.encoders.items()
            if j in with_levels or ("type" in encoder and isinstance(table, pd.DataFrame))
        }
        trees = self.trees
        if self.missing == 0 or hasattr(table, "tocsc"):
            nodes = Nodes.of(trees)
            nodes.flags |= ZERO_IS_MISSING
            trees = nodes.build(trees.n_features)
        return trees, as_numbers(table, levels, allow_infinite)

    def _decoded(self, table: Any) -> Any:
        """An array holds codes, which must not be taken for the numbered levels that a frame would hold."""
        for j, encoder in self.encoders.items():
            if "type" in encoder and isinstance(table, pd.DataFrame):
                table.isetitem(j, table.iloc[:, j].map(dict(enumerate(encoder["values"]))))
        return table

    def _stored_values(self, matrix: Any) -> Any:
        """To XGBoost an absent cell is missing but a stored zero is not, so those move just off zero."""
        if self.missing != 0:
            matrix.data[matrix.data == self.missing] = np.nan
            matrix.data[matrix.data == 0] = 2 * ZERO_BAND
        return matrix


def read(model: Any) -> Model:
    if not hasattr(model, "get_booster"):
        return read_json(model.save_raw("json"), stop_at_best=False)
    booster = read_json(model.get_booster().save_raw("json"), stop_at_best=True)
    classes = getattr(model, "classes_", None)
    return replace(
        booster,
        missing=np.nan if model.missing is None else float(model.missing),
        task="regression" if classes is None else "classification",
        classes=classes,
    )


def read_saved(content: bytes) -> Model:
    """A file from `save_model`. One that a wrapper saved stops at its best iteration, as the wrapper does."""
    if content[1:].lstrip()[:1] != b'"':
        try:
            from xgboost import Booster
        except ImportError:
            raise ImportError(
                "Reading XGBoost's binary format needs XGBoost. Install it, or save the model as .json."
            ) from None
        content = Booster(model_file=bytearray(content)).save_raw("json")
    return read_json(content, stop_at_best=None)


def read_json(content: bytes, stop_at_best: bool | None) -> XGBoostModel:
    learner = json.loads(content)["learner"]
    booster, attributes = learner["gradient_booster"], learner["attributes"]
    if booster["name"] == "gblinear":
        raise TypeError("Cannot read an XGBoost model with booster='gblinear': it has no trees.")
    forest = booster.get("gbtree", booster)["model"]
    trees = forest["trees"]
    if "best_iteration" in attributes and (
        "scikit_learn" in attributes if stop_at_best is None else stop_at_best
    ):
        rounds = int(attributes["best_iteration"]) + 1
        trees = trees[: forest["iteration_indptr"][rounds]]
    if not trees:
        raise ValueError("The model holds no trees.")
    parameters, family = learner["learner_model_param"], learner["objective"]["name"].partition(":")[0]
    n_classes = {"binary": 2, "multi": int(parameters["num_class"])}.get(family)
    stored = forest.get("cats", {}).get("enc")
    return XGBoostModel(
        trees=_nodes(trees).build(int(parameters["num_feature"])),
        names=tuple(learner.get("feature_names", ())) or None,
        task="classification" if n_classes else "regression",
        classes=np.arange(n_classes) if n_classes else None,
        encoders={
            j: stored[j] if stored else {}
            for j, kind in enumerate(learner.get("feature_types", ()))
            if kind == "c"
        },
    )


def _nodes(trees: list[dict[str, Any]]) -> Nodes:
    def gathered(key: str, dtype: type = np.int32) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[key] for tree in trees), dtype)

    sizes = np.array([len(tree["left_children"]) for tree in trees])
    left = gathered("left_children")
    nodes = Nodes(
        tree_sizes=sizes,
        feature=np.where(left == -1, -1, gathered("split_indices")),
        left=left,
        right=gathered("right_children"),
        threshold=float32_limit(gathered("split_conditions", np.float32), strict=True),
        flags=(gathered("default_left") == 0) * MISSING_RIGHT + gathered("split_type") * SET_RIGHT,
    )
    firsts = np.repeat(starts_of(sizes), [len(tree["categories_nodes"]) for tree in trees])
    owners, counts, levels = (
        firsts + gathered("categories_nodes"),
        gathered("categories_sizes"),
        gathered("categories"),
    )
    if counts.sum() != len(levels) or not np.isin(owners, np.arange(len(left))).all():
        raise ValueError("its category splits do not match their sets of levels")
    nodes.replace_sets(np.repeat(owners, counts), levels)
    return nodes


def _levels(encoder: dict[str, Any], column: pd.Series) -> tuple[Any, ...]:
    """The levels in the order of the model's codes."""
    present = ColumnType.of(column).levels
    if not encoder.get("values"):
        if not isinstance(column.dtype, pd.CategoricalDtype):
            raise TypeError(
                f"This XGBoost model does not record the levels of column {column.name!r}. "
                "Make it a category column with the levels in their training order."
            )
        return present
    known = tuple(encoder["values"]) if "type" in encoder else _names(encoder, present, column.name)
    if new := set(column.dropna().unique()).difference(known):
        raise ValueError(
            f"Column {column.name!r} holds {listing(sorted(new))}, which the XGBoost model has not seen."
        )
    return known


def _names(encoder: dict[str, Any], present: tuple[Any, ...], name: Any) -> tuple[Any, ...]:
    text, offsets = bytes(value % 256 for value in encoder["values"]), encoder["offsets"]
    # XGBoost 3.2 measures names in characters but stores bytes, which cuts short any beyond ASCII.
    # They are then known only if X has the same levels in the same order.
    names = [str(level) for level in present]
    if offsets == [0, *accumulate(map(len, names))] and "".join(names).encode().startswith(text):
        return present
    try:
        known = tuple(text[start:stop].decode() for start, stop in pairwise(offsets))
        if text.isascii() or set(names) <= set(known):
            return known
    except UnicodeDecodeError:
        pass
    raise ValueError(
        f"XGBoost did not store the level names of column {name!r} whole, as they are not ASCII. "
        "Make it a category column with the levels of training, in the same order."
    )
