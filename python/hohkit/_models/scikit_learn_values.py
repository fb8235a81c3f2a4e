"""The leaf values of scikit-learn's models, scaled so that they add up to the raw output."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.tree import BaseDecisionTree

from hohkit import _core

from .model import Scale
from .values import LeafValues

ADABOOST = (ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor)
BAGGING = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
GRADIENT_BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)


@dataclass(frozen=True)
class _Term:
    """One tree's part in the model's output."""

    member: BaseDecisionTree
    weight: float
    #: The model's output for each of the member's own.
    outputs: np.ndarray

    def values(self) -> np.ndarray:
        """Nodes by the member's outputs."""
        tree = self.member.tree_
        # Of several responses with classes, each has as many columns as the one with most.
        own = np.arange(tree.value.shape[2]) < tree.n_classes[:, None]
        return tree.value[:, own] * np.where(tree.children_left < 0, self.weight, 0)[:, None]

    def values_for(self, output: int) -> np.ndarray:
        return self.values()[:, self.outputs == output].sum(axis=1)


def gives_two_shares(model: Any) -> bool:
    """Whether its output is the probabilities of two classes, of which the second is enough."""
    is_boosted = isinstance(model, ADABOOST + GRADIENT_BOOSTING + HISTOGRAM)
    return (
        is_classifier(model) and not is_boosted and np.shape(model.n_classes_) == () and model.n_classes_ == 2
    )


def scale_of(model: Any) -> Scale:
    loss = getattr(model, "loss", None)
    if not is_classifier(model):
        return "log of the prediction" if loss in ("poisson", "gamma") else "prediction"
    if not isinstance(model, ADABOOST + GRADIENT_BOOSTING + HISTOGRAM):
        return "probability"
    return "log-odds" if loss == "log_loss" and len(model.classes_) == 2 else "score"


def output_names_of(model: Any) -> tuple[tuple[int, Any], ...] | None:
    """For several responses with classes, the response's position and the class."""
    if not isinstance(classes := getattr(model, "classes_", None), list):
        return None
    return tuple((at, label) for at, labels in enumerate(classes) for label in labels.tolist())


def outputs_of(model: Any, trees: _core.Trees) -> _core.Outputs:
    if isinstance(model, HISTOGRAM):
        nodes = np.concatenate([tree.nodes for iteration in model._predictors for tree in iteration])
        outputs = np.arange(len(trees)) % model.n_trees_per_iteration_
        values = LeafValues(np.where(nodes["is_leaf"], nodes["value"], 0), outputs)
        return values.build(trees, nodes["count"], model._baseline_prediction)
    if isinstance(model, ADABOOST):
        return _adaboost_outputs(model, trees)
    terms = list(_terms(model))
    base = np.zeros(max(term.outputs.max() for term in terms) + 1)
    if gives_two_shares(model):
        values, base = LeafValues(np.concatenate([term.values_for(1) for term in terms])), np.zeros(1)
    elif all(len(term.outputs) == 1 for term in terms):
        values = LeafValues(
            np.concatenate([term.values()[:, 0] for term in terms]), [t.outputs[0] for t in terms]
        )
    else:
        values = LeafValues.of_blocks((term.values(), term.outputs) for term in terms)
    return values.build(trees, _cover([term.member for term in terms]), base + _base(model))


def _cover(members: list[BaseDecisionTree]) -> np.ndarray:
    return np.concatenate([member.tree_.weighted_n_node_samples for member in members])


def _terms(model: Any) -> Iterator[_Term]:
    if isinstance(model, BaseDecisionTree):
        yield _Term(model, 1.0, np.arange(model.tree_.n_classes.sum()))
    elif isinstance(model, GRADIENT_BOOSTING):
        for (_, output), member in np.ndenumerate(model.estimators_):
            yield _Term(member, model.learning_rate, np.array([output]))
    else:
        for member in model.estimators_:
            if isinstance(member, (*ADABOOST, ensemble.GradientBoostingClassifier)):
                raise _no_sum(model, member)
            for term in _terms(member):
                # A bagged member may have missed some classes.
                knows_some = isinstance(model, ensemble.BaggingClassifier)
                outputs = member.classes_[term.outputs] if knows_some else term.outputs
                yield replace(term, weight=term.weight / len(model.estimators_), outputs=outputs)


def _base(model: Any) -> np.ndarray:
    if isinstance(model, ensemble.BaggingRegressor):
        return np.mean([_base(member) for member in model.estimators_], axis=0)
    if not isinstance(model, GRADIENT_BOOSTING):
        return np.zeros(1)
    start = model.init_
    if (
        not isinstance(start, str | DummyClassifier | DummyRegressor)
        or getattr(start, "strategy", "") == "stratified"
    ):
        raise ValueError(
            f"it starts from the predictions of a {type(start).__name__}, and not from a constant"
        )
    # Without its names, the model takes a bare row.
    bare = copy(model)
    vars(bare).pop("feature_names_in_", None)
    return bare._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]


def _adaboost_outputs(model: Any, trees: _core.Trees) -> _core.Outputs:
    members = model.estimators_
    if not isinstance(members[0], BaseDecisionTree):
        raise _no_sum(model, members[0])
    weights = model.estimator_weights_[: len(members)]
    if not is_classifier(model):
        values = np.concatenate([term.values() for member in members for term in _terms(member)])
        return LeafValues.of_matrix(values).build(trees, _cover(members), [0.0], weights)
    blocks = []
    for member, weight in zip(members, weights / model.estimator_weights_.sum(), strict=True):
        tree = member.tree_
        voted = member.classes_[tree.value[:, 0].argmax(axis=1), None] == model.classes_
        votes = np.where(voted, weight, -weight / max(model.n_classes_ - 1, 1))
        blocks.append(votes * (tree.children_left < 0)[:, None])
    values = np.concatenate(blocks)
    values = np.diff(values) if model.n_classes_ == 2 else values
    return LeafValues.of_matrix(values).build(trees, _cover(members), np.zeros(values.shape[1]))


def _no_sum(model: Any, member: Any) -> ValueError:
    return ValueError(
        f"the output of a {type(model).__name__} of {type(member).__name__} is no sum of leaf values"
    )
