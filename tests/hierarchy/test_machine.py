import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hohkit as hk
from shared_data import shared_path, shared_table

PAPER = {"test": "asymptotic", "scores": "raw", "adjust": False}


def test_the_papers_settings_give_partykits_tree(enemy_release):
    expected = json.loads(shared_path("expected/trees/enemy_release_paper.json").read_text())
    hoh = hk.machine_hoh(enemy_release, **PAPER)
    assert sorted(hoh.nodes.query("leaf")["n"]) == [17, 24, 27, 54, 126]
    splits = hoh.nodes.query("not leaf")
    assert splits["feature"].tolist() == [split["feature"] for split in expected["splits"]]
    for name in "n", "statistic", "p_value":
        assert splits[name].tolist() == pytest.approx([split[name] for split in expected["splits"]])
    assert len(set(zip(hoh.apply(enemy_release), expected["leaf"], strict=True))) == 5
    assert "not adjusted" in hoh.methods()


def test_by_default_only_comparison_and_asia_remain(enemy_release):
    hoh = hk.machine_hoh(enemy_release)
    assert hoh.nodes["feature"].dropna().tolist() == ["Comparison", "Asia"]
    assert hoh.runner_ups.query("node == 1")["attribute"].iloc[0] == "Method"
    assert "runner-up Method" in str(hoh)


def test_nodes_studies_and_apply_agree(evidence):
    hoh = hk.machine_hoh(evidence, study="Article")
    nodes, leaves = hoh.nodes, hoh.apply(evidence)
    assert set(nodes["feature"].dropna()) == {"Habitat", "Method"}
    for row in nodes.itertuples():
        studies = hoh.studies(row.id)
        assert [
            (studies["Response"] == name).sum() for name in ("supported", "inconsistent", "questioned")
        ] == [
            row.supported,
            row.inconsistent,
            row.questioned,
        ]
        assert studies["Article"].nunique() == row.articles
        if row.leaf:
            pd.testing.assert_frame_equal(studies, evidence[leaves == row.id])
        else:
            assert nodes.loc[nodes["parent"] == row.id, "n"].sum() == row.n


def test_runner_ups_have_the_statistics_of_the_independence_test(evidence):
    hoh = hk.machine_hoh(evidence, study=False, test="asymptotic")
    tests = hk.independence_test(
        evidence.drop(columns=["Article", "Response"]), evidence["Response"], test="asymptotic"
    )
    expected = tests.sort_values("p_value").iloc[1:4]
    found = hoh.runner_ups.query("node == 0")
    assert found["attribute"].tolist() == expected["feature"].tolist()
    assert found["p_value"].tolist() == pytest.approx(expected["p_adjusted"].tolist())


def test_apply_needs_only_the_columns_that_split_and_takes_new_levels(evidence):
    hoh = hk.machine_hoh(evidence)
    new = pd.DataFrame({"Habitat": [" FRESHWATER", "caves", None], "Method": "observational"})
    fresh, unseen, missing = hoh.nodes["label"][hoh.apply(new)]
    assert (fresh, unseen, missing) == ("Habitat: freshwater", *["Method: observational"] * 2)
    with pytest.raises(ValueError, match="no column 'Method'"):
        hoh.apply(new[["Habitat"]])


def test_a_branch_says_how_many_of_its_tests_do_not_report_the_attribute(evidence):
    evidence.loc[:11, "Habitat"] = None
    labels = hk.machine_hoh(evidence, max_depth=1).nodes["label"].tolist()
    assert labels == [
        "All tests",
        "Habitat: freshwater",
        "Habitat: marine; terrestrial, or not reported (12)",
    ]


def test_no_split_is_a_result(evidence):
    hoh = hk.machine_hoh(evidence, attributes=["Taxon", "Indicator"])
    assert len(hoh.nodes) == 1
    assert "No split at alpha = 0.05. The closest is" in str(hoh)
    assert not hoh.apply(evidence).any()
    assert hoh.gaps().empty
    assert "at least 20 tests" in str(hk.machine_hoh(evidence[:15]))
    assert "no column can serve" in str(hk.machine_hoh(evidence[["Response"]]))


@pytest.mark.parametrize("scale", [10, 1e-200, 1e200])
def test_the_scale_of_the_weights_does_not_matter(evidence, scale):
    weights = np.random.default_rng(0).integers(1, 81, len(evidence))
    plain, scaled = (hk.machine_hoh(evidence, weights=weights * factor).nodes for factor in (1, scale))
    pd.testing.assert_frame_equal(plain, scaled)
    assert len(plain) > 1


def test_weights_change_shares_but_not_counts(evidence):
    evidence["Quality"] = np.where(evidence["Response"] == "supported", 3, 1)
    evidence.loc[:1, "Quality"] = 0
    hoh, kept = hk.machine_hoh(evidence, weights="Quality"), evidence[2:]
    root = hoh.nodes.iloc[0]
    assert root["supported"] == (kept["Response"] == "supported").sum()
    assert root["supported_share"] == pytest.approx(3 * root["supported"] / kept["Quality"].sum())
    assert "Quality" not in set(hoh.nodes["feature"])
    assert "Left out: 2 rows with a weight of 0." in hoh.notes


def test_copying_each_article_adds_no_evidence(evidence):
    once = evidence.drop_duplicates("Article")
    copied = pd.concat([once] * 5)
    one, five = (
        hk.machine_hoh(table, study="Article", test="asymptotic").nodes.iloc[0] for table in (once, copied)
    )
    for name in "statistic", "supported_low", "supported_high":
        assert five[name] == pytest.approx(one[name], rel=1e-3)


def test_the_machine_grows_on_from_an_experts_leaves(evidence):
    expert = hk.expert_hoh(evidence, levels=["Habitat"], study="Article")
    hoh = hk.machine_hoh(evidence, start=expert, test="asymptotic")
    nodes = hoh.nodes
    assert nodes.query("depth == 1")["label"].tolist() == expert.nodes["label"][1:].tolist()
    assert nodes.query("depth == 1")["feature"].fillna("").tolist() == ["", "Method", "Method"]
    marine = hk.machine_hoh(evidence.query("Habitat == 'marine'"), study="Article", test="asymptotic")
    assert nodes.query("label == 'Habitat: marine'")["p_value"].item() == pytest.approx(
        3 * marine.nodes["p_value"][0]
    )
    assert np.bincount(hoh.apply(evidence))[nodes["leaf"]].tolist() == nodes.query("leaf")["n"].tolist()
    assert "3 leaves" in hoh.methods()
    with pytest.raises(ValueError, match="same tests"):
        hk.machine_hoh(evidence[1:], start=expert)


def test_threads_polars_and_pickling_change_nothing(evidence):
    hoh = hk.machine_hoh(evidence, n_jobs=1)
    in_polars = pl.DataFrame(evidence.astype(object).where(evidence.notna(), None).to_dict("list"))
    for other in (
        hk.machine_hoh(evidence, n_jobs=2),
        hk.machine_hoh(in_polars),
        pickle.loads(pickle.dumps(hoh)),
    ):
        assert other.to_json() == hoh.to_json()
        assert (other.apply(evidence) == hoh.apply(evidence)).all()


def test_later_edits_to_the_table_do_not_reach_the_result(evidence):
    hoh = hk.machine_hoh(evidence)
    evidence.loc[:, "Response"] = "changed"
    assert "changed" not in set(hoh.studies()["Response"])


def test_methods_state_the_settings_that_were_used(evidence):
    hoh = hk.machine_hoh(
        evidence, weights="Replicates", study="Article", alpha=0.01, n_permutations=1999, random_state=7
    )
    for words in (
        "200 articles",
        "1,999 shuffles, seed 7",
        "p < 0.01",
        "weighted by Replicates",
        "one article (Article)",
    ):
        assert words in hoh.methods()
    assert "weight" not in hk.machine_hoh(evidence).methods()


@pytest.mark.parametrize(
    ("change", "options", "error", "message"),
    [
        (None, {"response": "Respons"}, ValueError, "Did you mean 'Response'"),
        (None, {"attributes": ["Habitt"]}, ValueError, "Did you mean 'Habitat'"),
        (None, {"attributes": ["Response"]}, ValueError, "'Response' holds the verdicts"),
        (None, {"exclude": "Habitt"}, ValueError, "Did you mean 'Habitat'"),
        (None, {"study": "Paper"}, ValueError, "no column 'Paper'"),
        (None, {"weights": "Habitat"}, TypeError, "'Habitat' must hold numbers"),
        (None, {"study": True}, TypeError, "study must be a column's name"),
        (None, {"blocks": "Response"}, ValueError, "'Response' holds the verdicts"),
        (None, {"covariates": ["Yaer"]}, ValueError, "Did you mean 'Year'"),
        (None, {"weights": [1, 2]}, ValueError, "lengths must match"),
        (None, {"alpah": 0.1}, ValueError, "Did you mean 'alpha'"),
        (None, {"start": "Habitat"}, TypeError, "expert_hoh"),
        (lambda table: table[:0], {}, ValueError, "no rows"),
        (lambda table: table.to_numpy(), {}, TypeError, "data frame"),
        (lambda table: table.assign(Response="S"), {}, ValueError, "'Response' has only one class"),
        (lambda table: table.assign(Response=None), {}, ValueError, "'Response' holds no verdicts"),
        (lambda table: table.assign(Year=np.inf), {}, ValueError, "'Year' contains infinity"),
        (lambda table: table.assign(w=-1), {"weights": "w"}, ValueError, "'w' has negative"),
        (lambda table: table.assign(w=np.nan), {"weights": "w"}, ValueError, "'w' has missing"),
        (lambda table: table.assign(w=0), {"weights": "w"}, ValueError, "'w' has no weight above"),
        (lambda table: table.rename(columns={"Year": "Taxon"}), {}, ValueError, "duplicate.*'Taxon'"),
    ],
)
def test_bad_input_is_named(evidence, change, options, error, message):
    with pytest.raises(error, match=message):
        hk.machine_hoh(change(evidence) if change else evidence, **options)


@pytest.mark.parametrize("study", [None, False, "study"])
def test_ten_hypotheses_need_no_cleaning(study):
    table = shared_table("invasion_hypotheses/evidence.csv")
    found = {}
    for name, tests in table.groupby("hypothesis"):
        hoh = found[name] = hk.machine_hoh(tests, "support_for_hypothesis", study=study, n_permutations=999)
        assert hoh.nodes["n"][0] == len(tests)
        assert {"index", "Title", "DOI", *tests.columns[tests.isna().all()]} <= set(hoh.left_out)
        assert not hoh.nodes["label"].str.contains(r"\['").any()
    assert found["Biotic resistence"].nodes["feature"][0] == "Research_Method"
    assert "'North America' and 'North-America'" in str(found["Phenotypic plasticity"])
    assert ("163 values of publication" in str(found["Enemy release"])) == (study is False)
    assert ("248 tests from 163 articles" in str(found["Enemy release"])) == (study is not False)
