"""Options, results and bad input."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import hohkit as hk


def assert_identical(first, second):
    assert len(first.decisions)
    for table in ("decisions", "nodes", "edges", "features", "interactions"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table), check_exact=True)


def test_threads_column_order_and_pickling_change_nothing(fitted, ex):
    forest, X, y = fitted
    assert_identical(ex, hk.explain(forest, X[X.columns[::-1]], y, bins=3, n_jobs=1))
    assert_identical(ex, hk.explain(forest, X, y, bins=3, n_jobs=3))
    assert_identical(ex, pickle.loads(pickle.dumps(ex)).select())


def test_a_cluster_gives_the_same_bits(fitted):
    distributed, joblib = pytest.importorskip("distributed"), pytest.importorskip("joblib")
    forest, X, y = fitted
    numbers = X.V1 * X.V2 + y
    cases = [(forest, X, y), (hk.ConditionalForestRegressor(5).fit(X, numbers), X, numbers)]
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        spread = [hk.explain(*case) for case in cases]
    for case, found in zip(cases, spread, strict=True):
        assert_identical(found, hk.explain(*case, n_jobs=1))


def test_thresholds_change_afterwards(fitted, ex):
    thresholds = {"expected_false": 60, "stability": 0.55, "significance": None}
    assert_identical(ex.select(**thresholds), hk.explain(*fitted, bins=3, **thresholds))
    sweep = ex.sweep(expected_false=[0.1, 20])
    assert sweep["decisions"][0] < sweep["decisions"][1] == len(ex.decisions)
    assert sweep["coverage"][0] < sweep["coverage"][1] == ex.coverage


def test_decisions_predict_new_rows():
    X, y = hk.datasets.make_interactions(random_state=1)
    ex = hk.explain(hk.ConditionalForestClassifier(60).fit(X, y), X, y, bins=3)
    X, y = hk.datasets.make_interactions(random_state=2)
    assert np.mean(ex.predict(X) == y) > max(y.mean(), 1 - y.mean()) + 0.15
    assert ex.predict_proba(X.assign(group="new")).shape == (1000, 2)


def test_the_other_class_mirrors_influence(fitted, ex):
    mirrored = hk.explain(*fitted, bins=3, positive=0)
    np.testing.assert_allclose(mirrored.nodes["influence"], -ex.nodes["influence"], atol=1e-12)


def test_units_of_the_response_do_not_matter(fitted):
    forest, X, y = fitted
    y = X.V1 * X.V2 + y
    forest = hk.ConditionalForestRegressor(10).fit(X, y)
    plain, tiny = hk.explain(forest, X, y), hk.explain(forest, X, y * 1e-9)
    assert plain.decisions["rule"].tolist() == tiny.decisions["rule"].tolist()
    np.testing.assert_allclose(tiny.nodes["influence"], plain.nodes["influence"] * 1e-9)


def test_one_hot_columns_fold_however_they_come(fitted):
    _, X, y = fitted
    steps = make_column_transformer((OneHotEncoder(), ["group"]), remainder=StandardScaler())
    coded, dropped = pd.get_dummies(X), pd.get_dummies(X, drop_first=True)
    unmarked = coded.rename(columns=lambda name: name.replace("_", ""))
    for table, before, options, last in [
        (X, [steps], {}, "a"),
        (coded, [], {}, "a"),
        (dropped, [], {}, "other"),
        (unmarked, [], {"one_hot": {"group": unmarked.columns[-4:]}}, "a"),
    ]:
        model = make_pipeline(*before, RandomForestClassifier(30, random_state=0)).fit(table, y)
        found = hk.explain(model, table, y, bins=3, **options)
        assert {"b", "c", "d"} <= set(found.nodes.query("feature == 'group'")["level"]) <= {*"bcd", last}
        assert np.mean(found.predict(table) == y) > 0.7


def test_sparse_and_dense_agree():
    X = sparse.random_array((300, 40), density=0.2, rng=0, format="csr")
    y = X[:, [3]].toarray().ravel() > 0
    forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    assert_identical(hk.explain(forest, X, y), hk.explain(forest, X.toarray(), y))


def test_own_cuts_and_missing_values_read_as_sentences():
    age = np.resize([5, 12, 30, 50, 70, 80, np.nan], 280)
    X = pd.DataFrame({'âge ["y"] & 年': age})
    y = np.nan_to_num(np.digitize(age, [18, 65]) * 2.0 + np.isnan(age))
    forest = RandomForestRegressor(5, random_state=0).fit(X, y)
    found = hk.explain(forest, X, y, cuts={X.columns[0]: [18, 65]}, resamples=None, significance=None)
    levels = ["low (up to 18)", "medium (above 18, up to 65)", "high (above 65)", "missing"]
    assert set(found.decisions["rule"]) == {f"{X.columns[0]} is {level}" for level in levels}
    np.testing.assert_allclose(found.predict(X), y, atol=1e-9)


def test_balanced_and_grouped_resamples():
    X = pd.DataFrame({"a": np.arange(1000) < 100})
    forest = RandomForestClassifier(3, random_state=0).fit(X, X.a)
    assert hk.explain(forest, X, X.a, balanced=True).decisions["support"].tolist() == pytest.approx(
        [0.5, 0.5]
    )
    # All positives are one group of ten, which most resamples lack.
    grouped = hk.explain(forest, X, X.a, groups=np.arange(1000) // 100)
    assert grouped.decisions.empty
    assert grouped.select(significance=None).decisions["rule"].tolist() == ["a is False"]


def test_an_ancestor_with_the_same_signal_is_merged():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.lognormal(size=(400, 3)), columns=["s__A_b", "s__C_d", "g__C"])
    X["g__A"] = X["s__A_b"] + random.random(400) / 100
    y = X["s__A_b"] > 1
    taxonomy = {"s__A_b": "g__A|s__A_b", "g__A": "g__A", "s__C_d": "g__C|s__C_d", "g__C": "g__C"}
    found = hk.explain(RandomForestClassifier(30, random_state=0).fit(X, y), X, y, taxonomy=taxonomy)
    assert found.merged[["feature", "ancestor"]].to_numpy().tolist() == [["s__A_b", "g__A"]]
    assert found.features["feature"].tolist() == ["s__A_b"]


def test_the_graph_exports(ex, tmp_path):
    nx.write_graphml(ex.to_networkx(), tmp_path / "network.graphml")
    graph = nx.read_graphml(tmp_path / "network.graphml")
    assert (len(graph), graph.number_of_edges()) == (len(ex.nodes), len(ex.edges))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": RandomForestClassifier()}, "fitted"),
        ({"model": StandardScaler()}, "StandardScaler"),
        ({"X": pd.DataFrame({"V1": [1.0]})}, "lacks the column 'V2'"),
        ({"y": [0, 1]}, "has 2 values"),
        ({"y": np.zeros(600)}, "only one value"),
        ({"y": np.resize([0, 1, np.nan], 600)}, "missing in 200 rows"),
        ({"positive": 2}, "no class 2"),
        ({"stability": 0.2}, "stability must be at least 0.5"),
        ({"resamples": [[0, 600]]}, "outside 0 to 599"),
        ({"resamples": []}, "number of resamples"),
        ({"resamples": 10**6}, "at most 10,000"),
        ({"cuts": {"group": [1]}}, "cannot be cut"),
        ({"one_hot": {"V": ["V1", "V2"]}}, "not one-hot"),
        ({"taxonomy": {"x": "g__X"}}, "none of the columns"),
    ],
)
def test_bad_input_is_named(fitted, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        hk.explain(**dict(zip(("model", "X", "y"), fitted, strict=True)) | options)


def test_damaged_state_is_refused(ex):
    core = ex._selection.candidates.core
    state = core.state()
    state["ranked"]["rules"]["conditions"][-1] = 10**6
    with pytest.raises(ValueError, match="damaged"):
        type(core)(state)
