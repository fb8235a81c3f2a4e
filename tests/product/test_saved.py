"""Saved estimators and results. The files in saved/ are never rewritten: a new format version adds its own.

`python tests/product/test_saved.py`, with tests/ on the path, writes the file of the current version.
"""

import gzip
import pickle
from pathlib import Path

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
    }


@pytest.mark.parametrize("version", [1])
def test_every_released_format_opens_whole(version):
    X, stored = pickle.loads(gzip.decompress((FOLDER / f"format-{version}.pickle.gz").read_bytes()))
    assert stored.keys() <= QUESTIONS.keys()
    for name, (saved, answers) in stored.items():
        for found, expected in zip(QUESTIONS[name](saved, X), answers, strict=True):
            pd.testing.assert_frame_equal(
                pd.DataFrame(found), pd.DataFrame(expected), check_dtype=False, obj=name
            )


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
    X, y = mixed_table(0, 150)
    stored = {name: (saved, QUESTIONS[name](saved, X)) for name, saved in fitted_objects(X, y).items()}
    with open(FOLDER / f"format-{FORMAT_VERSION}.pickle.gz", "xb") as file:
        file.write(gzip.compress(pickle.dumps((X, stored), 5), mtime=0))
