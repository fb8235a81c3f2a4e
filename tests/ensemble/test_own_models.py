from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hohkit as hk


def test_trees_and_forests(mixed, check):
    X, y = mixed
    for model in (hk.ConditionalTreeClassifier(alpha=0.5), hk.ConditionalForestRegressor(5)):
        check(model.fit(X, y), X[X.columns[::-1]], model.apply(X))
    assert hk.TreeEnsemble.from_model(model).task == "regression"


def test_behind_a_scaler(mixed, check):
    X, y = mixed
    step = make_column_transformer((StandardScaler(), ["cover"]), remainder="passthrough")
    pipeline = make_pipeline(step.set_output(transform="pandas"), hk.ConditionalForestClassifier(5)).fit(X, y)
    check(pipeline, X, pipeline[-1].apply(step.transform(X)))
    assert hk.TreeEnsemble.from_model(pipeline).classes.tolist() == [0, 1]
