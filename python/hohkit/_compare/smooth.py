"""The learners that fit smooth functions: linear models, support vector machines and neural networks."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from .metrics import mean_auc
from .sample import Sample
from .tuning import Fitted, Settings, best, fit, fit_of, search, standardised

#: A support vector machine's time grows with the square of its rows, or faster.
MOST_SVM_ROWS = 5000
_MOST_SVM_TUNING_ROWS = 1500
#: A network with more inputs than this gets their leading components instead.
MOST_NETWORK_INPUTS, N_COMPONENTS = 2000, 100
_MOST_NETWORK_TUNING_ROWS = 5000
_NETWORKS: list[Settings] = [
    {"alpha": [100, 30, 10, 3, 1, 0.1]},
    {"hidden_layer_sizes": [(4,), (48,), (16, 16)]},
    {"activation": ["tanh"]},
]
_FEW_NETWORKS: list[Settings] = [{"alpha": [10, 2]}]


def glm(sample: Sample) -> Fitted:
    """Ridge against lasso for classes, and elastic nets from nearly ridge to lasso for numbers."""
    if not sample.classify:
        return _elastic_net(sample)
    results = []
    for name, costs in ("ridge", [1e-4, 1e-3, 0.01, 0.1, 1, 10, 100]), ("lasso", [0.01, 0.03, 0.1, 0.3, 1]):
        model = _logistic(name, sample)
        # scikit-learn 1.10 replaced C by its inverse. Several classes put the lasso in a wrapper.
        key = next(key for key in model.get_params() if key.rpartition("__")[2] in ("alpha", "C"))
        strengths = [1 / cost if key.endswith("alpha") else cost for cost in costs]
        score, chosen = search(model, {key: strengths}, sample)
        settings = {"penalty": name, "C": costs[strengths.index(chosen[key])]}
        results.append((score, (model.set_params(**chosen), settings)))
    model, settings = best(results)
    return model.fit(sample.X, sample.y), settings


def _logistic(penalty: str, sample: Sample) -> Any:
    """scikit-learn 1.8 replaced `penalty` by `l1_ratio`, and 1.10 liblinear by its own solver."""
    defaults = LogisticRegression().get_params()
    if penalty == "ridge":
        return LogisticRegression(max_iter=200)
    l1 = {"penalty": "l1"} if defaults.get("penalty") == "l2" else {"l1_ratio": 1}
    # liblinear penalises the intercept too, unless its column is large.
    solver = {} if "alpha" in defaults else {"solver": "liblinear", "intercept_scaling": 10}
    lasso = LogisticRegression(tol=1e-3, random_state=sample.seed, **l1, **solver)
    return OneVsRestClassifier(lasso) if len(np.unique(sample.y)) > 2 else lasso


def _elastic_net(sample: Sample) -> Fitted:
    model = ElasticNet(tol=1e-3, max_iter=300)
    grid = {"alpha": [3, 1, 0.3, 0.1, 0.03, 0.01, 0.003, 1e-3, 1e-4], "l1_ratio": [1, 0.5, 0.02]}
    _, settings = search(model, grid, standardised(sample))
    return fit(model.set_params(**settings), sample), settings


def svm(sample: Sample) -> Fitted:
    """Each kernel's matrix is computed once, and serves every C and every inner fold."""
    sample = sample.at_most(MOST_SVM_ROWS)
    few = standardised(sample.at_most(_MOST_SVM_TUNING_ROWS))
    unit = 1 / (float(StandardScaler(with_mean=False).fit(few.X).var_.sum()) or 1)
    kernels: list[Settings] = [
        {"kernel": "linear"},
        *({"kernel": "rbf", "gamma": width * unit} for width in (0.1, 0.5, 2)),
        {"kernel": "poly", "gamma": unit, "degree": 2, "coef0": 1},
    ]
    machine = SVC if sample.classify else SVR
    scoring = _ranking_of if sample.classify else fit_of
    results = []
    for kernel in kernels:
        products = pairwise_kernels(few.X, metric=kernel["kernel"], filter_params=True, **kernel)
        costs = np.array([0.1, 1, 10]) * (unit if kernel["kernel"] == "linear" else 1)
        score, chosen = search(
            machine(kernel="precomputed"), {"C": costs.tolist()}, replace(few, X=products), scoring
        )
        results.append((score, kernel | chosen))
    settings = best(results)
    model = machine(**settings)
    if sample.classify:
        model = CalibratedClassifierCV(model, cv=sample.inner_folds(), ensemble=False)
    fitted = fit(model, sample)
    # The folds were positions among these rows, and would mislead a later fit on others.
    return fitted.set_params(cv=None) if sample.classify else fitted, settings


def _ranking_of(model: Any, X: Any, y: np.ndarray) -> float:
    margins = model.decision_function(X)
    auc = mean_auc(y, margins if margins.ndim == 2 else np.column_stack([-margins, margins]), model.classes_)
    return 0.5 if np.isnan(auc) else auc


def neural_network(sample: Sample) -> Fitted:
    """Tunes one thing at a time, which takes a third of the fits of a full grid."""
    steps = []
    if sample.X.shape[1] > MOST_NETWORK_INPUTS:
        steps = [make_pipeline(TruncatedSVD(N_COMPONENTS, random_state=sample.seed), StandardScaler())]
        sample = replace(sample, X=steps[0].fit_transform(sample.X))
    kind = MLPClassifier if sample.classify else MLPRegressor
    model = kind(solver="lbfgs", max_iter=100, random_state=sample.seed)
    few = standardised(sample.at_most(_MOST_NETWORK_TUNING_ROWS))
    settings: Settings = {"hidden_layer_sizes": (16,), "activation": "relu"}
    top = -np.inf
    for grid in _FEW_NETWORKS if sample.is_few else _NETWORKS:
        score, chosen = search(model.set_params(**settings), grid, few)
        if score > top:
            top, settings = score, settings | chosen
    fitted = fit(model.set_params(**settings), sample)
    return make_pipeline(*steps, fitted) if steps else fitted, settings
