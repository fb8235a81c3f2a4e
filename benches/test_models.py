"""Reading a model, finding its leaves and predicting, against each library's own calls and oneDAL.

On 20,000 rows, ONNX Runtime, YDF and TL2cgen's compiled trees are slower than oneDAL, and so are not raced.
"""

from functools import cache

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hohkit import TreeEnsemble, datasets

MODELS = {
    "scikit-learn": lambda: RandomForestClassifier(200, random_state=0),
    "XGBoost": lambda: xgb.XGBClassifier(n_estimators=200, n_jobs=1),
    "LightGBM": lambda: lgb.LGBMClassifier(n_estimators=200, n_jobs=1, verbose=-1),
}


def simulation(n_rows):
    X, y = datasets.make_interactions(n_rows)
    return np.ascontiguousarray(X.assign(group=X["group"].cat.codes)), y


@cache
def fitted(library):
    return MODELS[library]().fit(*simulation(2000))


@pytest.mark.parametrize("n_rows", [100, 20_000])
@pytest.mark.parametrize("library", MODELS)
def test_apply(race, library, n_rows):
    model, X = fitted(library), simulation(n_rows)[0]
    ensemble = TreeEnsemble.from_model(model)
    own = getattr(model, "apply", None) or (
        lambda X: model.booster_.predict(X, pred_leaf=True, num_threads=1)
    )
    np.testing.assert_array_equal(ensemble.apply(X), own(X))
    race(lambda: ensemble.apply(X, n_jobs=1), {library: lambda: own(X)})


@pytest.mark.parametrize("n_rows", [100, 20_000])
@pytest.mark.parametrize("library", MODELS)
def test_predict(race, onedal, library, n_rows):
    model, X = fitted(library), simulation(n_rows)[0]
    ensemble = TreeEnsemble.from_model(model)
    own = {
        "scikit-learn": lambda: model.predict_proba(X),
        "XGBoost": lambda: model.predict(X, output_margin=True),
        "LightGBM": lambda: model.booster_.predict(X, raw_score=True, num_threads=1),
    }[library]
    np.testing.assert_allclose(ensemble.predict(X), own(), atol=1e-4)
    peers = {library: own}
    if library != "scikit-learn":
        converted, single = onedal.mb.convert_model(model), X.astype(np.float32)
        peers["oneDAL in single precision"] = lambda: converted.predict_proba(single)
    race(lambda: ensemble.predict(X, n_jobs=1), peers)


@pytest.mark.parametrize("scaled", [False, True])
def test_read_and_bind(race, scaled):
    X, y = simulation(1000)
    model = make_pipeline(StandardScaler() if scaled else None, RandomForestClassifier(500, random_state=0))
    model.fit(X, y)
    race(
        lambda: TreeEnsemble.from_model(model).bind(X),
        {"the fit": lambda: model.fit(X, y)},
        target=4 if scaled else 20,
    )
