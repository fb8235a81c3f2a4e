"""Hierarchies of effect sizes: what they find, and how they read their table."""

import json
import pickle
from _thread import interrupt_main
from threading import Timer

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t as student

import hohkit as hk


def headline(hoh):
    return hoh.report().findings[0]


def test_the_machine_finds_both_moderators_and_nothing_else(effects):
    hoh = hk.machine_hoh(effects)
    nodes = hoh.nodes
    assert set(nodes["feature"].dropna()) == {"Setting", "Nitrogen"}
    assert f"{len(effects)} effects from 150 articles" in headline(hoh)
    leaves = hoh.predict(effects)
    truth = 0.1 + 0.35 * (effects["Setting"] == "greenhouse") + 0.2 * (effects["Nitrogen"] == "high")
    assert np.abs(leaves["estimate"] - truth).max() < 0.2
    assert np.bincount(leaves["leaf"])[nodes["leaf"]].tolist() == nodes.query("leaf")["n"].tolist()
    for words in (
        "three-level model",
        "flips of the signs",
        "5 articles",
        "Egger's regression",
        "other halves",
    ):
        assert words in hoh.methods()


def test_heterogeneity_and_prediction_follow_their_formulas(effects):
    root, weights = hk.machine_hoh(effects).nodes.iloc[0], 1 / effects["vi"]
    typical = (len(weights) - 1) * weights.sum() / (weights.sum() ** 2 - (weights**2).sum())
    total = root["variance_between"] + root["variance_within"]
    assert root["i2"] == pytest.approx(total / (total + typical))
    reach = student.ppf(0.975, root["df"]) * np.sqrt(total + root["standard_error"] ** 2)
    assert [root["prediction_low"], root["prediction_high"]] == pytest.approx(
        root["estimate"] + np.r_[-reach, reach]
    )


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e60, 0), (1, 1e6)])
def test_units_and_offsets_change_no_finding(effects, factor, offset):
    plain = hk.machine_hoh(effects).nodes
    hoh = hk.machine_hoh(effects.assign(yi=factor * effects["yi"] + offset, vi=factor**2 * effects["vi"]))
    assert hoh.nodes["rule"].tolist() == plain["rule"].tolist()
    assert ((hoh.nodes["low"] - offset) / factor).tolist() == pytest.approx(plain["low"].tolist(), abs=1e-6)
    assert "nan" not in str(hoh)


def test_threads_and_pickling_change_nothing(effects):
    hoh = hk.machine_hoh(effects, n_jobs=1)
    assert (
        hk.machine_hoh(effects, n_jobs=2).to_json()
        == pickle.loads(pickle.dumps(hoh)).to_json()
        == hoh.to_json()
    )


def test_every_way_to_give_the_precision(effects):
    expected, errors = hk.machine_hoh(effects, "yi", variance="vi").nodes, np.sqrt(effects["vi"])
    bare = effects.drop(columns="vi")
    for hoh in (
        hk.machine_hoh(bare.assign(sei=errors)),
        hk.machine_hoh(bare.assign(sei=errors), variance="sei"),
        hk.machine_hoh(bare, standard_error=errors.to_numpy()),
        hk.machine_hoh(effects.rename(columns={"yi": "Gain", "vi": "var_Gain"}), "Gain"),
        hk.machine_hoh(effects.assign(Response="biomass")),
    ):
        pd.testing.assert_frame_equal(hoh.nodes, expected)


def test_verdicts_come_first_where_a_table_has_both(effects):
    table = effects.assign(Response=np.where(effects["yi"] > 0.3, "S", "Q"))
    assert "supported" in hk.machine_hoh(table).nodes
    hoh = hk.machine_hoh(table, "yi")
    assert hoh.left_out["Response"] == "restates the effect"


def test_the_natural_scale_is_known_however_the_effects_came(tmp_path):
    raw = hk.datasets.make_effects(30, raw=True)
    table = hk.effect_sizes(raw.rename(columns={"m1i": "With"}), "ROM", m1i="With")
    hk.effect_sizes(raw, "ROM").round(3).to_csv(tmp_path / "t.csv", index=False)
    plain = pd.DataFrame({name: table[name].to_numpy() for name in ("Article", "yi", "vi")})
    for hoh in (
        hk.machine_hoh(raw),
        hk.machine_hoh(table),
        hk.machine_hoh(pd.read_csv(tmp_path / "t.csv")),
        hk.machine_hoh(plain, measure="ROM"),
        hk.machine_hoh(plain.rename(columns={"yi": "lnRR"})),
        hk.machine_hoh(hk.effect_sizes(raw, "SMD"), measure="ROM"),
    ):
        root = hoh.nodes.iloc[0]
        assert f"a change of {np.expm1(root['estimate']):+.0%}" in headline(hoh)
        assert root["natural_estimate"] == pytest.approx(
            hk.machine_hoh(raw).nodes["natural_estimate"][0], abs=0.2
        )
    assert "natural_estimate" not in hk.machine_hoh(plain).nodes
    assert "Each Hedges' g was computed" in headline(hk.machine_hoh(raw.assign(m2i=raw["m2i"] - 5)))


def test_what_gives_the_effects_does_not_split_under_any_name():
    table = hk.effect_sizes(hk.datasets.make_effects(60, raw=True), "SMD")
    names = {"m1i": "A", "m2i": "B", "sd1i": "C", "sd2i": "D", "n1i": "E", "n2i": "F"}
    z = table["yi"] / np.sqrt(table["vi"])
    table = pd.DataFrame(table.rename(columns=names).to_dict()).assign(
        G=np.expm1(table["yi"]).round(2),
        H=z,
        I=1 / table["vi"],
        Direction=np.where(z > 0, "positive", "negative"),
    )
    assert set(hk.machine_hoh(table).left_out) >= {"A", "B", "G", "H", "I", "Direction"}
    assert "may only restate the effects" in headline(hk.machine_hoh(table, keep="G"))


def test_a_moderator_that_explains_nearly_all_is_still_reported():
    x = np.random.default_rng(0).normal(size=(2, 100))
    table = pd.DataFrame({"x": x[0], "yi": np.sign(x[0]) + 0.1 * x[1], "vi": 0.01})
    assert hk.machine_hoh(table).nodes["feature"][0] == "x"


def test_a_branch_needs_articles_and_not_only_rows(effects):
    assert hk.machine_hoh(effects, alpha=0.9, adjust=False).nodes["articles"].min() == 5
    assert (
        hk.machine_hoh(effects, alpha=0.9, adjust=False, min_articles_leaf=12).nodes["articles"].min() >= 12
    )
    odd = effects["Article"].isin(effects["Article"].value_counts().index[:3])
    hoh = hk.machine_hoh(effects.assign(Odd=odd, yi=effects["yi"] + 3 * odd), attributes="Odd")
    assert "5 effects and 5 articles on both sides" in headline(hoh)


def test_few_articles_get_a_safe_interval_and_say_so(effects):
    first = (
        effects["Article"].rank(method="dense").clip(upper=4).map({1: "one", 2: "two", 3: "two", 4: "many"})
    )
    hoh = hk.expert_hoh(effects.assign(Part=first), levels="Part")
    nodes = hoh.nodes.set_index("articles")
    assert nodes["interval"].to_dict() == {150: "robust", 147: "robust", 1: "model-based", 2: "model-based"}
    assert nodes["standard_error"][1] > np.sqrt(nodes["variance_between"][150])
    assert "2 nodes is model-based" in str(hoh)


def test_one_article_one_row_and_equal_effects(effects):
    one = hk.machine_hoh(effects.assign(Article="Ames 2004"), study="Article")
    assert "too few articles (1)" in headline(one)
    assert "holds for this one only" in headline(one)
    assert one.nodes["variance_between"][0] == 0 < one.nodes["variance_within"][0]
    single = hk.machine_hoh(effects[:1])
    assert single.nodes["high"][0] == pytest.approx(effects["yi"][0] + 1.959964 * effects["vi"][0] ** 0.5)
    equal = hk.machine_hoh(effects.assign(yi=0.5))
    assert "the effects are all the same" in headline(equal)
    assert equal.nodes["low"][0] < equal.nodes["estimate"][0] == pytest.approx(0.5)
    for hoh in one, single, equal:
        assert "<svg" in hoh.to_html()


def test_a_tiny_variance_is_no_trouble(effects):
    found = [
        hk.machine_hoh(effects.assign(vi=effects["vi"].mask(effects.index % 50 == 0, tiny))).nodes["low"][0]
        for tiny in (1e-8, 1e-300)
    ]
    assert found[0] == pytest.approx(found[1], rel=1e-5)


def test_rows_without_an_effect_or_a_variance_are_left_out_and_named(effects):
    effects.loc[[3, 8], "vi"], effects.loc[5, "yi"] = np.nan, np.nan
    hoh = hk.machine_hoh(effects)
    assert hoh.notes[:2] == ["Left out, with no effect: row 5.", "Left out, with no variance: rows 3, 8."]
    pd.testing.assert_frame_equal(hoh.nodes, hk.machine_hoh(effects.dropna()).nodes)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"vi": 0}, {}, "'vi' is zero in row 7"),
        ({"vi": -1}, {}, "'vi' is negative in row 7"),
        ({"vi": np.inf}, {}, "'vi' is infinite in row 7"),
        ({"yi": np.inf}, {}, "'yi' is infinite in row 7"),
        ({"yi": "n.s."}, {}, "holds 'n.s.', in row 7"),
        ({}, {"weights": "Days"}, "take no weights="),
        ({}, {"variance": "vi", "standard_error": "vi"}, "not both"),
        ({}, {"variance": "yi"}, "cannot hold their precision"),
        ({}, {"measure": "XYZ"}, "Choose from ROM"),
        ({}, {"attributes": "yi"}, "holds the effects"),
        ({}, {"response": "Latitude", "variance": "v"}, "no column 'v'"),
        ({}, {"min_articles_leaf": 0}, "at least 1"),
    ],
)
def test_bad_input_is_named(effects, change, options, message):
    for name, value in change.items():
        effects[name] = effects[name].astype(type(value) if isinstance(value, float) else object)
        effects.loc[7, name] = value
    with pytest.raises((ValueError, TypeError), match=message):
        hk.machine_hoh(effects, **options)


def test_effects_without_a_precision_are_refused(effects):
    with pytest.raises(ValueError, match="give variance= or standard_error="):
        hk.machine_hoh(effects.drop(columns="vi"))


MEANS = {"m1i": [2.0, 0, -1], "sd1i": 1, "n1i": 5, "m2i": 1, "sd2i": 1, "n2i": 5}


@pytest.mark.parametrize(
    ("measure", "columns", "warning", "known"),
    [
        ("ROM", MEANS, "no log ratio, in rows 1, 2", [True, False, False]),
        ("SMD", MEANS | {"sd1i": [1, 0, 1], "sd2i": 0}, "no g, in row 1", [True, False, True]),
        ("ZCOR", {"ri": [0.5, 1, -1], "ni": 9}, "no finite z, in rows 1, 2", [True, False, False]),
        ("ZCOR", {"ri": [0.5] * 3, "ni": [9, 3, 9]}, "no variance, in row 1", [True, False, True]),
        (
            "OR",
            {"ai": [1, 0, 2], "bi": 4, "ci": 2, "di": 3},
            "0.5 was added to all four, in row 1",
            [True] * 3,
        ),
        (
            "RR",
            {"ai": [1, 0, 2], "bi": [1, 0, 2], "ci": 2, "di": 3},
            "no ratio, in row 1",
            [True, False, True],
        ),
    ],
)
def test_special_rows_get_the_usual_treatment_and_are_named(measure, columns, warning, known):
    with pytest.warns(UserWarning, match=warning):
        table = hk.effect_sizes(pd.DataFrame(columns), measure)
    assert table[["yi", "vi"]].notna().all(axis=1).tolist() == known
    assert warning in " ".join(hk.machine_hoh(table).notes)


@pytest.mark.parametrize(
    ("measure", "columns", "stated", "message"),
    [
        ("ZCOR", {"ri": [0.5, 1.2], "ni": 9}, {}, "'ri' is beyond 1 or -1.*row 1"),
        ("ROM", MEANS | {"sd2i": [1, 1, -1]}, {}, "'sd2i' is negative, in row 2"),
        ("SMD", MEANS | {"n1i": [0, 1, 1]}, {}, "'n1i' is below 1.*row 0"),
        ("OR", {"ai": [3, 9], "n1i": 8, "ci": 1, "n2i": 8}, {}, "'n1i' is below ai, in row 1"),
        ("OR", MEANS, {}, "Name them with ai=, ci="),
        ("ROM", MEANS, {"ri": "m1i"}, "but not ri"),
        ("ROM", MEANS, {"m1": "m1i"}, "Did you mean 'm1i'"),
    ],
)
def test_impossible_inputs_are_refused(measure, columns, stated, message):
    with pytest.raises(ValueError, match=message):
        hk.effect_sizes(pd.DataFrame(columns), measure, **stated)


def test_totals_constants_and_usual_names_serve_too():
    counts = pd.DataFrame({"ai": [3, 5], "bi": [7, 5], "ci": [2, 1], "di": [6, 7]})
    named = pd.DataFrame({"Events treated": [3, 5], "events_control": [2, 1], "N control": 8})
    pd.testing.assert_frame_equal(
        hk.effect_sizes(named, "RR", n1i=10)[["yi", "vi"]], hk.effect_sizes(counts, "RR")[["yi", "vi"]]
    )


def test_lists_gaps_stability_growth_and_comparison(effects):
    other = np.resize(["Europe", "Africa", "Oceania"], len(effects))
    effects["Region"] = np.where(effects.pop("Setting") == "field", other, "Asia; " + other.astype(object))
    effects.loc[::9, "Nitrogen"] = None
    machine, expert = hk.machine_hoh(effects), hk.expert_hoh(effects, levels=["Nitrogen"])
    assert "Region: includes Asia" in set(machine.nodes["label"])
    assert machine.stability(20).values.iloc[0][["value", "in_hierarchy"]].tolist() == ["Asia", True]
    assert expert.stability(20).split_frequency > 0.5
    assert machine.gaps(["Taxon", "Region"], fewer_than=1)["n"].eq(0).all()
    assert set(hk.machine_hoh(effects, start=expert).nodes["feature"].dropna()) == {"Nitrogen", "Region"}
    comparison = hk.compare_hierarchies(expert, machine, folds=5, repeats=1)
    errors = comparison.scores.query("metric == 'squared_error'").set_index("model")["mean"]
    assert errors["machine"] < errors["expert"] < errors["no hierarchy"]
    assert "The machine's predicts held-out effects better than no hierarchy" in str(comparison)


def test_an_article_that_carries_the_mean_and_small_study_effects_are_cautions():
    table = hk.datasets.make_effects(60, mean=0, between=0, within=0)
    biased = table.assign(yi=table["yi"] + 2 * np.sqrt(table["vi"]))
    assert "Small studies report higher effects" in hk.machine_hoh(biased).report().cautions[0]
    assert hk.machine_hoh(table).cautions == []
    narrow = pd.DataFrame({"Paper": list("ABCDEF"), "yi": [0.1, 0.5, 0.45, 0.2, 0.6, 0.0], "vi": 0.01})
    assert "rests on single articles: without Paper" in hk.machine_hoh(narrow).cautions[0]


def test_the_report_leaves_out_the_articles_that_matter_most(effects):
    hoh = hk.machine_hoh(effects)
    every, shown = hoh.leave_one_out(), pd.DataFrame(json.loads(hoh.to_json())["influential"])
    assert len(every) == 150
    assert shown["estimate"][:5].tolist() == pytest.approx(every["estimate"][:5].tolist())
    first = hoh.leave_one_out(1).iloc[0]
    rest = hoh.studies(1).query("Article != @first.article")
    assert first["estimate"] == pytest.approx(hk.machine_hoh(rest).nodes["estimate"][0])


def test_the_command(hohkit_command, tmp_path):
    raw = hk.datasets.make_effects(raw=True)
    expected = hk.machine_hoh(hk.effect_sizes(raw, "SMD"), blocks="Organ")
    raw.rename(columns={"m1i": "With"}).to_csv(tmp_path / "raw.csv", index=False)
    words = "hoh raw.csv --measure SMD --m1i With --blocks Organ --studies rows.csv --json"
    nodes = pd.DataFrame(json.loads(hohkit_command(*words.split()).stdout)["nodes"])
    assert nodes["estimate"].tolist() == pytest.approx(expected.nodes["estimate"].tolist())
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert rows["leaf"].tolist() == expected.apply(raw).tolist()
    assert "Name them with --m1i" in hohkit_command("hoh", "raw.csv", "--measure", "ROM").stderr
    rows.assign(vi=rows["vi"].mask(rows.index == 4, 0)).to_csv(tmp_path / "rows.csv", index=False)
    assert (
        "zero in data row 5"
        in hohkit_command("hoh", "rows.csv", "--response", "yi", "--variance", "vi").stderr
    )


def test_a_batch_sorts_its_analyses_in_one_figure(hohkit_command, effects, tmp_path, open_report):
    effects.to_csv(tmp_path / "effects.csv", index=False)
    data = json.loads(hohkit_command("hoh", "effects.csv", "--by", "Organ", "--out", "all", "--json").stdout)
    ranked = sorted(data["results"], key=lambda each: -each["nodes"][0]["estimate"])
    texts = open_report(tmp_path / "all/index.html").locator("svg text").all_text_contents()
    assert [text for text in texts if text in ("leaf", "root", "stem")] == [each["name"] for each in ranked]


def test_standard_errors_of_the_means_stand_in_for_deviations():
    raw = hk.datasets.make_effects(20, raw=True)
    errors = {"SE treated": raw["sd1i"] / raw["n1i"] ** 0.5, "SE control": raw["sd2i"] / raw["n2i"] ** 0.5}
    table = raw.drop(columns=["sd1i", "sd2i"]).assign(**errors)
    for measure in "ROM", "SMD":
        found, expected = (hk.effect_sizes(each, measure)[["yi", "vi"]] for each in (table, raw))
        pd.testing.assert_frame_equal(found, expected)
    hoh = hk.machine_hoh(table)
    assert hoh.nodes["estimate"][0] == pytest.approx(hk.machine_hoh(raw).nodes["estimate"][0])
    assert errors.keys() <= hoh.left_out.keys()
    with pytest.raises(ValueError, match="holds standard errors, not deviations"):
        hk.effect_sizes(table, "ROM", sd1i="SE treated")
    with pytest.raises(ValueError, match="'SE control' is negative"):
        hk.effect_sizes(table.assign(**{"SE control": -1.0}), "ROM")
    raw.loc[3, ["sd1i", "sd2i"]] = 0
    with pytest.raises(ValueError, match=r"Neither group has any spread in row.* 3"):
        hk.machine_hoh(raw)


def test_the_analyses_of_a_batch_share_their_measure(hohkit_command, tmp_path):
    raw = hk.datasets.make_effects(20, raw=True)
    raw.loc[3, "m2i"] = 0
    raw.to_csv(tmp_path / "raw.csv", index=False)
    printed = hohkit_command("hoh", tmp_path / "raw.csv", "--by", "Setting").stdout
    assert printed.count("the mean Hedges' g is") == printed.count("a ratio needs all means above zero") == 2


def test_a_table_of_one_article_says_so_unasked(effects):
    assert "that article only" in " ".join(hk.machine_hoh(effects[:30].assign(Article="Ames")).cautions)
    assert "that article only" not in " ".join(hk.machine_hoh(effects[:30]).cautions)


def test_a_large_table_is_doubted_only_where_its_split_is_weak():
    firm = hk.datasets.make_effects(300, between=0.8, within=0)
    assert "Unstable" not in headline(hk.machine_hoh(firm, max_depth=1))
    noise = hk.datasets.make_effects(300, between=0, within=0, random_state=4)  # one that splits
    assert "in 100 subsamples" in headline(hk.machine_hoh(noise, max_depth=1))


def test_leaving_out_articles_stops_on_ctrl_c():
    hoh = hk.machine_hoh(hk.datasets.make_effects(20_000), max_depth=0, study="Article", attributes="Setting")
    Timer(0.3, interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        hoh.leave_one_out()
