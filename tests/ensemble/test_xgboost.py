import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn.exceptions import NotFittedError

from hohkit import TreeEnsemble

SMALL = {"n_estimators": 4, "n_jobs": 1, "enable_categorical": True}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tree_method": "exact", "gamma": 3, "enable_categorical": False},
        {"booster": "dart"},
        {"num_parallel_tree": 2, "subsample": 0.7},
        {"multi_strategy": "multi_output_tree"},
        {"missing": 0},
        {"missing": 0.1},
    ],
    ids=str,
)
def test_rows_reach_the_librarys_leaves(options, numbers, with_gaps, on_thresholds, check):
    X, y = numbers
    model = xgb.XGBClassifier(**SMALL | options).fit(with_gaps(X), np.digitize(y, [-1, 1]))
    probes = on_thresholds(TreeEnsemble.from_model(model).bind(X)[0], X, extra=(0, 0.1))
    probes = np.vstack([X, with_gaps(probes)])
    check(model, probes, model.apply(probes))


@pytest.mark.parametrize("missing", [-3.4e38, -999.9, 0, 1, 1e-40, np.inf])
def test_missing_is_compared_in_single_precision(missing, numbers, random, check):
    X, y = numbers
    X[:, 0] *= 1e-40
    X[random.random(X.shape) < 0.2] = missing
    X[::2] = X[::2].astype(np.float32)
    model = xgb.XGBRegressor(**SMALL, missing=missing).fit(X, y)
    for rows in (X, pd.DataFrame(X), pd.DataFrame(X).astype({1: "Float64"}), sparse.csr_array(X)):
        check(model, rows, model.apply(rows))


@pytest.mark.parametrize("missing", [0, 1, 4, -1])
def test_missing_is_compared_with_the_codes_of_categories(missing, mixed, check):
    X, y = mixed[0].rename(columns={"depth [m]": "depth"}), mixed[1]
    model = xgb.XGBClassifier(**SMALL, missing=missing).fit(X, y)
    recoded = X.assign(soil=X["soil"].cat.reorder_categories(["a&b", "clay", "sand", "peat"]))
    check(model, X, model.apply(X))
    check(model, recoded, model.apply(recoded))
    check(model, X.astype({"soil": object, "grade": object, "plot": int}), model.apply(X))


def test_columns_of_a_multiindex(numbers, check):
    X = pd.DataFrame(numbers[0], columns=pd.MultiIndex.from_arrays([list("aabbc"), [1, 2, 1, 2, 1]]))
    model = xgb.XGBRegressor(**SMALL).fit(X, numbers[1])
    assert check(model, X.iloc[:, ::-1], model.apply(X)).names == tuple(X.columns)


def test_an_early_stopped_file_of_version_1(numbers, tmp_path, check):
    """Such a file does not say where each round begins, but it has the wrapper's settings."""
    X, y = numbers[0], np.digitize(numbers[1], [-1, 1])
    options = {"learning_rate": 2, "early_stopping_rounds": 2, "num_parallel_tree": 2, "missing": 0.1}
    model = xgb.XGBClassifier(n_jobs=1, **options)
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    saved = json.loads(model.get_booster().save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["iteration_indptr"]
    saved["learner"]["attributes"]["scikit_learn"] = json.dumps({"missing": 0.1, "classes_": [0, 1, 2]})
    (tmp_path / "model.json").write_text(json.dumps(saved))
    check(tmp_path / "model.json", X, model.apply(X))


@pytest.mark.parametrize("kind", ["json", "ubj"])
def test_a_damaged_file_is_refused_or_harmless(kind, mixed, random, tmp_path):
    X, path = mixed[0][["cover", "soil", "plot"]], tmp_path / f"model.{kind}"
    whole = xgb.XGBRegressor(**SMALL, max_depth=2).fit(X, mixed[1]).get_booster().save_raw(kind)
    for place in random.integers(1, len(whole), 150):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="Cannot read the model in"):
            TreeEnsemble.from_model(path)
        path.write_bytes(whole[:place] + random.bytes(1) + whole[place + 1 :])
        with suppress(ValueError, TypeError):
            TreeEnsemble.from_model(path).apply(X)


def test_absent_cells_are_missing_but_stored_zeros_are_not(numbers, check):
    X = sparse.csr_array(numbers[0])
    X.data[::7] = 0
    model, before = xgb.XGBRegressor(**SMALL).fit(X, numbers[1]), X.copy()
    assert sparse.issparse(check(model, X, model.apply(X)).values)
    check(model, X.tocsc(), model.apply(X))
    assert (before != X).nnz == 0


@pytest.mark.parametrize("one_hot", [1, 100])
def test_categories_are_matched_by_name(one_hot, mixed, check):
    X, y = mixed[0].rename(columns={"depth [m]": "depth"}), mixed[1]
    model = xgb.XGBClassifier(**SMALL, max_cat_to_onehot=one_hot).fit(X, y)
    recoded = X.assign(soil=X["soil"].cat.reorder_categories(["a&b", "clay", "sand", "peat"]))
    as_read = X.astype({"soil": object, "grade": object, "plot": int})[X.columns[::-1]]
    for rows in (X, recoded, as_read):
        check(model, rows, model.apply(X))
    codes = X.apply(lambda c: c.cat.codes.where(c.notna()) if c.dtype == "category" else c).to_numpy(float)
    check(model, codes, model.apply(X))
    with pytest.raises(ValueError, match="'soil' holds 'loam'"):
        TreeEnsemble.from_model(model).apply(X.assign(soil="loam"))


def test_levels_beyond_ascii(mixed, check):
    X = pd.DataFrame({"soil": mixed[0]["soil"].cat.rename_categories(["é", "泥炭", "clay", "z"])})
    model = xgb.XGBClassifier(**SMALL).fit(X, mixed[1])
    check(model, X, model.apply(X))


def test_categories_given_as_codes(mixed, check):
    X, y = mixed[0][["cover", "plot"]].to_numpy(float), mixed[1]
    model = xgb.XGBRegressor(**SMALL, feature_types=["q", "c"]).fit(X, y)
    X[:20, 1] = 500
    check(model, X, model.apply(X))


@pytest.mark.parametrize("name", ["model.json", "model.ubj"])
def test_boosters_and_files_stop_where_their_source_does(name, numbers, tmp_path, check):
    X, y = numbers[0], numbers[1] > 0
    model = xgb.XGBClassifier(n_estimators=50, n_jobs=1, learning_rate=1, early_stopping_rounds=2)
    booster = model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False).get_booster()
    every = booster.predict(xgb.DMatrix(X), pred_leaf=True)
    assert model.apply(X).size < every.size
    for source, expected in ((model, model.apply(X)), (booster, every)):
        source.save_model(tmp_path / name)
        check(source, X, expected)
        check(tmp_path / name, X, expected)
    assert TreeEnsemble.from_model(str(tmp_path / name)).classes.tolist() == [0, 1]
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:900])
    with pytest.raises(ValueError, match="Cannot read the model in"):
        TreeEnsemble.from_model(tmp_path / name)


def test_refusals(numbers):
    with pytest.raises(TypeError, match="gblinear"):
        TreeEnsemble.from_model(xgb.XGBRegressor(booster="gblinear", n_estimators=1, n_jobs=1).fit(*numbers))
    with pytest.raises(NotFittedError, match="XGBRegressor is not fitted"):
        TreeEnsemble.from_model(xgb.XGBRegressor())
