"""Reads XGBoost's wrappers, boosters and saved models, through the document that it saves."""

import json
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.checks import listing
from hohkit._data.columns import Columns, ColumnType

from .model import Model, as_numbers, as_table, level_columns, select_columns, with_numbers_changed
from .nodes import Nodes, float32_limit, starts_of
from .xgboost_values import outputs_of, scale_of

# Zero in single precision, and so to every threshold, but not to the test for missing values.
_STORED_ZERO = 1e-300


@dataclass(frozen=True, kw_only=True, eq=False)
class XGBoostModel(Model):
    #: The value that stands for missing, besides NaN.
    missing: float = np.nan
    #: Each categorical feature's stored encoder, which is empty for a model that was given codes.
    encoders: dict[int, dict[str, Any]] = field(default_factory=dict)

    def select(self, X: Any) -> Any:
        given = as_table(X)
        table = select_columns(given, self.names, self.trees.n_features, _spelt)
        if hasattr(table, "tocsc"):
            # An absent cell is missing, but a stored zero is not.
            return with_numbers_changed(table, lambda x: self._with_gaps(np.where(x == 0, _STORED_ZERO, x)))
        numbered = [j for j, encoder in self.encoders.items() if "type" in encoder]
        if isinstance(given, np.ndarray) and isinstance(table, pd.DataFrame):
            # An array holds codes, which must not be taken for the numbered levels that a frame would hold.
            for j in numbered:
                table.isetitem(j, table.iloc[:, j].map(dict(enumerate(self.encoders[j]["values"]))))
        return table if np.isnan(self.missing) else with_numbers_changed(table, self._with_gaps, numbered)

    def view(self, table: Any, *, allow_infinite: bool = True) -> tuple[_core.Trees, Columns]:
        with_levels = set(level_columns(table))
        levels = {
            j: _levels(encoder, table.iloc[:, j])
            for j, encoder in self.encoders.items()
            if j in with_levels or ("type" in encoder and isinstance(table, pd.DataFrame))
        }
        trees, seen, is_sparse = (
            self.trees,
            as_numbers(table, levels, allow_infinite),
            hasattr(table, "tocsc"),
        )
        if self.missing == 0 or is_sparse:
            nodes = Nodes.of(trees)
            nodes.zero_is_missing = ~np.isin(nodes.feature, list(levels))
            trees = nodes.build(trees.n_features)
        if is_sparse or np.isnan(self.missing):
            return trees, seen
        values = self._with_gaps(seen.values)
        for j in levels:
            # XGBoost looks for `missing` among the codes of the column that it is given, before it recodes.
            column, own = table.iloc[:, j], seen.column(j)
            codes = column.cat.codes if isinstance(column.dtype, pd.CategoricalDtype) else own
            values[:, j] = np.where(codes == self.missing, np.nan, own)
        return trees, Columns(seen.schema, values)

    def _with_gaps(self, values: np.ndarray) -> np.ndarray:
        """`missing` as NaN. A zero stays one, since the trees can read that as missing."""
        with np.errstate(over="ignore"):
            missing = np.float32(self.missing)
            return np.where(values.astype(np.float32) == missing, 0 if missing == 0 else np.nan, values)


def _spelt(name: Hashable) -> str:
    """As XGBoost names a column, also of a MultiIndex."""
    return " ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def read(model: Any) -> Model:
    if not hasattr(model, "get_booster"):
        return _read(_learner_of(model), stop_at_best=False)
    booster = _read(_learner_of(model.get_booster()), stop_at_best=True)
    classes = getattr(model, "classes_", None)
    return replace(
        booster,
        missing=np.nan if model.missing is None else float(model.missing),
        task="regression" if classes is None else "classification",
        classes=classes,
    )


def _learner_of(booster: Any) -> dict[str, Any]:
    return _core.decode_ubjson(bytes(booster.save_raw("ubj")))["learner"]


def read_saved(content: bytes) -> Model:
    """A file from `save_model`. One that a wrapper saved stops at its best iteration, as the wrapper does."""
    is_text = content[1:].lstrip()[:1] == b'"'
    learner = (json.loads(content) if is_text else _core.decode_ubjson(content))["learner"]
    # Before version 2, a wrapper also saved its settings and its classes.
    wrapper = json.loads(learner["attributes"].get("scikit_learn", "{}"))
    learner["attributes"].setdefault("best_ntree_limit", wrapper.get("best_ntree_limit"))
    model = _read(learner, stop_at_best="scikit_learn" in learner["attributes"])
    return replace(
        model,
        missing=np.nan if wrapper.get("missing") is None else float(wrapper["missing"]),
        classes=np.array(wrapper["classes_"]) if "classes_" in wrapper else model.classes,
    )


def _read(learner: dict[str, Any], stop_at_best: bool) -> XGBoostModel:
    booster, attributes = learner["gradient_booster"], learner["attributes"]
    if booster["name"] == "gblinear":
        raise TypeError("Cannot read an XGBoost model with booster='gblinear': it has no trees.")
    forest, parameters = booster.get("gbtree", booster)["model"], learner["learner_model_param"]
    trees = forest["trees"]
    if stop_at_best and "best_iteration" in attributes:
        trees = trees[: _trees_in(int(attributes["best_iteration"]) + 1, forest, attributes)]
    if not trees:
        raise ValueError("The model holds no trees.")
    family = learner["objective"]["name"].partition(":")[0]
    n_classes = {"binary": 2, "multi": int(parameters["num_class"])}.get(family)
    stored = [
        {
            key: np.asarray(encoder[key]).tolist()
            for key in ("values", "type" if "type" in encoder else "offsets")
        }
        for encoder in forest.get("cats", {}).get("enc", ())
    ]
    return XGBoostModel(
        trees=_nodes(trees).build(int(parameters["num_feature"])),
        names=tuple(learner.get("feature_names", ())) or None,
        task="classification" if n_classes else "regression",
        classes=np.arange(n_classes) if n_classes else None,
        scale=scale_of(learner["objective"]["name"]),
        encoders={
            j: stored[j] if stored else {}
            for j, kind in enumerate(learner.get("feature_types", ()))
            if kind == "c"
        },
    ).with_outputs(partial(outputs_of, learner))


def _trees_in(rounds: int, forest: dict[str, Any], attributes: dict[str, str]) -> int:
    if "iteration_indptr" in forest:
        return forest["iteration_indptr"][rounds]
    # Before version 2, every round has equally many trees. Before 1.6, only the limit tells how many.
    parallel = forest["gbtree_model_param"].get("num_parallel_tree")
    for_one_output = rounds * int(parallel) if parallel else int(attributes["best_ntree_limit"])
    return for_one_output * (int(max(forest["tree_info"])) + 1)


def _nodes(trees: list[dict[str, Any]]) -> Nodes:
    def gathered(key: str, dtype: type = np.int32) -> np.ndarray:
        return np.concatenate([tree[key] for tree in trees]).astype(dtype)

    sizes = np.array([len(tree["left_children"]) for tree in trees])
    left = gathered("left_children")
    nodes = Nodes(
        tree_sizes=sizes,
        feature=np.where(left == -1, -1, gathered("split_indices")),
        left=left,
        right=gathered("right_children"),
        threshold=float32_limit(gathered("split_conditions", np.float32), strict=True),
        missing_left=gathered("default_left", bool),
        has_set=gathered("split_type", bool),
    )
    if not nodes.has_set.any():
        return nodes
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
