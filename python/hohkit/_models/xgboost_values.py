"""The leaf values of an XGBoost model, which add up to its margin."""

from typing import Any

import numpy as np

from hohkit import _core

from .model import Scale
from .values import LeafValues

# The base score is stored on the scale of the response, and each objective has its link to the margin.
_LOGIT = {"binary:logistic", "reg:logistic"}
_LOG = {"count:poisson", "reg:gamma", "reg:tweedie", "survival:aft", "survival:cox"}
_IDENTITY = {
    *("binary:hinge", "binary:logitraw", "multi:softmax", "multi:softprob"),
    *("rank:map", "rank:ndcg", "rank:pairwise"),
    *("reg:absoluteerror", "reg:linear", "reg:pseudohubererror", "reg:quantileerror"),
    *("reg:squarederror", "reg:squaredlogerror"),
}


def scale_of(objective: str) -> Scale:
    if objective in _LOGIT | {"binary:logitraw"}:
        return "log-odds"
    if objective in _LOG:
        return "log of the prediction"
    return "prediction" if objective.startswith("reg:") else "score"


def outputs_of(learner: dict[str, Any], trees: _core.Trees) -> _core.Outputs:
    """`trees` are the model's first, or all of them."""
    booster, parameters = learner["gradient_booster"], learner["learner_model_param"]
    forest, count = booster.get("gbtree", booster)["model"], len(trees)
    stored = forest["trees"][:count]
    n_outputs = max(int(parameters["num_class"]), int(parameters.get("num_target", 1)), 1)
    # The dart booster weighs its trees.
    weights = np.asarray(booster.get("weight_drop", np.ones(count))[:count], np.float64)
    if int(stored[0]["tree_param"]["size_leaf_vector"]) > 1:
        blocks = [_vectors(tree) * weight for tree, weight in zip(stored, weights, strict=True)]
        values = LeafValues.of_matrix(np.concatenate(blocks))
    else:
        is_leaf = np.concatenate([tree["left_children"] for tree in stored]) == -1
        numbers = np.concatenate([tree["split_conditions"] for tree in stored]).astype(np.float32)
        weights = weights.repeat([len(tree["left_children"]) for tree in stored])
        values = LeafValues(np.where(is_leaf, numbers, 0) * weights, forest["tree_info"][:count])
    # Trees with a vector in each leaf have no cover before version 3.2.
    cover = np.concatenate([tree.get("sum_hessian", []) for tree in stored]).astype(np.float32)
    return values.build(trees, cover, np.broadcast_to(_base_margin(learner), n_outputs))


def _vectors(tree: dict[str, Any]) -> np.ndarray:
    """Nodes by the tree's own outputs."""
    is_leaf, width = np.equal(tree["left_children"], -1), int(tree["tree_param"]["size_leaf_vector"])
    if "leaf_weights" in tree:
        # A leaf's right child is its number among the leaves.
        values = np.asarray(tree["leaf_weights"], np.float32).reshape(-1, width)
        values = values[np.where(is_leaf, tree["right_children"], 0)]
    else:
        values = np.asarray(tree["base_weights"], np.float32).reshape(-1, width)
    return np.where(is_leaf[:, None], values, 0)


def _base_margin(learner: dict[str, Any]) -> np.ndarray:
    objective = learner["objective"]["name"]
    score = np.array(learner["learner_model_param"]["base_score"].strip("[]").split(","), np.float32).astype(
        float
    )
    if objective in _IDENTITY:
        return score
    if objective not in _LOGIT | _LOG:
        raise ValueError(f"the link of its objective {objective!r} is unknown")
    with np.errstate(all="ignore"):
        return np.log(score / (1 - score) if objective in _LOGIT else score)
