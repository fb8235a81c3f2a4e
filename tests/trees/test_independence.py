from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from statsmodels.stats.contingency_tables import StratifiedTable

import hohkit as hk


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_ranks_against_classes_give_the_kruskal_wallis_test(rng):
    x, y = rng.integers(-5, 9, 90).astype(float), rng.choice(list("abc"), 90)
    found = hk.independence_test(x[:, None], y, test="asymptotic").iloc[0]
    expected = stats.kruskal(*(x[y == level] for level in "abc"))
    assert (found.statistic, found.p_value) == pytest.approx(tuple(expected))


def test_categories_in_blocks_give_the_mantel_haenszel_test(rng):
    x, y, blocks = rng.choice(["a", "b"], 200), rng.random(200) < 0.4, rng.integers(5, size=200)
    found = hk.independence_test(pd.DataFrame({"x": x}), y, test="asymptotic", blocks=blocks).iloc[0]
    tables = [pd.crosstab(x[blocks == block], y[blocks == block]).to_numpy() for block in range(5)]
    assert found.statistic == pytest.approx(StratifiedTable(tables).test_null_odds().statistic)


def test_shuffles_approach_the_exact_p_values_with_ties():
    X = np.array([[0, 1, 0.1], [0, 2, 0.7], [0, 2, 0.2], [1, 3, 0.9], [1, 1, 0.4], [1, 4, 0.3], [0, 0, 0.5]])
    y = np.array([0.0, 1, 1, 3, 1, 3, 0])
    sizes = np.abs(stats.zscore(np.array(list(permutations(y))), axis=1) @ stats.zscore(X))
    found = hk.independence_test(X, y, scores="raw", n_permutations=99_999)
    np.testing.assert_allclose(found["p_value"], (sizes >= sizes[0] - 1e-9).mean(axis=0), atol=0.008)
    np.testing.assert_allclose(
        found["p_adjusted"], (sizes.max(axis=1)[:, None] >= sizes[0] - 1e-9).mean(axis=0), atol=0.008
    )


def test_p_values_are_as_precise_as_from_separate_shuffles(rng):
    X, y = rng.normal(size=(60, 1)), rng.normal(size=60)
    found = np.array(
        [hk.independence_test(X, y, n_permutations=1999, random_state=s)["p_value"][0] for s in range(200)]
    )
    assert found.std() == pytest.approx(np.sqrt(found.mean() * (1 - found.mean()) / 1999), rel=0.2)


def test_a_constant_feature_is_neither_tested_nor_counted(rng):
    X = pd.DataFrame({"same": 0.1, "x": rng.normal(size=50), "empty": np.nan, "level": "a"})
    found = hk.independence_test(X, rng.normal(size=50), test="asymptotic")
    assert found["feature"].tolist() == list(X)
    assert found["p_value"].isna().tolist() == [True, False, True, True]
    assert found["p_adjusted"][1] == pytest.approx(found["p_value"][1])


def test_sparse_and_dense_input_agree(rng):
    X = sparse.random_array((300, 40), density=0.04, rng=rng, data_sampler=rng.standard_normal)
    y, weights = rng.integers(3, size=300).astype(str), rng.integers(1, 3, 300)
    dense, compressed = (hk.independence_test(table, y, sample_weight=weights) for table in (X.toarray(), X))
    pd.testing.assert_frame_equal(dense, compressed, atol=3e-4)


def test_survival_gives_nearly_the_log_rank_test(rng):
    x = rng.random(400) < 0.5
    time, event = rng.exponential(np.where(x, 1.3, 1)), rng.random(400) < 0.7
    found = hk.independence_test(x[:, None], np.c_[time, event], test="asymptotic", survival=True)
    expected = stats.logrank(
        *(stats.CensoredData.right_censored(time[rows], ~event[rows]) for rows in (x, ~x))
    )
    assert found["statistic"][0] == pytest.approx(expected.statistic**2, rel=0.1)


@pytest.mark.parametrize("seed", range(20))
def test_blocks_match_the_definition_where_the_covariance_is_singular(seed):
    rng = np.random.default_rng(seed)
    x, y, blocks, weights = (rng.integers(count, size=25) for count in (9, 3, 5, 3))
    weights += 1
    t, C = 0, 0
    for rows in (blocks == block for block in set(blocks)):
        w, one_hots = weights[rows], (np.eye(9)[x[rows]], np.eye(3)[y[rows]])
        g, h = (values - np.average(values, 0, w) for values in one_hots)
        if w.sum() > 1:
            t += ((g.T * w) @ h).ravel()
            C += np.kron((g.T * w) @ g, (h.T * w) @ h) / (w.sum() - 1)
    X = pd.DataFrame({"x": x.astype(str)})
    found = hk.independence_test(
        X, y.astype(str), "asymptotic", blocks=blocks, sample_weight=weights, weighting="counts"
    ).iloc[0]
    assert found.statistic == pytest.approx(t @ np.linalg.pinv(C, 1e-9) @ t)
    assert found.df == np.linalg.matrix_rank(C, rtol=1e-9)


@pytest.mark.parametrize("roles", ["blocks", "sample_weight", "groups", "blocks sample_weight groups"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_within_strata_two_levels_are_a_number(rng, roles, missing):
    groups = rng.integers(60, size=300)
    given = {"blocks": groups % 3, "sample_weight": rng.lognormal(size=300), "groups": groups}
    codes = pd.Series(rng.integers(30, size=300)).mask(rng.random(300) < missing)
    X = pd.DataFrame({"number": codes % 2, "two": codes % 2})
    X = X.astype({"two": "category"})
    found = hk.independence_test(
        X, rng.choice(list("abc"), 300), n_permutations=999, **{role: given[role] for role in roles.split()}
    )
    numbers = found[["statistic", "p_value", "df"]].to_numpy()
    np.testing.assert_allclose(numbers[0], numbers[1], rtol=1e-9)
    assert found["df"].tolist() == [2, 2]
