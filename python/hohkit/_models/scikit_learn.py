"""Reads scikit-learn's trees, forests and boosted models."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import is_classifier, is_regressor
from sklearn.tree import BaseDecisionTree

from .model import Model
from .nodes import Nodes, bits_of, float32_limit, starts_of
from .scikit_learn_values import (
    ADABOOST,
    BAGGING,
    GRADIENT_BOOSTING,
    HISTOGRAM,
    gives_two_shares,
    output_names_of,
    outputs_of,
    scale_of,
)

_COLLECTIONS = (
    *ADABOOST,
    *GRADIENT_BOOSTING,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)
SUPPORTED = (BaseDecisionTree, *HISTOGRAM, *BAGGING, *_COLLECTIONS)
# The values of `split_kind` that test a category, from scikit-learn 1.10.
_LISTED, _HASHED = 1, 2


def read(model: Any) -> Model:
    nodes = _histogram_nodes(model) if isinstance(model, HISTOGRAM) else _cart_nodes(model)
    return Model(
        trees=nodes.build(model.n_features_in_),
        levels=_levels(model),
        gives_two_shares=gives_two_shares(model),
        scale=scale_of(model),
        output_names=output_names_of(model),
        **description_of(model),
    ).with_outputs(partial(outputs_of, model))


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
    nodes = Nodes(
        tree_sizes=np.array([tree.node_count for tree in trees]),
        feature=np.where(left < 0, -1, feature),
        left=left,
        right=gathered("children_right"),
        threshold=float32_limit(gathered("threshold")),
        missing_left=gathered("missing_go_to_left") != 0,
    )
    if _has_categories(model):
        sets = [_left_levels(tree) for tree in trees]
        firsts = starts_of(nodes.tree_sizes)
        nodes.set_nodes = np.concatenate([first + own for first, (own, _) in zip(firsts, sets, strict=True)])
        nodes.set_levels = np.concatenate([levels for _, levels in sets])
        nodes.has_set = nodes.set_goes_left = gathered("split_kind") >= _LISTED
    return nodes


def _left_levels(tree: Any) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a node and a level that it sends left."""
    splits = np.flatnonzero((tree.split_kind >= _LISTED) & (tree.children_left >= 0))
    words, counts = tree._left_cat_bitset[splits], tree._n_categories[tree.feature[splits]]
    owners = np.repeat(np.arange(len(splits)), counts)
    levels = (np.arange(len(owners)) - starts_of(counts)[owners]).astype(np.uint32)
    if np.any(tree.split_kind == _HASHED):
        # Extra trees store a seed, and toss a coin for each level with Wellons' lowbias32 hash.
        bits = words[owners, 0] ^ levels
        for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B), (16, 1):
            bits = (bits ^ bits >> shift) * np.uint32(factor)
    else:
        bits = words[owners, levels // 32] >> levels % 32
    left = bits & 1 == 1
    return splits[owners[left]], levels[left]


def _has_categories(model: Any) -> bool:
    return getattr(model, "is_categorical_", None) is not None


def _levels(model: Any) -> dict[int, tuple[Any, ...]]:
    """The levels that the model's own encoder numbers, by feature."""
    if not _has_categories(model):
        return {}
    _, encoder, _ = model._preprocessor.transformers_[0]
    pairs = zip(np.flatnonzero(model.is_categorical_).tolist(), encoder.categories_, strict=True)
    return {feature: tuple(found[~pd.isna(found)]) for feature, found in pairs}


def _members(model: Any, features: np.ndarray, whole: Any) -> Iterator[tuple[Any, np.ndarray]]:
    """Each tree, with the columns that it was given."""
    if _has_categories(model) and not _has_categories(whole):
        raise ValueError(
            f"Cannot read the category splits of this {type(whole).__name__}, whose members each number the "
            "levels in their own way. Use a forest, or encode the categories in a Pipeline."
        )
    if isinstance(model, BaseDecisionTree):
        yield model.tree_, features
    elif isinstance(model, BAGGING):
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


def _histogram_nodes(model: Any) -> Nodes:
    features = np.arange(model.n_features_in_)
    if _has_categories(model):
        # The model moves its categorical columns to the front.
        features = np.argsort(~model.is_categorical_, kind="stable")
    return Nodes.joined([_histogram_tree(tree, features) for trees in model._predictors for tree in trees])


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
        missing_left=nodes["missing_go_to_left"] != 0,
        has_set=nodes["is_categorical"] != 0,
        set_goes_left=np.ones(len(nodes), bool),
        set_nodes=with_set[owners],
        set_levels=levels,
    )
