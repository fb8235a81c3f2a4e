"""The learners that are made of trees."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from hohkit._trees.forest import ConditionalForestClassifier, ConditionalForestRegressor
from hohkit._trees.tree.estimators import ConditionalTreeClassifier, ConditionalTreeRegressor

from .sample import PLENTY, Sample
from .tuning import MOST_TUNING_ROWS, Fitted, best, fit, search, squared_error, standardised

#: Each tree of scikit-learn's forests draws at most this many rows, which bounds their time and memory.
MOST_TREE_ROWS = 10_000
_MOST_LEAVES = 1000
_BAGGED_TREES, _TRIAL_TREES, _FOREST_TREES = 100, 50, 300
_FEW_ROUNDS, _MOST_ROUNDS = 50, 200


def cart(sample: Sample) -> Fitted:
    """Grown large, then pruned by cost and complexity."""
    kind = DecisionTreeClassifier if sample.classify else DecisionTreeRegressor
    model = kind(min_samples_leaf=max(5, len(sample) // _MOST_LEAVES), random_state=sample.seed)
    scaled = standardised(sample)
    path = model.cost_complexity_pruning_path(scaled.X, scaled.y).ccp_alphas.clip(0)[::-1]
    # Each subtree is best over a range of penalties, and stands for it by the middle of that range.
    penalties = np.r_[2 * path[0], np.sqrt(path[:-1]) * np.sqrt(path[1:])]
    # From the bare root to the whole tree, with sizes that grow geometrically.
    steps = np.unique(np.geomspace(1, len(path), 12).round().astype(int)) - 1
    _, settings = search(model, {"ccp_alpha": penalties[steps]}, scaled)
    fitted = fit(model.set_params(**settings), sample)
    return fitted, {"leaves": int(getattr(fitted, "regressor_", fitted).get_n_leaves())}


def bagging(sample: Sample) -> Fitted:
    """A forest in which every split sees every feature."""
    return fit(
        _forest(sample, _TRIAL_TREES if sample.is_few else _BAGGED_TREES, max_features=None), sample
    ), {}


def random_forest(sample: Sample) -> Fitted:
    n_features, few = sample.X.shape[1], standardised(sample.at_most(MOST_TUNING_ROWS))
    root = n_features**0.5
    if sample.is_few:
        size = max(1, round(root if sample.classify else min(n_features / 2, 6 * root)))
        return fit(_forest(sample, _BAGGED_TREES, max_features=size), sample), {"max_features": size}
    sizes = sorted({max(1, round(size)) for size in (root / 2, root, min(n_features / 2, 6 * root))})
    if sample.groups is None:
        size = best([(-_out_of_bag_error(few, size), size) for size in sizes])
    else:
        # A row that is out of the bag still has its group in it.
        _, chosen = search(_forest(few, _TRIAL_TREES, max_samples=None), {"max_features": sizes}, few)
        size = chosen["max_features"]
    return fit(_forest(sample, _FOREST_TREES, max_features=size), sample), {"max_features": size}


def _out_of_bag_error(sample: Sample, max_features: int) -> float:
    model = _forest(sample, _TRIAL_TREES, max_features=max_features, oob_score=True).fit(sample.X, sample.y)
    if sample.classify:
        return squared_error(sample.y, model.oob_decision_function_, model.classes_)
    return squared_error(sample.y, model.oob_prediction_, None)


def _forest(sample: Sample, n_trees: int, **options: Any) -> Any:
    kind = ensemble.RandomForestClassifier if sample.classify else ensemble.RandomForestRegressor
    return kind(
        n_trees,
        min_samples_leaf=1 if sample.classify else 3,
        max_samples=MOST_TREE_ROWS if len(sample) > MOST_TREE_ROWS else None,
        random_state=sample.seed,
    ).set_params(**options)


def gradient_boosting(sample: Sample) -> Fitted:
    """One run for each size of tree scores every number of rounds."""
    if sample.is_few:
        return fit(_booster(sample, 0.1, 4, _FEW_ROUNDS), sample), {"leaves": 4, "rounds": _FEW_ROUNDS}
    few, results = standardised(sample.at_most(MOST_TUNING_ROWS)), []
    rate, sizes = (0.1, (4, 16, 48)) if len(sample) > PLENTY else (0.05, (4, 12))
    for leaves in sizes:
        errors = np.zeros(_MOST_ROUNDS)
        for train, test in few.tuning_folds():
            known, held_out = few.take(train), few.take(test)
            model = _booster(known, rate, leaves, _MOST_ROUNDS).fit(known.X, known.y)
            stages = (model.staged_predict_proba if sample.classify else model.staged_predict)(held_out.X)
            errors += [squared_error(held_out.y, stage, getattr(model, "classes_", None)) for stage in stages]
        results.append((-errors.min(), (leaves, int(errors.argmin()) + 1)))
    leaves, rounds = best(results)
    return fit(_booster(sample, rate, leaves, rounds), sample), {"leaves": leaves, "rounds": rounds}


def _booster(sample: Sample, rate: float, leaves: int, rounds: int) -> Any:
    shared = {
        "learning_rate": rate,
        "max_leaf_nodes": leaves,
        "max_depth": None,
        "min_samples_leaf": min(20, max(2, len(sample) // 20)),
        "random_state": sample.seed,
    }
    # The faster, histogram form takes dense tables only.
    if sparse.issparse(sample.X):
        kind = ensemble.GradientBoostingClassifier if sample.classify else ensemble.GradientBoostingRegressor
        return kind(n_estimators=rounds, max_features="sqrt", **shared)
    kind = (
        ensemble.HistGradientBoostingClassifier if sample.classify else ensemble.HistGradientBoostingRegressor
    )
    return kind(max_iter=rounds, max_bins=63, early_stopping=False, **shared)


def conditional_tree(sample: Sample) -> Fitted:
    """Its tests size it, so it needs no tuning."""
    kind = ConditionalTreeClassifier if sample.classify else ConditionalTreeRegressor
    model = kind(random_state=sample.seed, n_jobs=1, progress=False).fit(
        sample.X,
        sample.y,
        groups=False if sample.groups is None else sample.groups,
        blocks=False,
        covariates=False,
    )
    return model, {"leaves": model.n_leaves_}


def conditional_forest(sample: Sample) -> Fitted:
    kind = ConditionalForestClassifier if sample.classify else ConditionalForestRegressor
    return kind(_FOREST_TREES, random_state=sample.seed, n_jobs=1, progress=False).fit(
        sample.X, sample.y, groups=False
    ), {}
