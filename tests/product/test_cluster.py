"""Runs on a real Dask cluster of separate local processes."""

import importlib
import os
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream

import hohkit as hk
from hohkit._base.parallel import spread
from mixed_tables import mixed_table


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def forest(n_jobs):
    X, y = mixed_table(0)
    fitted = hk.ConditionalForestClassifier(60, n_jobs=n_jobs).fit(X, pd.qcut(y, 3, labels=False))
    return np.c_[fitted.predict_proba(X), fitted.oob_decision_function_]


def decisions(n_jobs):
    X, y = mixed_table(0, 800)
    return hk.explain(
        hk.ConditionalForestRegressor(30, n_jobs=n_jobs).fit(X, y), X, y, n_jobs=n_jobs
    ).decisions


def bagging(n_jobs):
    X, y = mixed_table(0)
    return hk.BaggedGLM(n_models=200, n_jobs=n_jobs).fit(X, y > 2.5).coefs_


def species(n_jobs):
    X, y = mixed_table(0)
    places = np.random.default_rng(0).random((len(X), 2))
    found = hk.sdm.evaluate(X, y > 2, coordinates=places, folds=2, n_models=20, n_null=19, n_jobs=n_jobs)
    return np.r_[found.predictions.to_numpy(float).ravel(), found.null.areas.ravel()]


def stability(n_jobs):
    X, y = mixed_table(0)
    hierarchy = hk.machine_hoh(X.assign(verdict=np.where(y > 1, "S", "Q")), "verdict")
    return hierarchy.stability(40, n_jobs=n_jobs).attributes


def effects(n_jobs):
    hierarchy = hk.machine_hoh(hk.datasets.make_effects(80), n_jobs=n_jobs)
    left_out, returns = hierarchy.leave_one_out(n_jobs=n_jobs), hierarchy.stability(20, n_jobs=n_jobs)
    return pd.concat([hierarchy.contrasts, left_out, returns.attributes], axis=1)


def shapley(n_jobs):
    X, y = mixed_table(0)
    found = hk.shapley(hk.ConditionalForestRegressor(20, n_jobs=1).fit(X, y), X, [(0, 1)], n_jobs=n_jobs)
    return np.c_[found.values, found.interaction_values]


def comparison(n_jobs):
    X, y = mixed_table(0, 150)
    return hk.compare_models(X, y > 1, models=["glm", "cart", "conditional_forest"], n_jobs=n_jobs).scores


def associations(n_jobs):
    X, y = mixed_table(0)
    return hk.associations(X, y, blocks=np.arange(len(y)) % 3, n_jobs=n_jobs).table


def validation(n_jobs):
    X, y = mixed_table(0)
    found = hk.validate(X, y, np.arange(len(y)) % 3, hk.ConditionalForestRegressor(20), n_jobs=n_jobs)
    return np.r_[found.predictions, found.transfer.to_numpy().ravel()]


def analysis(n_jobs):
    X, y = mixed_table(0)
    found = hk.analyse(X, y, blocks=np.arange(len(y)) % 3, trees=20, resamples=10, n_jobs=n_jobs)
    return np.r_[found.validation.predictions, found.decisions["p_value"], found.associations.table["effect"]]


@pytest.mark.parametrize(
    "work",
    [
        analysis,
        associations,
        validation,
        forest,
        decisions,
        bagging,
        species,
        stability,
        effects,
        shapley,
        comparison,
    ],
)
def test_workers_change_no_bit(client, work):
    expected = work(1)
    with joblib.parallel_config(backend="dask", client=client), get_task_stream(client) as stream:
        found = work(-1)
    assert len(stream.data) > 2
    pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected), check_exact=True)


def test_data_goes_to_each_worker_once(client):
    def count_uses(data, start, stop, runner):
        data["uses"] += 1
        time.sleep(0.05)
        return os.getpid(), data["uses"]

    with joblib.parallel_config(backend="dask", client=client):
        parts = spread(count_uses, {"uses": 0}, 100, n_jobs=-1, progress=False, label="")
    first_uses = [process for process, uses in parts if uses == 1]
    assert len(parts) > 2
    assert sorted(first_uses) == sorted({process for process, _ in parts})


def test_a_worker_may_die_part_way(client, tmp_path, monkeypatch):
    from hohkit._trees.forest import builder

    marker = tmp_path / "killed"

    def die_once(data, start, stop, runner):
        if start <= 30 < stop and not marker.exists():
            marker.touch()
            os._exit(1)
        return importlib.import_module("hohkit._trees.forest.builder")._grow_part(data, start, stop, runner)

    expected = forest(1)
    monkeypatch.setattr(builder, "_grow_part", die_once)
    with joblib.parallel_config(backend="dask", client=client):
        found = forest(-1)
    assert marker.exists()
    assert (found == expected).all()
