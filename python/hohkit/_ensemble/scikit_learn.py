"""Reads scikit-learn's trees, forests and boosted models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import is_classifier, is_regressor
from sklearn.tree import BaseDecisionTree

from .model import Model
from .nodes import MISSING_RIGHT, SET_LEFT, Nodes, bits_of, float32_limit

_HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_BAGGING = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
_COLLECTIONS = (
    ensemble.AdaBoostClassifier,
    ensemble.AdaBoostRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.GradientBoostingClassifier,
    ensemble.GradientBoostingRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)
SUPPORTED = (BaseDecisionTree, *_HISTOGRAM, *_BAGGING, *_COLLECTIONS)


def read(model: Any) -> Model:
    nodes, levels = _histogram_nodes(model) if isinstance(model, _HISTOGRAM) else (_cart_nodes(model), {})
    return Model(trees=nodes.build(model.n_features_in_), levels=levels, **description_of(model))


def description_of(model: Any) -> dict[str, Any]:
    """The names, task and classes of a fitted estimator."""
    classes = getattr(model, "classes_", None)
    return {
        "names": names_of(model),
        "task": "classification" if is_classifier(model) else "regression" if is_regressor(model) else None,
        # A model of several responses has a list of class arrays.
        "classes": classes if isinstance(classes, np.ndarray) else None,
    }


def names_of(estimator: Any) -> tuple[str, ...] | None:
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None else tuple(np.asarray(names).tolist())


def _cart_nodes(model: Any) -> Nodes:
    trees, features = zip(*_members(model, np.arange(model.n_features_in_), model), strict=True)

    def gathered(attribute: str) -> np.ndarray:
        return np.concatenate([getattr(tree, attribute) for tree in trees])

    left = gathered("children_left")
    # A leaf's feature is -2, which clipping makes harmless.
    feature = np.concatenate(
        [columns.take(tree.feature, mode="clip") for tree, columns in zip(trees, features, strict=True)]
    )
    return Nodes(
        tree_sizes=np.array([tree.node_count for tree in trees]),
        feature=np.where(left < 0, -1, feature),
        left=left,
        right=gathered("children_right"),
        threshold=float32_limit(gathered("threshold")),
        flags=(gathered("missing_go_to_left") == 0) * np.uint8(MISSING_RIGHT),
    )


def _members(model: Any, features: np.ndarray, whole: Any) -> Iterator[tuple[Any, np.ndarray]]:
    """Each tree, with the columns that it was given."""
    if isinstance(model, BaseDecisionTree):
        categorical = getattr(model, "is_categorical_", None)
        if categorical is not None and np.any(categorical):
            raise ValueError(
                f"Cannot read the category splits of this {type(whole).__name__}. "
                "Encode the categories in a Pipeline instead of through categorical_features."
            )
        yield model.tree_, features
    elif isinstance(model, _BAGGING):
        for member, chosen in zip(model.estimators_, model.estimators_features_, strict=True):
            yield from _members(member, features[chosen], whole)
    elif isinstance(model, _COLLECTIONS):
        members = model.estimators_
        for member in members.flat if isinstance(members, np.ndarray) else members:
            yield from _members(member, features, whole)
    else:
        raise TypeError(
            f"Cannot read a {type(whole).__name__} of {type(model).__name__}: "
            "its members must be scikit-learn's decision trees or forests."
        )


def _histogram_nodes(model: Any) -> tuple[Nodes, dict[int, tuple[Any, ...]]]:
    features, levels = np.arange(model.n_features_in_), {}
    if model.is_categorical_ is not None:
        # The model moves its categorical columns to the front, and numbers their levels.
        features = np.argsort(~model.is_categorical_, kind="stable")
        known = model._preprocessor.named_transformers_["encoder"].categories_
        levels = {int(j): tuple(found[~pd.isna(found)]) for j, found in zip(features, known, strict=False)}
    trees = [tree for iteration in model._predictors for tree in iteration]
    return Nodes.joined([_histogram_tree(tree, features) for tree in trees]), levels


def _histogram_tree(tree: Any, features: np.ndarray) -> Nodes:
    nodes = tree.nodes
    with_set = np.flatnonzero(nodes["is_categorical"])
    owners, levels = bits_of(tree.raw_left_cat_bitsets[nodes["bitset_idx"][with_set]]).nonzero()
    return Nodes(
        tree_sizes=np.array([len(nodes)]),
        feature=np.where(nodes["is_leaf"], -1, features[nodes["feature_idx"]]),
        left=nodes["left"],
        right=nodes["right"],
        threshold=nodes["num_threshold"],
        flags=(nodes["missing_go_to_left"] == 0) * MISSING_RIGHT + nodes["is_categorical"] * SET_LEFT,
        set_nodes=with_set[owners],
        set_levels=levels,
    )
