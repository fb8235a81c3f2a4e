"""--save, and `hohkit predict`."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import hohkit as hk


def printed(done):
    assert done.exit_code == 0, done.output
    return pd.read_csv(io.StringIO(done.stdout), dtype={"id": str})


def counts(rng, n_samples, first=0):
    names = [f"k__Bacteria|f__F{at // 3}|g__G{at}" for at in range(12)]
    table = pd.DataFrame(rng.poisson(rng.lognormal(4, 1, (n_samples, 12))), columns=names)
    return table.set_axis(pd.Index([f"S{at + first}" for at in range(n_samples)], name="sample"))


def test_a_saved_forest_predicts_a_new_table_as_it_did_in_python(hohkit_command):
    X, y = hk.datasets.make_interactions(200)
    X = X.assign(group=X["group"].map({"a": "01", "b": "1", "c": "x", "d": "y"}).astype(str))
    X.assign(y=y).to_csv("old.csv", index=False)
    assert (
        hohkit_command("explain", "old.csv", "--response", "y", "--trees", 30, "--save", "m.hohkit").exit_code
        == 0
    )
    new = X[X["group"] == "01"].head(4)
    new[new.columns[::-1]].assign(notes="?").set_axis(pd.Index(["007", "7", "=1+1", "b"], name="id")).to_csv(
        "new.csv"
    )
    found = printed(hohkit_command("predict", "m.hohkit", "new.csv"))
    assert found["id"].tolist() == ["007", "7", "'=1+1", "b"]
    np.testing.assert_allclose(found["chance_1"], hk.load("m.hohkit").model.predict_proba(new)[:, 1])

    new.drop(columns="V3").to_csv("short.csv", index=False)
    assert "'V3'" in hohkit_command("predict", "m.hohkit", "short.csv").stderr
    assert "is an input" in hohkit_command("predict", "m.hohkit", "new.csv", "--out", "new.csv").stderr
    assert "not a hohkit archive" in hohkit_command("predict", "old.csv", "new.csv").stderr


def test_new_abundances_are_read_as_the_old_ones_were(hohkit_command):
    rng = np.random.default_rng(0)
    old, new = counts(rng, 120), counts(rng, 40, 500)

    def is_case(table):
        return table.iloc[:, 0] / table.sum(axis=1) > 0.05

    old.T.to_csv("old.tsv", sep="\t")
    pd.DataFrame({"disease": is_case(old).map({True: "case", False: "control"})}).to_csv("samples.csv")
    options = "--metadata", "samples.csv", "--response", "disease", "--trees", 50, "--save", "m.hohkit"
    assert hohkit_command("explain", "old.tsv", *options).exit_code == 0
    new = new.iloc[:, :-1]
    (100 * new.div(new.sum(axis=1), axis=0)).to_csv("percent.csv")
    new.T.to_csv("counts.tsv", sep="\t")
    results = [
        json.loads(hohkit_command("predict", "m.hohkit", name, "--json").stdout)
        for name in ("counts.tsv", "percent.csv")
    ]
    first, second = (pd.DataFrame(result["predictions"]).set_index("sample") for result in results)
    assert ((first["prediction"] == "case") == is_case(new)).mean() > 0.9
    np.testing.assert_allclose(first["chance_case"], second["chance_case"], atol=0.03)
    assert any("lacks 1 of" in note for note in results[0]["notes"])


def test_a_model_from_python_refuses_abundances_in_another_unit(hohkit_command):
    table = counts(np.random.default_rng(0), 100)
    percent = 100 * table.div(table.sum(axis=1), axis=0)
    hk.save(hk.ConditionalForestRegressor(10).fit(percent, percent.iloc[:, 0]), "m.hohkit")
    table.T.to_csv("counts.tsv", sep="\t")
    percent.T.to_csv("percent.tsv", sep="\t")
    assert "same unit" in hohkit_command("predict", "m.hohkit", "counts.tsv").stderr
    assert (
        np.corrcoef(
            printed(hohkit_command("predict", "m.hohkit", "percent.tsv"))["prediction"], percent.iloc[:, 0]
        )[0, 1]
        > 0.9
    )


def test_a_comparison_predicts_by_its_own_best_learner(hohkit_command):
    X, y = hk.datasets.make_interactions(100)
    X.assign(y=y + X["V1"]).to_csv("t.csv", index=False)
    options = "--model", "glm", "--model", "conditional_tree", "--repeats", 1, "--jobs", 1
    done = hohkit_command("compare", "t.csv", "--response", "y", *options, "--save", "m.hohkit")
    assert "left out of the archive" in done.output
    expected = hk.load("m.hohkit").models["conditional_tree"].predict(X)
    np.testing.assert_allclose(
        printed(hohkit_command("predict", "m.hohkit", "t.csv"))["prediction"], expected
    )


@pytest.mark.parametrize("with_data", [[], ["--with-data"]])
def test_a_batch_saves_each_analysis(hohkit_command, tmp_path, with_data):
    X, y = hk.datasets.make_interactions(200)
    X.assign(y=y, half=np.arange(200) % 2).to_csv("t.csv", index=False)
    hohkit_command(
        "explain", "t.csv", "--response", "y", "--by", "half", "--trees", 10, "--save", "m.hohkit", *with_data
    )
    saved = [hk.load(path) for path in tmp_path.glob("m-*.hohkit")]
    assert [hasattr(one.model, "oob_prediction_") for one in saved] == [bool(with_data)] * 2


def test_a_boosters_outputs_are_named_by_their_scale(hohkit_command):
    import xgboost

    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    X.to_csv("new.csv", index=False)
    classes = xgboost.XGBClassifier(n_estimators=3).fit(X, X["a"] > 0)
    tallies = xgboost.XGBRegressor(n_estimators=3, objective="count:poisson").fit(X, np.exp(X["a"]))
    for model, column, expected in [
        (classes, "log_odds", classes.predict(X, output_margin=True)),
        (classes, "chance_1", classes.predict_proba(X)[:, 1]),
        (tallies, "prediction", tallies.predict(X)),
    ]:
        hk.save(hk.TreeEnsemble.from_model(model), "m.hohkit")
        found = printed(hohkit_command("predict", "m.hohkit", "new.csv"))
        np.testing.assert_allclose(found[column], expected, atol=1e-5)
