import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hohkit import TreeEnsemble

SMALL = {"n_estimators": 4, "n_jobs": 1, "verbose": -1, "min_child_samples": 3, "min_data_per_group": 3}


@pytest.mark.parametrize("gaps_in_training", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"zero_as_missing": True}, {"use_missing": False}, {"linear_tree": True}, {"min_split_gain": 1e9}],
    ids=str,
)
def test_rows_reach_the_librarys_leaves(options, gaps_in_training, numbers, with_gaps, on_thresholds, check):
    X, y = numbers
    model = lgb.LGBMClassifier(**SMALL | options)
    model.fit(with_gaps(X) if gaps_in_training else X, np.digitize(y, [-1, 1]))
    band = float(np.float32(1e-35))
    probes = with_gaps(on_thresholds(TreeEnsemble.from_model(model).bind(X)[0], X, extra=(0, band, -band)))
    for rows in (probes, sparse.csr_matrix(X)):
        check(model, rows, model.booster_.predict(rows, pred_leaf=True))


def test_categories_from_wrapper_booster_and_file(mixed, tmp_path, check):
    X, y = mixed[0].rename(columns={"depth [m]": "water depth"}), mixed[1]
    X["soil"] = X["soil"].cat.rename_categories({"clay": "粘土"})
    model = lgb.LGBMClassifier(**SMALL, cat_smooth=1).fit(X, np.where(y, "yes", "no"))
    model.booster_.save_model(tmp_path / "model.txt")
    (tmp_path / "windows.txt").write_bytes((tmp_path / "model.txt").read_bytes().replace(b"\n", b"\r\n"))
    new = X.assign(soil=X["soil"].cat.rename_categories({"peat": "unseen"}))
    as_read = new.astype({"soil": object, "grade": object, "plot": int})[X.columns[::-1]]
    for source in (model, model.booster_, tmp_path / "model.txt", tmp_path / "windows.txt"):
        assert check(source, X, model.predict(X, pred_leaf=True)).names == tuple(X.columns)
        check(source, as_read, model.predict(new, pred_leaf=True))
    assert TreeEnsemble.from_model(model).classes.tolist() == ["no", "yes"]
    with pytest.raises(ValueError, match="'soil' holds 'SAND'"):
        TreeEnsemble.from_model(model).bind(X.assign(soil="SAND"))


def test_features_that_were_named_apart_from_the_frame(mixed, check):
    X, y = mixed
    tidied = ["depth_m", *X.columns[1:]]
    nested = X.set_axis(pd.MultiIndex.from_product([["site"], X.columns]), axis=1)
    for names, frames in ((tidied, [X, X.iloc[:, ::-1]]), (list("abcdef"), [X, nested])):
        model = lgb.LGBMClassifier(**SMALL).fit(X, y, feature_name=names, categorical_feature=[1, 2])
        for rows in frames:
            assert set(check(model, rows, model.booster_.predict(X, pred_leaf=True)).names) == set(rows)
    with pytest.raises(ValueError, match="lacks the column 'f'"):
        TreeEnsemble.from_model(model).apply(X.set_axis(list("abcdez"), axis=1))


def test_categories_given_as_codes(mixed, with_gaps, check):
    X, y = with_gaps(mixed[0][["cover", "plot"]].to_numpy(float)), mixed[1]
    model = lgb.LGBMRegressor(**SMALL, cat_smooth=1).fit(X, y, categorical_feature=[1])
    X[:30, 1] = np.resize([500, -3, 0], 30)
    check(model, X, model.booster_.predict(X, pred_leaf=True))
    assert TreeEnsemble.from_model(model.booster_).task == "regression"


def test_early_stopping_and_damage(numbers, tmp_path, check):
    X, y = numbers
    booster = lgb.train(
        {"verbose": -1, "learning_rate": 1, "num_threads": 1, "early_stopping_round": 2},
        lgb.Dataset(X[:200], y[:200]),
        valid_sets=[lgb.Dataset(X[200:], y[200:])],
        keep_training_booster=True,
    )
    check(booster, X, booster.predict(X, pred_leaf=True))
    (tmp_path / "model.txt").write_text(booster.model_to_string()[:700])
    with pytest.raises(ValueError, match="cut short"):
        TreeEnsemble.from_model(tmp_path / "model.txt")
