import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union

from hohkit import TreeEnsemble
from hohkit._base.parallel import Runner
from hohkit._models.nodes import Nodes

FOREST = RandomForestRegressor(4, random_state=0)
MODELS = [
    FOREST,
    xgb.XGBRegressor(n_estimators=4, n_jobs=1),
    lgb.LGBMRegressor(n_estimators=4, n_jobs=1, verbose=-1, min_child_samples=3),
]
NUMBERS, LEVELS = ["depth [m]", "cover"], ["soil", "plot", "grade"]


def name(estimator):
    return type(estimator).__name__


def fitted(X, y, *steps):
    return make_pipeline(*map(clone, steps)).fit(X, y)


def leaves(pipeline, X):
    model, rows = pipeline[-1], pipeline[:-1].transform(X)
    return model.apply(rows) if hasattr(model, "apply") else model.booster_.predict(rows, pred_leaf=True)


@pytest.mark.parametrize("model", MODELS, ids=name)
@pytest.mark.parametrize(
    "step",
    [
        pre.StandardScaler(),
        pre.MinMaxScaler(clip=True),
        pre.RobustScaler(),
        pre.FunctionTransformer(np.negative),
        make_pipeline(SimpleImputer(add_indicator=True), pre.MaxAbsScaler(), SelectKBest(f_regression, k=7)),
        make_union(pre.Binarizer(threshold=0.5), VarianceThreshold(0.1)),
    ],
    ids=name,
)
def test_thresholds_are_exact_to_the_last_bit(step, model, numbers, with_gaps, on_thresholds):
    X, y = numbers
    gaps = with_gaps if name(step) != "FeatureUnion" else np.copy
    pipeline = fitted(gaps(X), y, step, model)
    read = TreeEnsemble.from_model(pipeline)
    trees, columns = read.bind(np.vstack([X, 2 * X]))
    probes = gaps(on_thresholds(trees, X, extra=()))
    own, seen = read._preparation.view(read._model, probes)
    np.testing.assert_array_equal(read.apply(probes), leaves(pipeline, probes))
    np.testing.assert_array_equal(
        trees.apply(columns.schema.encode(probes), Runner()), own.apply(seen, Runner())
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "step",
    [
        pre.PowerTransformer(),
        pre.PowerTransformer("box-cox"),
        pre.QuantileTransformer(n_quantiles=50, output_distribution="normal"),
        pre.KBinsDiscretizer(encode="ordinal", strategy="uniform"),
        pre.FunctionTransformer(np.log),
        pre.StandardScaler(copy=False),
    ],
    ids=name,
)
def test_curved_transforms(step, dtype, random, check):
    X = pd.DataFrame(random.lognormal(size=(200, 3)).round(2) + 0.01, columns=list("abc")).astype(dtype)
    pipeline = fitted(X.copy(), np.sin(X).sum(axis=1), step, FOREST)
    for rows in (X, X[:5]):
        np.testing.assert_array_equal(check(pipeline, rows, leaves(pipeline, rows.copy())).values, rows)


@pytest.mark.parametrize("model", MODELS, ids=name)
@pytest.mark.parametrize(
    "encoder",
    [
        pre.OneHotEncoder(),
        pre.OneHotEncoder(drop="first", max_categories=4, sparse_output=False),
        pre.OrdinalEncoder(),
        make_pipeline(pre.TargetEncoder(target_type="continuous"), pre.StandardScaler()),
        make_pipeline(SimpleImputer(strategy="most_frequent", add_indicator=True), pre.OneHotEncoder()),
    ],
    ids=name,
)
def test_encoders_become_sets_of_the_users_levels(encoder, model, mixed, check):
    X, y = mixed[0].astype({"soil": object, "plot": int}), mixed[1]
    X.insert(0, "id", [f"row {i}" for i in range(len(X))])
    scaler = make_pipeline(SimpleImputer(), pre.StandardScaler())
    step = make_column_transformer((encoder, LEVELS), (scaler, NUMBERS), ("passthrough", ["grazed"]))
    pipeline = fitted(X, y, step, model)
    columns = check(pipeline, X[X.columns[:0:-1]], leaves(pipeline, X))
    assert columns.names == tuple(X.columns[1:])
    assert columns.schema.type(2).levels == tuple(sorted(set(X["plot"])))
    nodes = Nodes.of(TreeEnsemble.from_model(pipeline).bind(X)[0])
    assert set(nodes.feature[nodes.has_set]) <= {1, 2, 4, 5}


def test_frames_pass_through_to_a_model_with_its_own_encoder(mixed, check):
    X, y = mixed[0].rename(columns={"depth [m]": "depth"}), mixed[1]
    step = make_column_transformer((pre.StandardScaler(), ["cover"]), remainder="passthrough")
    pipeline = fitted(X, y, step.set_output(transform="pandas"), MODELS[2])
    check(pipeline, X, leaves(pipeline, X))


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_sparse_input_stays_sparse(model, numbers, check):
    X = sparse.csr_matrix(np.maximum(numbers[0], 0))
    pipeline = fitted(X, numbers[1], pre.FunctionTransformer(np.log1p), pre.MaxAbsScaler(), model)
    assert sparse.issparse(check(pipeline, X, leaves(pipeline, X)).values)


def test_searches_and_wrappers(numbers, check):
    X, y = numbers
    pipeline = make_pipeline(pre.StandardScaler(), "passthrough", RandomForestClassifier(3, random_state=0))
    search = GridSearchCV(pipeline, {"randomforestclassifier__max_depth": [2, 4]}, cv=2).fit(X, y > 0)
    check(search, X, leaves(search.best_estimator_, X))
    assert TreeEnsemble.from_model(search).classes.tolist() == [False, True]
    with pytest.raises(ValueError, match="refit=True"):
        TreeEnsemble.from_model(clone(search).set_params(refit=False).fit(X, y > 0))
    target = TransformedTargetRegressor(FOREST, transformer=pre.StandardScaler()).fit(X, y)
    check(target, X, target.regressor_.apply(X))
    chosen = RFE(FOREST, n_features_to_select=3).fit(X, y)
    check(chosen, X, chosen.estimator_.apply(chosen.transform(X)))


@pytest.mark.parametrize(
    "step",
    [
        PCA(2),
        KNNImputer(),
        pre.Normalizer(),
        pre.KBinsDiscretizer(strategy="uniform"),
        SimpleImputer(missing_values=0),
        pre.FunctionTransformer(np.abs),
        pre.FunctionTransformer(lambda X: X / X.sum(axis=1, keepdims=True)),
        pre.FunctionTransformer(lambda X: X[:, :2]),
    ],
    ids=name,
)
def test_steps_that_cannot_be_undone_are_refused_by_name(step, numbers):
    pipeline = fitted(*numbers, make_column_transformer((step, [0, 1, 2, 3])), FOREST)
    with pytest.raises((TypeError, ValueError), match=name(step)):
        TreeEnsemble.from_model(pipeline).bind(numbers[0])


def test_zeros_made_by_a_scaler_and_taken_for_missing_are_refused(random):
    X = pd.DataFrame({"x": random.integers(1, 4, 300), "site": random.integers(0, 30, 300)})
    step = make_column_transformer((pre.RobustScaler(), ["x"]), (pre.OneHotEncoder(), ["site"]))
    pipeline = fitted(X, X["x"] == 2, step, MODELS[1])
    with pytest.raises(ValueError, match="sparse_threshold=0"):
        TreeEnsemble.from_model(pipeline).bind(X)
