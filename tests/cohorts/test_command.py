"""The whole analysis, mostly through `hohkit explain`."""

import json
import re
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score

import hohkit as hk
from cohort_data import cohorts

QUICK = {"trees": 60, "resamples": 20}


@pytest.fixture
def explain(hohkit_command):
    """Three studies in taxa.tsv and samples.tsv, and a fourth that lacks five taxa in new.tsv and new.csv."""
    X, y, known = cohorts(0, people=480, effect=1.6)
    X = (X.assign(s__Genus_rest=5.0).pipe(lambda X: X.div(X.sum(axis=1), axis=0))).set_axis(
        [f"S{at}" for at in X.index]
    )
    drug = np.where((y == "case") & (np.arange(480) % 7 < 4), "yes", "no")
    samples = known[["study", "age"]].assign(disease=y, drug=drug).set_axis(X.index).rename_axis("sample")
    new = samples["study"] == "Accra"
    X[~new].T.rename_axis("taxon").to_csv("taxa.tsv", sep="\t")
    samples[~new].to_csv("samples.tsv", sep="\t")
    (100 * X[new].drop(columns=X.columns[20:25]).assign(s__Genus_novel=1e-4)).T.rename_axis("taxon").to_csv(
        "new.tsv", sep="\t"
    )
    samples[new].assign(disease=samples["disease"].str.upper()).to_csv("new.csv")

    def run(*more):
        common = ["taxa.tsv", "--metadata=samples.tsv", "--response=disease", "--trees=60", "--resamples=20"]
        return hohkit_command("explain", *common, *more)

    run.new = X[new].assign(**dict.fromkeys(X.columns[20:25], 0.0)), samples["disease"][new] == "case"
    return run


def test_one_command_gives_the_whole_analysis(explain, hohkit_command, open_report):
    outputs = [
        "--out=report.html",
        "--out=table.csv",
        "--associations=all.csv",
        "--save=model.hohkit",
        "--json",
    ]
    data = json.loads(explain("--test=new.tsv", "--test-metadata=new.csv", *outputs).stdout)
    assert [row["cohort"] for row in data["validation"]] == ["Oslo", "Lima", "Kobe"]
    assert len(data["transfer"]) == 9
    assert data["better_than_chance"]
    assert data["p_value"] < 1e-6
    assert {row["feature"][-1] for row in data["associations"][:3]} == set("012")
    assert pd.read_csv("all.csv")["feature"].tolist()[:3] == [
        row["feature"] for row in data["associations"][:3]
    ]
    assert pd.read_csv("table.csv")["rule"].tolist() == [row["rule"] for row in data["decisions"]]
    assert data["confounding"][0]["column"] == "drug"
    assert "drug (AUC" in data["cautions"][0]
    assert "--covariate" in data["cautions"][0]
    assert "left out in turn" in data["methods"]

    saved, (X, positive) = hk.load("model.hohkit"), explain.new
    assert isinstance(saved.model, hk.ConditionalForestClassifier)
    by_hand = [saved.model.predict_proba(X)[:, 0], saved.predict_proba(X)[:, 1]]
    assert [row["auc"] for row in data["test"]] == pytest.approx(
        [roc_auc_score(positive, own) for own in by_hand], abs=2e-3
    )
    assert data["test_lacks"] == 5
    assert "lacks 5 of the taxa" in data["findings"][0]
    first = data["decisions_in_test"][0]
    assert first["holds"]
    assert first["prediction"] == pytest.approx(positive[saved.covers(X)[:, first["decision"]]].mean())
    assert saved.to_html().count("<svg") == Path("report.html").read_text().count("<svg") - 1
    applied = json.loads(hohkit_command("predict", "model.hohkit", "new.tsv", "--json").stdout)["predictions"]
    assert roc_auc_score(positive, [row["chance_case"] for row in applied]) == pytest.approx(
        data["test"][0]["auc"]
    )
    with ZipFile("model.hohkit") as archive:
        assert not any(re.search(rb'"S\d+"', archive.read(name)) for name in archive.namelist())

    page = open_report(Path("report.html"))
    titles = [
        "Held-out performance",
        "Features",
        "Confounding",
        "Decisions",
        "Network",
        "Single samples",
        "Methods",
    ]
    assert page.locator("h2").all_text_contents()[:-1] == titles
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_test_cohort_that_cannot_serve_is_refused_with_the_reason(explain):
    pd.read_csv("new.csv").drop(columns="disease").to_csv("bare.csv", index=False)
    assert "no column 'disease'" in explain("--test=new.tsv", "--test-metadata=bare.csv").stderr
    pd.read_csv("new.csv").assign(disease=np.resize(["ill", "well"], 120)).to_csv("other.csv", index=False)
    assert "holds 'ill', 'well'" in explain("--test=new.tsv", "--test-metadata=other.csv").stderr
    assert "needs --test" in explain("--test-metadata=new.csv").stderr
    assert (
        "Caution: The test has 360 rows that training had too"
        in explain("--test=taxa.tsv", "--no-validate").stdout
    )


def test_a_plain_table_is_tested_too_but_lacks_no_measurement(hohkit_command):
    for name, seed in ("old.csv", 0), ("new.csv", 1):
        X, y, known = cohorts(seed, numeric=True, effect=2)
        X.set_axis([f"t{at}" for at in range(30)], axis=1).iloc[:, : 30 - 2 * seed].assign(
            age=known["age"], y=y
        ).to_csv(name, index=False)
    command = [
        "explain",
        "old.csv",
        "--response=y",
        "--trees=60",
        "--resamples=20",
        "--test=new.csv",
        "--json",
    ]
    data = json.loads(hohkit_command(*command).stdout)
    assert data["test_lacks"] == 2
    assert data["test"][0]["low"] > 0
    assert "validation" not in data
    pd.read_csv("new.csv").drop(columns="age").to_csv("new.csv", index=False)
    assert "lacks the column 'age'" in hohkit_command(*command).stderr


def test_the_report_says_in_which_cohorts_a_decision_holds():
    X, y, known = cohorts(0, people=600, true=1, effect=2.5)
    X.iloc[:, 0] = (
        X.iloc[:, 0]
        .mask(known["study"] == "Kobe", 3.0 * ((y == "control") & (X.index % 3 == 0)))
        .mask(known["study"] == "Lima", 0)
    )
    found = hk.analyse(X, y, blocks=known["study"], bins=2, validate=False, **QUICK)
    table = found.decisions_by_cohort.query(f"decision == {found.distinct[0]}").set_index("cohort")
    verdicts = {"Oslo": "holds", "Lima": "cannot tell", "Kobe": "does not hold", "Accra": "holds"}
    assert table["verdict"].to_dict() == verdicts
    covered, oslo = found.covers(X, found.distinct)[:, 0], known["study"] == "Oslo"
    rates = [(y[oslo & side] == "case").mean() for side in (covered, ~covered)]
    assert table.loc["Oslo", ["prediction", "otherwise"]].tolist() == pytest.approx(rates)
    assert "2 of 3" in repr(found)


def test_a_model_that_does_not_carry_over_gets_a_caution():
    rng, study = np.random.default_rng(0), np.arange(450) % 3
    X = rng.normal(size=(450, 3))
    y = X[np.arange(450), study] > 0
    report = hk.analyse(np.c_[X, study], y, blocks=study, **QUICK).report()
    assert report.p_value < 0.001
    assert "not clearly better than chance" in report.cautions[0]


def test_with_no_true_effect_the_headline_seldom_claims_one():
    claims = 0
    for seed in range(30):
        X, y, known = cohorts(seed, people=100, visits=2, taxa=15, true=0, age_effect=1)
        report = hk.analyse(
            X, y, known["person"], known["study"], known["age"], trees=40, resamples=10, validate=False
        ).report()
        claimed = not report.findings[0].startswith(("There is nothing", "There is no finding"))
        assert claimed == (report.p_value <= 0.05)
        assert claimed or not any(
            " associated with" in text and "None" not in text for text in report.findings
        )
        claims += claimed
    assert claims <= 3


def test_results_repeat_what_reading_did_and_find_the_metadata(tmp_path):
    X, y, known = cohorts(0)
    (100 * X + 1).round().set_axis([f"S{at}" for at in X.index]).rename_axis("sample").to_csv(
        tmp_path / "counts.csv"
    )
    X = hk.read_abundance(
        tmp_path / "counts.csv", known[["study"]].assign(sample=[f"S{at}" for at in X.index])
    )
    y, forest = y.to_numpy(), hk.ConditionalForestClassifier(20)
    results = [
        hk.associations(X, y),
        hk.validate(X, y, model=forest),
        hk.explain(forest.fit(X, y), X, y, resamples=10),
        hk.compare_models(X, y, models="conditional_tree", repeats=1, n_jobs=1),
    ]
    for result in results:
        assert X.notes[0] in result.report().notes
        assert result.report().settings["blocks"] == "study"


@pytest.mark.parametrize("numeric", [False, True])
def test_a_model_that_learnt_nothing_is_called_so_though_the_data_hold_a_signal(numeric):
    X, y, _ = cohorts(0, effect=2.5, numeric=numeric)
    forest = (RandomForestRegressor if numeric else RandomForestClassifier)(10, random_state=0)
    assert hk.explain(forest.fit(X, y), X, y, resamples=None).better_than_chance
    found = hk.explain(forest.fit(X, np.random.default_rng(0).permutation(y)), X, y, resamples=None)
    assert found.better_than_chance is False
    assert repr(found).startswith("There is nothing to explain: this model predicts disease no better")


@pytest.mark.parametrize("one", ["case", "control"])
def test_numbered_classes_are_matched_to_their_names_by_the_rows(one):
    (X, y, _), new = cohorts(0, effect=2.5), cohorts(1, effect=2.5)[:2]
    model = GradientBoostingClassifier(n_estimators=10, random_state=0).fit(X, (y == one).astype(int))
    found = hk.analyse(X, y, model=model, test=new, resamples=None)
    assert found.better_than_chance
    assert found.test_scores["auc"][0] > 0.8
    assert np.corrcoef(np.asarray(found.shapley.values).sum(axis=1), y == "case")[0, 1] > 0.5
