"""Saved estimators and results. The files in saved/ are never rewritten: a new format version adds its own.

`python tests/product/test_saved.py`, with tests/ on the path, writes the files of the current version.
"""

import gzip
import pickle
import warnings
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

import hohkit as hk
from hohkit import _core
from hohkit._base.archive.saved import FORMAT_VERSION
from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns
from mixed_tables import mixed_table

FOLDER = Path(__file__).parent / "saved"

#: What each kind of saved object must still answer, given its training features.
QUESTIONS = {
    "tree classifier": lambda tree, X: [tree.predict_proba(X), tree.rules(), tree.splits_["p_value"]],
    "tree regressor": lambda tree, X: [tree.predict(X), tree.rules()],
    "survival tree": lambda tree, X: [tree.predict_survival(X, [1, 3]), tree.rules()],
    "forest classifier": lambda forest, X: [forest.predict_proba(X), forest.permutation_importance()],
    "forest regressor": lambda forest, X: [forest.predict_quantiles(X), forest.oob_prediction_],
    "ensemble": lambda ensemble, X: [ensemble.apply(X)],
    "explanation": lambda found, X: [
        found.decisions.drop(columns="conditions"),
        found.edges,
        found.predict(X),
    ],
    "bagged glm": lambda glm, X: [glm.predict_proba(X), glm.summary(), glm.draw(3)],
    "machine hierarchy": lambda hierarchy, X: [hierarchy.nodes, hierarchy.apply(X)],
    "expert hierarchy": lambda hierarchy, X: [hierarchy.nodes, hierarchy.gaps()],
    "stability": lambda stability, X: [stability.attributes],
    "hierarchy comparison": lambda comparison, X: [comparison.attributes],
    "model comparison": lambda comparison, X: [comparison.scores],
    "species evaluation": lambda evaluation, X: [evaluation.scores],
    "hierarchy of effects": lambda hierarchy, X: [hierarchy.nodes, hierarchy.contrasts, hierarchy.predict(X)],
    "hierarchy of lists": lambda hierarchy, X: [hierarchy.nodes, hierarchy.gaps()],
    "site table": lambda sites, X: [sites.X, sites.left_out],
    "evidence map": lambda found, X: [found.tests, found.table],
    "analysis": lambda found, X: [
        found.associations.table,
        found.validation.scores,
        found.decisions_by_cohort,
        found.shapley.values,
        found.model.predict_proba(X),
    ],
    "xgboost": lambda ensemble, X: [ensemble.predict(X)],
    "lightgbm": lambda ensemble, X: [ensemble.predict(X)],
    "pipeline": lambda ensemble, X: [ensemble.predict(X)],
    "species ensemble": lambda ensemble, X: [ensemble.predict_members(X), ensemble.response_curves()],
    "species analysis": lambda found, X: [
        found.evaluation.importance,
        [found.evaluation.p_spatial],
        found.projection.areas,
    ],
    "species models": lambda models, X: [models.predict(X)],
}


def fitted_objects(X, y):
    forest = hk.ConditionalForestRegressor(8).fit(X, y)
    evidence = X.assign(verdict=np.where(y > 1, "S", "Q"))
    machine, expert = (
        hk.machine_hoh(evidence, "verdict"),
        hk.expert_hoh(evidence, "verdict", levels=["site", "flag"]),
    )
    return {
        "tree classifier": hk.ConditionalTreeClassifier().fit(X, pd.qcut(y, 3, list("abc"))),
        "tree regressor": hk.ConditionalTreeRegressor().fit(X, y),
        "survival tree": hk.ConditionalSurvivalTree().fit(X, np.c_[np.exp(y), X["count"] > 0]),
        "forest classifier": hk.ConditionalForestClassifier(8).fit(X, pd.qcut(y, 3, labels=False)),
        "forest regressor": forest,
        "ensemble": hk.TreeEnsemble.from_model(forest),
        "explanation": hk.explain(forest, X, y, resamples=10),
        "bagged glm": hk.BaggedGLM(n_models=8).fit(X, y > 2),
        "machine hierarchy": machine,
        "expert hierarchy": expert,
        "stability": machine.stability(10),
        "hierarchy comparison": hk.compare_hierarchies(expert, machine),
        "model comparison": hk.compare_models(X, y, models=["conditional_tree"], refit=False, n_jobs=1),
        "species evaluation": hk.sdm.evaluate(X, y > 2, n_models=8),
        "hierarchy of effects": hk.machine_hoh(
            X.assign(m1i=np.exp(y / 4), sd1i=0.3, n1i=9, m2i=1.0, sd2i=0.3, n2i=9), study=X.index // 3
        ),
        "hierarchy of lists": hk.expert_hoh(
            evidence.assign(
                tick=np.where(y > 2, "x", None), place=np.resize(["Asia", "Asia; Europe", "Europe"], len(y))
            ),
            "verdict",
            levels=["tick", {"attribute": "place", "includes": "Asia"}, {"attribute": "count", "bins": 2}],
        ),
        "evidence map": hk.evidence_map(X, "site", {"attribute": "count", "bins": 2}),
        "analysis": hk.analyse(X, y > 1, blocks=np.arange(len(y)) % 2, trees=20, resamples=10),
        **foreign_models(X, y),
        "species ensemble": hk.sdm.SpeciesEnsemble().fit(X, y > 2, target_group=X[::2]),
        **from_records(),
        "species models": hk.sdm.fit_species(X.assign(oak=y > 2, ash=y < 0), ["oak", "ash"], n_models=8),
    }


def foreign_models(X, y):
    import lightgbm
    import xgboost
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    columns = make_column_transformer((OneHotEncoder(), ["site"]), ("passthrough", ["count"]))
    models = {
        "xgboost": xgboost.XGBRegressor(n_estimators=3).fit(X[["count"]], y),
        "lightgbm": lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(X[["count"]], y),
        "pipeline": make_pipeline(columns, RandomForestRegressor(3, random_state=0)).fit(X, y),
    }
    return {name: hk.TreeEnsemble.from_model(model) for name, model in models.items()}


def from_records():
    import rasterio

    rows, columns = np.mgrid[:20, :20]
    warmth = np.sin(columns) + rows / 10
    grid = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.1, 0, 7, 0, -0.1, 48), "dtype": "float32"}
    with rasterio.open("warmth.tif", "w", "GTiff", 20, 20, 1, **grid) as file:
        file.write(warmth, 1)
    seen = np.random.default_rng(0).random(rows.shape) < warmth / 10
    records = pd.DataFrame({"longitude": 7.05 + columns[seen] / 10, "latitude": 47.95 - rows[seen] / 10})
    analysis = hk.sdm.analyse(records, "warmth.tif", scenarios={"same": "warmth.tif"}, map="maps", n_models=8)
    return {"species analysis": analysis, "site table": hk.sdm.site_table(records, "warmth.tif")}


def stored_in(version):
    return pickle.loads(gzip.decompress((FOLDER / f"format-{version}.pickle.gz").read_bytes()))


def assert_answers(name, saved, X, answers):
    for found, expected in zip(QUESTIONS[name](saved, X), answers, strict=True):
        pd.testing.assert_frame_equal(
            pd.DataFrame(found), pd.DataFrame(expected), check_dtype=False, obj=name
        )


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_released_pickle_opens_whole(version):
    X, stored = stored_in(version)
    for name, (saved, answers) in stored.items():
        assert_answers(name, saved, X, answers)


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_every_released_archive_opens_whole(version, tmp_path):
    X, stored = stored_in(version)
    with zipfile.ZipFile(FOLDER / f"format-{version}-archives.zip") as archives:
        archives.extractall(tmp_path)
    for name, (saved, answers) in stored.items():
        assert_answers(name, hk.load(tmp_path / f"{name} with data"), X, answers)
        assert str(hk.load(tmp_path / name)).splitlines()[0] == str(saved).splitlines()[0]


@pytest.fixture(scope="module")
def forest():
    X, y = mixed_table(0, 60)
    return hk.ConditionalForestClassifier(3).fit(X, pd.qcut(y, 3, labels=False))


def test_a_newer_format_is_refused(forest):
    with pytest.raises(ValueError, match="newer hohkit"):
        hk.ConditionalForestClassifier().__setstate__(
            forest.__getstate__() | {"format_version": FORMAT_VERSION + 1}
        )


def test_a_flipped_bit_is_noticed(forest):
    saved = pickle.dumps(forest)
    for place in np.random.default_rng(0).integers(200, len(saved) - 20, 200):
        with pytest.raises(ValueError, match="damaged"):
            pickle.loads(saved[:place] + bytes([saved[place] ^ 4]) + saved[place + 1 :])


def test_the_core_checks_its_own_state(forest):
    """Behind the checksum, any arrays are either refused or safe to use."""
    rng, columns, refused = np.random.default_rng(0), Columns.of(mixed_table(0, 60)[0]), 0
    for _ in range(1500):
        _, (trees, leaves, width) = forest._forest.__reduce__()
        nodes = trees.arrays()
        arrays = nodes if rng.random() < 0.7 else leaves
        name = rng.choice(list(arrays))
        arrays[name][rng.integers(len(arrays[name]))] = np.array(rng.choice([-2, -1, 0, 1, 5, 99, 2**31 - 1]))
        arrays[name] = arrays[name][: None if rng.random() < 0.9 else -1]
        try:
            rebuilt = _core.Forest(_core.Trees(nodes, trees.n_features), leaves, width)
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(rebuilt.predict(columns, Runner())).all()
    assert 300 < refused < 1400


if __name__ == "__main__":
    from contextlib import chdir

    X, y = mixed_table(0, 150)
    stem = FOLDER.resolve() / f"format-{FORMAT_VERSION}"
    with TemporaryDirectory() as scratch, chdir(scratch), warnings.catch_warnings(action="ignore"):
        stored = {name: (saved, QUESTIONS[name](saved, X)) for name, saved in fitted_objects(X, y).items()}
        with open(f"{stem}.pickle.gz", "xb") as file:
            file.write(gzip.compress(pickle.dumps((X, stored), 5), mtime=0))
        with zipfile.ZipFile(f"{stem}-archives.zip", "x", zipfile.ZIP_DEFLATED) as archives:
            for name, (saved, _) in stored.items():
                for file_name, with_data in (name, False), (f"{name} with data", True):
                    hk.save(saved, file_name, with_data=with_data)
                    archives.write(file_name)
