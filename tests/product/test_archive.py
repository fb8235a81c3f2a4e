"""`save` and `load`."""

import datetime
import io
import json
import pickle
import subprocess
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import hohkit as hk
from hohkit._base.archive.kinds import KINDS, class_of, kind_of
from hohkit._base.archive.manifest import Reader, Writer
from mixed_tables import mixed_table

X, y = mixed_table(0, 157)


def again(saved, tmp_path, **options):
    hk.save(saved, tmp_path / "saved.hohkit", **options)
    return hk.load(tmp_path / "saved.hohkit")


def arrays_in(path):
    with zipfile.ZipFile(path) as archive:
        return [
            np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".npy")
        ]


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries["manifest.json"])
    change(manifest, entries)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (entries | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return path


@pytest.fixture(scope="module")
def forest():
    return hk.ConditionalForestRegressor(10).fit(X, y, groups=np.arange(len(y)) // 2)


def test_every_kind_names_its_class():
    assert [kind for kind in KINDS if kind_of(class_of(kind)) != kind] == []


@pytest.mark.parametrize(
    ("estimator", "response"),
    [
        (hk.ConditionalTreeClassifier(), pd.qcut(y, 3, list("abc"))),
        (hk.ConditionalTreeRegressor(), np.c_[y, y**2]),
        (hk.ConditionalSurvivalTree(), np.c_[np.exp(y), X["count"] > 0]),
        (hk.ConditionalForestClassifier(10, random_state=np.random.default_rng(0)), y > 1),
        (hk.ConditionalForestRegressor(10), y + 1e9),
    ],
)
def test_an_estimator_predicts_the_same_and_holds_no_rows(estimator, response, tmp_path):
    assert not hasattr(again(estimator, tmp_path), "n_features_in_")
    loaded = again(estimator.fit(X, response), tmp_path)
    np.testing.assert_array_equal(loaded.predict(X), estimator.predict(X))
    np.testing.assert_array_equal(
        *(hk.TreeEnsemble.from_model(one).predict(X) for one in (loaded, estimator))
    )
    assert not any(len(X) in array.shape for array in arrays_in(tmp_path / "saved.hohkit"))
    if hasattr(loaded, "rules"):
        pd.testing.assert_frame_equal(loaded.rules(), estimator.rules())
        pd.testing.assert_frame_equal(loaded.splits_, estimator.splits_)
        assert loaded.plot().axes


def test_what_needs_the_rows_says_so_or_has_them(forest, tmp_path):
    bare, whole = again(forest, tmp_path), again(forest, tmp_path, with_data=True)
    for call in (bare.permutation_importance, lambda: bare.predict_quantiles(X)):
        with pytest.raises(ValueError, match="with_data=True"):
            call()
    assert bare.oob_score_ == forest.oob_score_
    np.testing.assert_array_equal(whole.predict_quantiles(X), forest.predict_quantiles(X))
    np.testing.assert_array_equal(whole.feature_importances_, forest.feature_importances_)


def test_an_explanation_keeps_its_tables_and_report(forest, tmp_path):
    found = hk.explain(forest, X, y, resamples=10, covariates="count")
    whole, bare = again(found, tmp_path, with_data=True), again(found, tmp_path)
    assert len(found.decisions)
    assert not any(len(X) in array.shape for array in arrays_in(tmp_path / "saved.hohkit"))
    assert bare.to_html() == found.to_html()
    np.testing.assert_array_equal(bare.predict(X), found.predict(X))
    pd.testing.assert_frame_equal(*(one.select(significance=None).decisions for one in (whole, found)))
    with pytest.raises(ValueError, match="with_data=True"):
        bare.select(stability=0.9)


def test_a_comparison_leaves_out_scikit_learns_models(tmp_path):
    found = hk.compare_models(X, y, models=["cart", "conditional_tree"], repeats=1, n_jobs=1)
    with pytest.warns(UserWarning, match="'cart'"):
        loaded = again(found, tmp_path)
    assert list(loaded.models) == ["conditional_tree"]
    assert repr(loaded) == repr(found)
    assert "cart" in pickle.loads(pickle.dumps(found)).models


def test_a_pipelines_own_steps_are_kept_but_no_code(tmp_path):
    def fitted(function):
        numbers = make_pipeline(SimpleImputer(), FunctionTransformer(function), StandardScaler())
        columns = make_column_transformer((OneHotEncoder(), ["site"]), (numbers, ["count"]))
        return make_pipeline(columns, RandomForestClassifier(3)).fit(X, y > 1)

    pipeline = fitted(np.log1p)
    np.testing.assert_allclose(
        again(hk.TreeEnsemble.from_model(pipeline), tmp_path).predict(X), pipeline.predict_proba(X)
    )
    with pytest.raises(TypeError, match="holds no code"):
        again(hk.TreeEnsemble.from_model(fitted(lambda x: x + 1)), tmp_path)
    with pytest.raises(TypeError, match="from_model"):
        again(pipeline, tmp_path)


@pytest.mark.parametrize(
    "value",
    [
        (1, [2.5, float("inf")], {3: "a", (4,): None}, frozenset("ab"), b"\0", range(3), Decimal("1.10")),
        [np.float32(0.1), np.int8(3), np.bool_(True), np.str_("a"), np.datetime64("2020-01-02"), 2**70],
        [pd.Timestamp("2020-06-01", tz="Europe/Oslo"), pd.Timedelta("3h"), datetime.date(2020, 1, 2)],
        [pd.Interval(0, 1), pd.Period("2020Q1"), datetime.time(3, 4), pd.NA, pd.NaT, "\ud800"],
        X,
        X.convert_dtypes().set_index(["site", "count"]),
        pd.DataFrame({"a": pd.date_range("2020", periods=2, tz="UTC"), 0: [(1, 2), None], "b": ["x", None]}),
        pd.DataFrame({"empty": pd.Series([], dtype="str"), "bins": pd.cut([], [0, 1])}),
    ],
)
def test_values_come_back_as_they_were(value):
    writer = Writer(True)
    text = json.dumps(writer.written(value), allow_nan=False)
    back = Reader(writer.objects, writer.arrays).read(json.loads(text))
    if isinstance(value, pd.DataFrame):
        pd.testing.assert_frame_equal(back, value)
    else:
        assert list(map(type, back)) == list(map(type, value))
        assert all(new is old or new == old for new, old in zip(back, value, strict=True))


def test_sparse_training_rows_are_kept_on_request(tmp_path):
    table = sparse.random_array((60, 9), density=0.4, rng=0)
    forest = hk.ConditionalForestRegressor(5).fit(table, table.sum(axis=1))
    np.testing.assert_array_equal(
        again(forest, tmp_path, with_data=True).feature_importances_, forest.feature_importances_
    )


def test_a_damaged_file_is_called_damaged(forest, tmp_path):
    hk.save(forest, path := tmp_path / "forest.hohkit")
    whole, rng, expected, refused = path.read_bytes(), np.random.default_rng(0), forest.predict(X), 0
    for place in rng.integers(len(whole), size=150):
        flipped = whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :]
        path.write_bytes(whole[:place] if place % 5 == 0 else flipped)
        try:
            loaded = hk.load(path)
        except ValueError as error:
            refused += "damaged" in str(error)
        else:  # A bit of the zip that means nothing, such as a date.
            np.testing.assert_array_equal(loaded.predict(X), expected)
    assert refused > 120


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest, _: manifest.update(format_version=99), "newer hohkit"),
        (lambda manifest, _: manifest["objects"][-1]["fields"].pop("_schema"), "damaged"),
        (lambda manifest, _: manifest["objects"][0].update(kind="os.system"), "damaged"),
        (lambda _, entries: entries.pop("arrays/0.npy"), "damaged"),
        (lambda _, entries: entries.update({"arrays/0.npy": entries["arrays/1.npy"]}), "damaged"),
    ],
)
def test_an_altered_file_is_refused(forest, tmp_path, change, cause):
    hk.save(forest, path := tmp_path / "forest.hohkit")
    with pytest.raises(ValueError, match=cause):
        hk.load(rewritten(path, change))


def test_a_pickle_is_never_opened(forest, tmp_path):
    (tmp_path / "forest.pickle").write_bytes(pickle.dumps(forest))
    with pytest.raises(ValueError, match="may be a pickle"):
        hk.load(tmp_path / "forest.pickle")


def test_a_pickle_names_no_class_of_a_private_module(forest):
    assert b"hohkit._trees" not in pickle.dumps(forest)
    assert b"hohkit._data" not in pickle.dumps(forest)


def test_other_libraries_models_open_without_those_libraries(tmp_path):
    import lightgbm
    import xgboost

    table = X[["count"]].assign(site=X["site"].astype("category"))
    models = (
        lightgbm.LGBMRegressor(n_estimators=3, verbose=-1),
        xgboost.XGBRegressor(n_estimators=3, enable_categorical=True),
    )
    for number, model in enumerate(models):
        loaded = again(hk.TreeEnsemble.from_model(model.fit(table, y)), tmp_path)
        np.testing.assert_allclose(loaded.predict(table), model.predict(table), rtol=1e-5)
        (tmp_path / "saved.hohkit").rename(tmp_path / str(number))
    script = "import sys; sys.modules.update(xgboost=None, lightgbm=None, pyarrow=None)\n"
    script += "import hohkit; hohkit.load('0'); hohkit.load('1')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
