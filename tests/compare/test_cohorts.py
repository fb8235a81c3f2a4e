"""Abundances on a log scale, and the score of each study."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

import hohkit as hk
from hohkit._data.abundances import abundance_columns
from hohkit._data.columns import Columns

QUICK = {"n_jobs": 1, "folds": 3, "repeats": 1}


def skewed(seed=0, rows=240):
    """The log of the first taxon decides the class."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(0, 4, (rows, 15))
    X = pd.DataFrame(np.exp(logs) * (logs > -3)).add_prefix("otu")
    return X, logs[:, 0] - logs[:, 1] + rng.normal(size=rows) > 0


@pytest.mark.parametrize("form", [pd.DataFrame, sparse.csr_array])
def test_smooth_learners_get_abundances_as_logs(form):
    X, y = skewed()
    result = hk.compare_models(form(X), y, models=["glm", "svm"], **QUICK)
    assert result.ranking().set_index("model")["mean"][["glm", "svm"]].min() > 0.93
    assert "15 columns of abundances" in result.notes[-1]
    new_X, new_y = skewed(1)
    assert roc_auc_score(new_y, result.models["glm"].predict_proba(form(new_X))[:, 1]) > 0.95


def test_only_abundances_are_taken_for_them():
    rng, X = np.random.default_rng(0), skewed()[0]
    host = X.assign(age=rng.uniform(1, 90, 240), change=rng.normal(size=240), diet="meat")
    assert abundance_columns(Columns.of(host)).tolist() == list(range(15))
    for other in rng.integers(3, size=(240, 30)), rng.random((240, 30)), rng.random((240, 30)) < 0.1:
        assert not len(abundance_columns(Columns.of(other)))


def test_each_study_is_named_with_its_own_score(hohkit_command):
    X, y = skewed()
    study = np.repeat(["Oslo", "Lima", "Kobe"], 80)
    y[study == "Kobe"] = np.random.default_rng(1).permutation(y[study == "Kobe"])
    result = hk.compare_models(X, y, study, models="glm", **QUICK)
    scores = result.group_scores.query("model == 'glm'").set_index("group")["score"]
    folds = result.fold_scores.query("model == 'glm' and metric == 'auc'")["score"]
    assert [scores[study[rows[0]]] for rows in result.test_rows] == pytest.approx(folds.tolist())

    X.assign(y=y, study=study).to_csv("t.csv", index=False)
    done = json.loads(
        hohkit_command("compare", "t.csv", "--response=y", "--model=glm", "--jobs=1", "--json").stdout
    )
    by_block = {row["group"]: row["score"] for row in done["group_scores"] if row["model"] == "glm"}
    assert by_block["Kobe"] < 0.65 < 0.85 < min(by_block["Oslo"], by_block["Lima"])
    assert f"Kobe {by_block['Kobe']:.3f}" in " ".join(done["findings"])
