"""Against SciPy's tests, and the error rates of simulations."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import hohkit as hk
from cohort_data import blocked_wilcoxon, cohorts
from shared_data import shared_path

ALONE = {"groups": False, "blocks": False, "covariates": False}


def deltas(X, positive):
    return (
        2 * stats.mannwhitneyu(X[positive], X[~positive]).statistic / (positive.sum() * (~positive).sum()) - 1
    )


def test_effects_are_cliffs_delta_over_all_rows_and_in_each_block():
    X, y, known = cohorts(0)
    X, positive = X.assign(signed=np.round(X.iloc[:, 0] - X.iloc[:, 1])), (y == "case").to_numpy()
    table = hk.associations(X, y).table
    assert table.columns[:6].tolist() == ["feature", "effect", "low", "high", "p_value", "q_value"]
    assert table["feature"].tolist() == X.columns.tolist()
    np.testing.assert_allclose(table["effect"], deltas(X, positive), atol=1e-12)
    np.testing.assert_allclose(table["prevalence_positive"], (X[positive] != 0).mean())
    np.testing.assert_allclose(table["prevalence_reference"], (X[~positive] != 0).mean())
    tested = table[table["prevalence"] > 0]
    np.testing.assert_allclose(tested["q_value"], stats.false_discovery_control(tested["p_value"]))
    logs = np.log2(X.iloc[:, 0] + X.iloc[:, 0].where(X.iloc[:, 0] > 0).min() / 2)
    assert table["log2_fold_change"][0] == pytest.approx(logs[positive].mean() - logs[~positive].mean())

    for block, rows in hk.associations(X, y, blocks=known["study"]).by_block.groupby("block"):
        own = (known["study"] == block).to_numpy()
        np.testing.assert_allclose(rows["effect"], deltas(X[own], positive[own]), atol=1e-12)
        assert (rows["n"] == own.sum()).all()


def test_the_effect_on_a_number_is_spearmans_correlation_with_gaps_left_out():
    rng = np.random.default_rng(0)
    y = rng.normal(size=300)
    X = y[:, None] * [1, -0.3, 1] + rng.normal(size=(300, 3))
    X[::3, 2] = np.nan
    table = hk.associations(X, np.exp(y) * 1e200).table
    expected = [stats.spearmanr(column, y, nan_policy="omit").statistic for column in X.T]
    np.testing.assert_allclose(table["effect"][:2], expected[:2])
    assert table["effect"][2] == pytest.approx(expected[2], abs=0.02)
    assert 0 < table["p_value"][0] < 1e-30


@pytest.mark.parametrize("size", [3, 4, 7, 20])
def test_perfect_separation_has_about_its_exact_p_value(size):
    x, y = np.arange(2.0 * size), np.arange(2 * size) < size
    exact = stats.mannwhitneyu(x[y], x[~y], method="exact").pvalue
    assert 0.999 * exact <= hk.associations(x[:, None], y).table["p_value"][0] < 2 * exact


@pytest.mark.parametrize(("rows", "cases", "prevalence"), [(300, 10, 0.05), (500, 25, 0.02), (40, 20, 0.2)])
def test_p_values_hold_for_sparse_taxa_and_rare_classes(rows, cases, prevalence):
    X = sparse.random_array((rows, 20_000), density=prevalence, rng=0)
    table = hk.associations(X, np.arange(rows) < cases).table
    for level in (0.05, 0.01, 0.001):
        assert (table["p_value"] <= level).mean() <= 1.4 * level
    assert ((table["low"] <= 0) & (table["high"] >= 0)).mean() > 0.94


@pytest.mark.parametrize("kind", ["classes", "numbers", "gaps"])
def test_false_discoveries_stay_at_their_rate_under_people_studies_and_age(kind):
    false, true, naive = [], [], []
    for seed in range(15):
        X, y, known = cohorts(seed, visits=3, taxa=200, true=20, age_effect=1.2, numeric=kind == "numbers")
        age = known["age"].mask((known["person"] % 5 < 2) & (kind == "gaps"))
        found = hk.associations(X, y, known["person"], known["study"], age).table["q_value"] <= 0.05
        false.append(found[20:].sum() / max(found.sum(), 1))
        true.append(found[:20].mean())
    naive = hk.associations(X, y, **ALONE).table["q_value"] <= 0.05
    assert np.mean(false) < 0.07
    assert np.mean(true) > 0.6
    assert naive[20:].sum() > 50


@pytest.mark.parametrize(("cases", "visits"), [(60, 1), (12, 1), (40, 5)])
def test_intervals_cover_a_true_effect(cases, visits):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(120), visits)
    logs = 0.8 * rng.normal(size=(120, 2000))[person] + 0.6 * rng.normal(size=(len(person), 2000))
    table = hk.associations(logs + (person < cases)[:, None], person < cases, person).table
    truth = 2 * stats.norm.cdf(1 / np.sqrt(2)) - 1
    assert 0.94 < ((table["low"] <= truth) & (truth <= table["high"])).mean() < 0.995


def test_it_finds_what_a_blocked_wilcoxon_test_finds_in_colorectal_cancer():
    X = hk.read_abundance(
        shared_path("data/colorectal/abundance.tsv.gz"), shared_path("data/colorectal/metadata.tsv")
    )
    y = X.metadata["study_condition"]
    found = hk.associations(X, y, covariates=False)
    assert found.settings["blocks"] == "study"
    theirs = blocked_wilcoxon(X.to_numpy(), (y == "CRC").to_numpy(), X.metadata["study"].to_numpy()) <= 0.05
    assert (found.table["q_value"][theirs] <= 0.05).mean() > 0.95


def test_heterogeneity_marks_an_effect_that_only_one_study_has():
    X, y, known = cohorts(0, people=800, taxa=200)
    X["local"] = np.random.default_rng(0).normal(size=800) + 1.5 * (
        (y == "case") & (known["study"] == "Lima")
    )
    table = hk.associations(X, y, blocks=known["study"]).table.set_index("feature")
    assert table.loc["local", "p_heterogeneity"] < 1e-4
    assert table.loc["local", "heterogeneity"] > 0.8
    assert (table["p_heterogeneity"][3:200] <= 0.05).mean() < 0.08
    assert table["blocks_agreeing"][:3].tolist() == [4, 4, 4]


def test_a_feature_that_replicates_leads_a_clearer_one_that_a_single_study_has():
    X, y, known = cohorts(0, people=800, true=1, effect=0.6)
    X["local"] = 1.0 * ((y == "case") & (known["study"] == "Lima"))
    found = hk.associations(X, y, blocks=known["study"])
    assert found.table.set_index("feature")["p_value"].idxmin() == "local"
    assert "is case: Genus species0 and local." in repr(found)


def test_any_column_is_tested_and_a_covariate_is_a_finding_too():
    X, y, known = cohorts(0, age_effect=1.5)
    rng = np.random.default_rng(0)
    diet = np.where(
        (y == "case") & (rng.random(240) < 0.8), "meat", rng.choice(["fish", "plants", "meat"], 240)
    )
    X = X.assign(age=known["age"], diet=diet, same=1.0, marker=known["study"].str.len() * 1.5)
    table = hk.associations(X, y, blocks=known["study"], covariates="age").table.set_index("feature")
    assert table.loc["diet", "level"] == "meat"
    assert (table.loc[["age", "diet"], "q_value"] < 0.01).all()
    assert (
        table.loc[["same", "marker"], ["effect", "p_value", "q_value"]].to_numpy().tolist() == [[0, 1, 1]] * 2
    )


def test_the_form_of_the_table_and_the_threads_change_no_bit():
    X, y, known = cohorts(0, visits=2)
    forms = [(X.to_numpy(), 1), (np.ascontiguousarray(X), 3), (sparse.csr_array(X), 2)]
    tables = [
        hk.associations(form, y, known["person"], known["study"], n_jobs=jobs).by_block
        for form, jobs in forms
    ]
    for table in tables[1:]:
        pd.testing.assert_frame_equal(table, tables[0], check_exact=True)


def test_odd_cohorts_give_a_result_and_hopeless_designs_an_error():
    X, y, known = cohorts(0)
    pd.testing.assert_frame_equal(
        hk.associations(X, y, blocks=["one"] * 240).table, hk.associations(X, y).table
    )
    one_class = hk.associations(X, y.mask(known["study"] == "Kobe", "case"), blocks=known["study"])
    assert one_class.by_block.groupby("block")["effect"].count()["Kobe"] == 0
    assert one_class.table["q_value"][:3].max() < 0.01
    with pytest.raises(ValueError, match="never varies within a value of 'site'"):
        hk.associations(X, y, blocks=y.rename("site"))
    for twin, response in (y, y), (y == "case", y), (np.exp(known["age"] / 10), known["age"]):
        with pytest.raises(ValueError, match="covariate 'twin' tells the response"):
            hk.associations(X, response, covariates=twin.rename("twin"))
    assert "'twin' tells the response" in hk.associations(X.assign(twin=y), y).cautions[0]
    with pytest.raises(ValueError, match="'age' is missing in every row"):
        hk.associations(X, y, covariates=known["age"] * np.nan)
    pairs = hk.associations(X, y, blocks=np.arange(240) // 2)
    assert pairs.is_found.any()
    assert "taken alone" not in repr(pairs)
    with pytest.raises(ValueError, match="one unit"):
        hk.associations(X, y, groups=["one"] * 240)


def test_a_study_that_never_recorded_a_confounder_stays_with_a_caution():
    X, y, known = cohorts(0, age_effect=1.5)
    found = hk.associations(
        X, y, blocks=known["study"], covariates=known["age"].mask(known["study"] == "Lima")
    )
    assert "not known for 60 rows (of Lima)" in found.report().cautions[0]
    assert found.by_block["effect"].notna().all()


@pytest.mark.parametrize(
    ("names", "positive"),
    [(["CD", "UC", "nonIBD"], "CD or UC"), (["A", "B", "C"], None), (["ill", "unknown", "healthy"], None)],
)
def test_several_conditions_are_compared_with_an_evident_control(names, positive):
    X, y, _ = cohorts(0)
    three = y.map({"control": names[2]}).fillna(pd.Series(np.resize(names[:2], 240)))
    if positive is None:
        with pytest.raises(ValueError, match="positive="):
            hk.associations(X, three)
        return
    found = hk.associations(X, three)
    assert found.settings["positive"] == positive
    assert "CD and UC together are compared with nonIBD" in repr(found)
    pd.testing.assert_frame_equal(found.table, hk.associations(X, y).table)
    explained = hk.explain(hk.ConditionalForestClassifier(40).fit(X, three), X, three, resamples=10)
    assert explained.positive == positive
    assert explained.held_out["auc"] > 0.7


def test_figures_show_both_directions_and_keep_text_as_text(tmp_path):
    X, y, known = cohorts(0, people=400, true=8)
    X = X.assign(
        **{"<b>$x^2$": np.where(y == "case", X.iloc[:, 20] * (X.iloc[:, 9] > 1), X.iloc[:, 20] + 0.5)}
    )
    found = hk.associations(X, y, blocks="_" + known["study"])
    for figure in found.plot_forest(top=4), found.plot_abundances(top=4):
        assert figure.axes[0].get_yticklabels()[-1].get_text() == "<b>$x^2$"
    assert len(found.plot_forest().legends[0].texts) == 5
    assert any("<b>$x^2$" in text.get_text() for text in found.plot_volcano(tmp_path / "volcano.pdf").texts)
    hk.save(found, tmp_path / "found.hohkit")
    page = hk.load(tmp_path / "found.hohkit").to_html()
    assert "&lt;b&gt;$x^2$" in page
    assert "<b>$x" not in page
