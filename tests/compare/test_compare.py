import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import config_context
from sklearn.metrics import roc_auc_score

import hohkit as hk
from hohkit._base.parallel import Runner
from hohkit._compare import smooth, trees
from hohkit._compare.learners import LEARNERS
from mixed_tables import mixed_table

QUICK = {"n_jobs": 1, "folds": 3, "repeats": 1, "refit": False}


@pytest.fixture(scope="module", autouse=True)
def small_ensembles():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_BAGGED_TREES", "_TRIAL_TREES", "_FOREST_TREES", "_MOST_ROUNDS"):
            patch.setattr(trees, name, 15)
        yield


def table(n=150, seed=0):
    """Every kind of column, and a number that depends on two of them."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "depth": random.normal(size=n) * 1e-9,
            "soil": random.choice(["peat", "clay", "<b>"], n),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(999, size=n), "D"),
            "grazed": pd.array(random.choice([True, False, None], n), "boolean"),
            "grade": pd.Categorical(random.choice(["lo", "hi"], n), ["lo", "hi"], ordered=True),
            "empty": np.nan,
        }
    )
    signal = 1e9 * X["depth"] + 2 * (X["soil"] == "peat") + random.normal(size=n) / 3
    X.loc[:5, ["depth", "soil"]] = np.nan
    return X, signal.rename("yield $x^2$")


def means(result, metric):
    return result.scores[result.scores["metric"] == metric].set_index("model")["mean"]


@pytest.fixture(scope="module")
def classes():
    X, signal = table()
    y = pd.cut(signal, [-9, 0, 1.5, 9], labels=["poor", "fair", "<script>"]).astype(str)
    return X, y, hk.compare_models(X, y, n_jobs=1, folds=3, repeats=1)


def test_every_learner_finds_classes_and_predicts_new_rows(classes):
    X, y, result = classes
    auc = means(result, "auc")
    assert result.scores.columns.tolist() == ["model", "metric", "mean", "standard_error"]
    assert set(auc.index) == set(result.models) == set(result.times["model"]) == set(LEARNERS)
    assert (auc["baseline"], auc.idxmax()) == (0.5, result.best)
    assert auc.drop("baseline").min() > 0.75
    new = X.iloc[::-1, ::-1].assign(soil=X["soil"].replace("clay", "unseen"))
    for name, model in pickle.loads(pickle.dumps(result)).models.items():
        assert name == "baseline" or (model.predict(new) == y[::-1]).mean() > 0.55


def test_refitted_trees_can_be_read_on_the_users_columns(classes):
    X, _, result = classes
    for name in (
        "cart",
        "bagging",
        "random_forest",
        "gradient_boosting",
        "conditional_tree",
        "conditional_forest",
    ):
        ensemble = hk.TreeEnsemble.from_model(result.models[name])
        bound, columns = ensemble.bind(X)
        assert columns.names == tuple(X.columns)
        np.testing.assert_array_equal(bound.apply(columns, Runner()), ensemble.apply(X))


def test_every_learner_finds_numbers_in_any_unit():
    X, y = table()
    result = hk.compare_models(X, 1e-12 * y + 1e-9, **QUICK)
    assert result.task == "regression"
    assert means(result, "r2")["baseline"] == pytest.approx(0, abs=1e-9)
    assert means(result, "r2").drop("baseline").min() > 0.35


def test_a_shuffled_response_scores_near_chance():
    # With more features than rows, any leak into tuning or scaling would show.
    random = np.random.default_rng(0)
    result = hk.compare_models(random.normal(size=(120, 150)), random.permutation(120) % 2, **QUICK)
    assert (abs(means(result, "auc") - 0.5) < 0.16).all()
    assert result.report().findings[0].startswith("No learner clearly beats the baseline")


def test_groups_stop_a_learner_from_recognising_people():
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 4)
    X = pd.DataFrame(random.normal(size=(60, 6))[person] + random.normal(size=(240, 6)) / 20).add_prefix("x")
    options = {"models": "random_forest", **QUICK}
    assert means(hk.compare_models(X, person % 2, **options), "auc")["random_forest"] > 0.95
    grouped = hk.compare_models(X.assign(person=person), person % 2, "person", **options)
    assert means(grouped, "auc")["random_forest"] < 0.7
    assert sum(len(set(person[rows])) for rows in grouped.test_rows) == 60


def test_scores_and_errors_match_a_plain_calculation():
    X, y = table()[0], table()[1] > 1
    result = hk.compare_models(X, y, models="conditional_tree", n_jobs=1, folds=4, repeats=2, refit=False)
    aucs = []
    for rows in result.test_rows:
        tree = hk.ConditionalTreeClassifier().fit(X.drop(index=rows), y.drop(index=rows))
        aucs.append(roc_auc_score(y[rows], tree.predict_proba(X.iloc[rows])[:, 1]))
    found = result.fold_scores.query("model == 'conditional_tree' and metric == 'auc'")["score"].to_numpy()
    assert found == pytest.approx(aucs, abs=0.03)
    error = np.sqrt((1 / 4 + 1 / 3) * found.var(ddof=1))
    top = result.ranking().iloc[0]
    assert (top["mean"], top["standard_error"]) == pytest.approx((found.mean(), error))
    assert top["low"] == pytest.approx(found.mean() - 2.364624 * error)
    assert top["p_baseline"] == pytest.approx(stats.t.sf((found.mean() - 0.5) / error, 7))


def test_rare_classes_and_classes_confined_to_a_group():
    X, signal = table(60)
    y = np.where(signal > 0.5, "a", "b").astype(object)
    y[0], y[1:3] = "single", "pair"
    result = hk.compare_models(X, y, np.arange(60) // 3, **QUICK)
    assert np.isfinite(result.scores[["mean", "standard_error"]]).all(axis=None)
    assert "'pair', 'single'" in result.cautions[0]
    confined = hk.compare_models(X, np.arange(60) // 30, np.arange(60) // 30, models="glm", **QUICK)
    assert confined.metric == "brier"


def test_shortcuts_are_announced_and_sparse_stays_sparse(monkeypatch):
    monkeypatch.setattr(smooth, "MOST_SVM_ROWS", 60)
    monkeypatch.setattr(smooth, "MOST_NETWORK_INPUTS", 100)
    X = sparse.random_array((90, 120), density=0.1, random_state=0).tolil()
    y = np.arange(90) % 2
    X[:, [0]] = y[:, None]
    with pytest.warns(UserWarning, match="sample of 60 rows|leading components"):
        result = hk.compare_models(X, y, n_jobs=1, folds=2, repeats=1)
    assert len(result.notes) == 2
    assert means(result, "auc")["glm"] > 0.95
    assert result.models["svm"][-1].calibrated_classifiers_[0].estimator.shape_fit_[0] == 60
    assert sparse.issparse(result.models["glm"][:-1].transform(X))


def test_processes_and_a_cluster_give_the_same_bits():
    from distributed import Client, LocalCluster
    from joblib import parallel_config

    X, y = table(80)
    options = {"models": ["svm", "neural_network", "conditional_tree"], "folds": 2, "repeats": 1}
    serial = hk.compare_models(X, y, n_jobs=1, **options)
    local = hk.compare_models(X, y, n_jobs=2, **options)
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster),
        parallel_config(backend="dask"),
    ):
        remote = hk.compare_models(X, y, **options)
    for result in (local, remote):
        pd.testing.assert_frame_equal(result.fold_scores, serial.fold_scores, check_exact=True)
        np.testing.assert_array_equal(result.models["svm"].predict(X), serial.models["svm"].predict(X))


def test_the_report_keeps_text_as_text(classes, tmp_path):
    result = classes[2]
    result.plot(tmp_path / "plot.svg", metric="brier")
    assert "Predicting yield $x^2$" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert "Support vector machine" in result.to_html()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.ones(40)}, "only one class"),
        ({"y": np.full(40, 0.5)}, "is constant"),
        ({"y": [np.nan, *range(39)]}, "missing"),
        ({"y": np.arange(39)}, "lengths must match"),
        ({"y": np.arange(40) < 2}, "fewer rows than the 5 folds in class True"),
        ({"X": np.ones((9, 2)), "y": np.arange(9)}, "needs 20 rows"),
        ({"X": np.full((40, 1), 1e200)}, "'x0' holds numbers beyond"),
        ({"groups": np.ones(40)}, "no group can be held out"),
        ({"groups": [None, *range(39)]}, "missing in 1 rows"),
        ({"models": ["random forest"]}, "Did you mean 'random_forest'"),
        ({"metric": "rmse"}, "metric must be one of 'auc'"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        hk.compare_models(**{"X": np.arange(80).reshape(40, 2), "y": np.arange(40) % 2} | change)


def test_a_response_too_large_to_square_is_refused():
    X = np.random.default_rng(0).normal(size=(40, 2))
    with pytest.raises(ValueError, match="Rescale"):
        hk.compare_models(X, 1e160 * X[:, 0])


def test_pandas_output_of_transformers_changes_nothing():
    X, y = mixed_table(0, 60)
    options = {"models": ["glm", "svm", "neural_network"], "repeats": 1, "folds": 2, "n_jobs": 1}
    plain = hk.compare_models(X, y, **options)
    with config_context(transform_output="pandas"):
        framed = hk.compare_models(X, y, **options)
        for name, model in framed.models.items():
            np.testing.assert_array_equal(model.predict(X), plain.models[name].predict(X))
    pd.testing.assert_frame_equal(framed.scores, plain.scores)
