"""What must hold for any table."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier

import hohkit as hk
from mixed_tables import mixed_table

TREES = [hk.ConditionalTreeClassifier(n_permutations=999), hk.ConditionalTreeRegressor(n_permutations=999)]
FORESTS = [hk.ConditionalForestClassifier(20), hk.ConditionalForestRegressor(20)]
GLM = hk.BaggedGLM(n_models=20)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda estimator: type(estimator).__name__)


def predictions(estimator, X, y, new=None, **weights):
    fitted = clone(estimator).fit(X, y > 1 if is_classifier(estimator) else y, **weights)
    return getattr(fitted, "predict_proba", fitted.predict)(X if new is None else new)


@each([*TREES, *FORESTS, GLM])
@pytest.mark.parametrize("seed", range(3))
def test_threads_change_no_bit(estimator, seed):
    X, y = mixed_table(seed)
    one, *others = (predictions(clone(estimator).set_params(n_jobs=n_jobs), X, y) for n_jobs in (1, 2, 5))
    assert all((one == other).all() for other in others)


def test_threads_change_no_p_value_or_importance():
    X, y = mixed_table(0)
    for call in (
        lambda n_jobs: hk.independence_test(X, y, n_jobs=n_jobs),
        lambda n_jobs: hk.ConditionalTreeRegressor(n_jobs=n_jobs).fit(X, y).splits_,
        lambda n_jobs: (
            hk.ConditionalForestRegressor(300, n_jobs=n_jobs).fit(X, y).permutation_importance(True)
        ),
    ):
        pd.testing.assert_frame_equal(call(1), call(3), check_exact=True)


@each([*TREES, GLM])
@pytest.mark.parametrize("seed", range(3))
def test_column_order_does_not_matter(estimator, seed):
    X, y = mixed_table(seed)
    shuffled = X.sample(frac=1, axis=1, random_state=seed)
    np.testing.assert_allclose(predictions(estimator, shuffled, y), predictions(estimator, X, y), atol=1e-6)


@each([*TREES, *FORESTS, GLM])
@pytest.mark.parametrize("unit", [1e-150, 0.3048, 1e150])
def test_the_units_of_features_do_not_matter(estimator, unit):
    X, y = mixed_table(0)
    rescaled = X.assign(number=X["number"] * unit, count=(X["count"] + 32) * unit)
    np.testing.assert_allclose(predictions(estimator, rescaled, y), predictions(estimator, X, y), atol=1e-6)


@each([TREES[1], FORESTS[1], hk.ConditionalTreeRegressor(test="asymptotic", scores="raw")])
@pytest.mark.parametrize("unit", [1e-300, 2.54, 1e300])
def test_the_units_of_the_response_do_not_matter(estimator, unit):
    X, y = mixed_table(1)
    np.testing.assert_allclose(
        predictions(estimator, X, y * unit) / unit, predictions(estimator, X, y), atol=1e-9
    )


@each([*TREES, *FORESTS])
def test_logarithms_of_features_do_not_matter(estimator):
    X, y = mixed_table(2)
    assert (predictions(estimator, X.assign(gaps=np.log(X["gaps"])), y) == predictions(estimator, X, y)).all()


@each([*TREES, *FORESTS])
@pytest.mark.parametrize("seed", range(3))
def test_weights_act_as_repeated_rows(estimator, seed):
    X, y = mixed_table(seed)
    weights = np.random.default_rng(seed).integers(0, 4, len(y))
    rows = X.index.repeat(weights)
    weighted = predictions(clone(estimator).set_params(weighting="counts"), X, y, sample_weight=weights)
    np.testing.assert_allclose(weighted, predictions(estimator, X.loc[rows], y[rows], X), atol=1e-9)


@each([*TREES, *FORESTS])
def test_the_scale_of_importance_weights_does_not_matter(estimator):
    X, y = mixed_table(0)
    weights = np.random.default_rng(0).uniform(0.1, 5, len(y))
    small, large = (predictions(estimator, X, y, sample_weight=weights * scale) for scale in (1e-9, 1e6))
    np.testing.assert_allclose(small, large, atol=1e-9)


@each([*TREES, *FORESTS, GLM])
def test_memory_layout_does_not_matter(estimator):
    X, y = mixed_table(0)
    X = X[["number", "count", "gaps"]].to_numpy()
    read_only = X.copy()
    read_only.flags.writeable = False
    packed = np.zeros(len(X), [("pad", "u1"), ("cells", "f8", 3)])
    packed["cells"] = X
    views = [np.ascontiguousarray(X), X[::-1].copy()[::-1], X.repeat(2, axis=1)[:, ::2], X.astype(">f8")]
    for view in [*views, read_only, packed["cells"], sparse.csr_array(X)]:
        np.testing.assert_allclose(
            predictions(estimator, view, y.to_numpy()), predictions(estimator, X, y), atol=1e-9
        )


def awkward_column(rng, n):
    makers = [
        lambda: rng.normal(size=n),
        lambda: np.full(n, rng.choice([0, 0.1, np.nan])),
        lambda: rng.choice([-1.7e308, 1.7e308, 5e-324, 0, 1e-200], n),
        lambda: rng.choice([np.nan, 0, 1], n, p=[0.9, 0.05, 0.05]),
        lambda: 1 + rng.integers(3, size=n) * 2.0**-52,
        lambda: rng.integers(-(2**63), 2**63 - 1, n),
        lambda: rng.choice(np.array(["a", "", "é", None], dtype=object), n),
        lambda: np.arange(n).astype(str),
        lambda: pd.Categorical.from_codes(rng.integers(-1, 2, n), [3, 1, 2], ordered=rng.random() < 0.5),
        lambda: pd.Categorical([None] * n),
        lambda: pd.array(rng.choice(np.array([True, False, None]), n), dtype="boolean"),
        lambda: rng.integers(-(10**10), 10**10, n).astype("M8[s]"),
        lambda: rng.integers(10**6, size=n).astype("m8[s]"),
        lambda: rng.choice(np.array([1, "a", 2.5], dtype=object), n) if rng.random() < 0.2 else np.zeros(n),
    ]
    return pd.Series(makers[rng.integers(len(makers))]())


@pytest.mark.parametrize("seed", range(120))
def test_no_frame_causes_a_panic_or_a_nan(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([0, 1, 2, 5, 40, 40, 90, 90, 90])
    X = pd.DataFrame({f"x{j}": awkward_column(rng, n) for j in range(rng.integers(1, 5))})
    y = awkward_column(rng, n) if rng.random() < 0.3 else pd.Series(rng.integers(rng.integers(2, 4), size=n))
    weights = [None, None, rng.integers(3, size=n), rng.lognormal(0, 9, n)][rng.integers(4)]
    labels = {name: rng.integers(n // 3 + 1, size=n) for name in ("blocks", "groups") if rng.random() < 0.3}
    scores, eager = rng.choice(["rank", "raw"]), {"min_samples_split": 2, "min_samples_leaf": 1}

    def tree(estimator):
        fitted = clone(estimator).set_params(alpha=0.9, scores=scores, **eager).fit(X, y, weights, **labels)
        assert len(fitted.rules()) == fitted.n_leaves_
        return getattr(fitted, "predict_proba", fitted.predict)(X)

    def forest(estimator):
        fitted = clone(estimator).set_params(scores=scores).fit(X, y, weights, labels.get("groups"))
        assert np.isfinite(fitted.permutation_importance(True)["importance"]).all()
        assert np.isfinite(hk.explain(fitted, X, y, resamples=3, significance=None).nodes["influence"]).all()
        return getattr(fitted, "predict_proba", fitted.predict)(X)

    def test(_):
        table = hk.independence_test(X, y, scores=scores, n_permutations=99, sample_weight=weights, **labels)
        return table[["p_value", "p_adjusted"]][table["df"] > 0]

    def glm(estimator):
        return clone(estimator).fit(X, y).predict_proba(X)

    def hierarchy(_):
        return hk.machine_hoh(X.assign(verdict=rng.choice(list("SIQ"), n)), "verdict", alpha=0.9).nodes["n"]

    calls = [(tree, TREES), (forest, FORESTS), (test, [None]), (glm, [GLM]), (hierarchy, [None])]
    for call, estimator in ((call, estimator) for call, estimators in calls for estimator in estimators):
        with contextlib.suppress(ValueError, TypeError):
            assert np.isfinite(np.asarray(call(estimator), float)).all(), call.__name__
