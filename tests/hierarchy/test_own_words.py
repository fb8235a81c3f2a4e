"""Verdicts in the user's own words and order, and levels merged for the machine."""

import json

import numpy as np
import pandas as pd
import pytest

import hohkit as hk

USUAL = ["supported", "inconsistent", "questioned"]


def reworded(evidence, words):
    return evidence.assign(Response=evidence["Response"].map(dict(zip(USUAL, words, strict=True))))


def test_directions_need_no_option_and_keep_their_words(evidence):
    words = ["Positive", "No effect", "Negative"]
    hoh, usual = hk.machine_hoh(reworded(evidence, words)), hk.machine_hoh(evidence)
    assert hoh.nodes[words].to_numpy().tolist() == usual.nodes[USUAL].to_numpy().tolist()
    assert "19% No effect" in str(hoh)
    assert not any(f" {word}" in hoh.to_html() for word in USUAL)


def test_any_words_in_any_order(evidence):
    table, order = reworded(evidence, ["up", "flat", "down"]), ["down", "flat", "up"]
    categories = pd.Categorical(table["Response"], order, ordered=True)
    for hoh in (
        hk.expert_hoh(table, levels="Habitat", verdicts=order),
        hk.expert_hoh(table.assign(Response=categories), levels="Habitat"),
        hk.expert_hoh(evidence, levels="Habitat", verdicts=dict(zip(USUAL[::-1], order, strict=True))),
    ):
        assert list(hoh.predict(table)) == ["leaf", "rule", "down_share", "flat_share", "up_share"]
        assert hoh.report().findings[1].startswith("Most clearly above average: 7")
        assert hoh.report().findings[1].endswith("Habitat: freshwater.")


def test_two_verdicts_or_five(evidence, legible):
    for words in ["yes", "no"], ["++", "+", "0", "-", "--"]:
        codes = np.clip(
            (evidence["Habitat"] == "marine") * 2 + np.resize([0, 1, 2], len(evidence)), 0, len(words) - 1
        )
        table = evidence.assign(Response=np.array(words)[codes])
        hoh = hk.machine_hoh(table, verdicts=words, n_permutations=199)
        assert hoh.nodes.loc[0, words].tolist() == np.bincount(codes).tolist()
        assert {*words} <= {*legible(hoh.plot())}
        expert = hk.expert_hoh(table, levels="Method", verdicts=words)
        assert len(hk.compare_hierarchies(expert, hoh, folds=2, repeats=1).scores) == 12


@pytest.mark.parametrize(
    ("verdicts", "message"),
    [
        (["supported", "inconsistent"], "holds 'questioned'"),
        ([*USUAL, "n"], "cannot be called 'n'"),
        ("up", "in order"),
    ],
)
def test_faulty_words_are_explained(evidence, verdicts, message):
    with pytest.raises((ValueError, TypeError), match=message):
        hk.machine_hoh(evidence, verdicts=verdicts)


def test_the_machine_takes_merged_levels(evidence):
    groups = {"aquatic": ["freshwater", "marine"]}
    by_hand = hk.machine_hoh(
        evidence.replace(dict.fromkeys(groups["aquatic"], "aquatic")), attributes="Habitat"
    )
    for hoh in (
        hk.machine_hoh(evidence, attributes="Habitat", merge={"Habitat": groups}),
        hk.machine_hoh(evidence, attributes=[{"attribute": "Habitat", "merge": groups}]),
    ):
        pd.testing.assert_frame_equal(hoh.nodes, by_hand.nodes)
        assert hoh.predict(pd.DataFrame({"Habitat": ["Marine"]}))["rule"][0] == "Habitat: aquatic"
        assert "merged into aquatic and terrestrial" in hoh.methods()
    with pytest.raises(ValueError, match="Did you mean 'marine'"):
        hk.machine_hoh(evidence, merge={"Habitat": {"wet": ["marin"]}})


def test_listed_values_are_merged_too(evidence):
    fresh = np.resize(["lake", "river; bog", "bog", "river"], len(evidence))
    evidence["Habitat"] = evidence["Habitat"].mask(evidence["Habitat"] == "freshwater", fresh)
    hoh = hk.machine_hoh(evidence, merge={"Habitat": {"fresh": ["lake", "river", "bog"]}})
    assert hoh.nodes["label"][1] == "Habitat: includes fresh"


def test_the_command_takes_words_and_merges(hohkit_command, evidence, tmp_path):
    reworded(evidence, ["up", "flat", "down"]).to_csv(tmp_path / "tests.csv", index=False)
    words = "hoh tests.csv --verdicts down,flat,up --merge Habitat:wet=freshwater,marine --json"
    for more in "--levels Habitat", "--attribute Habitat":
        nodes = json.loads(hohkit_command(*words.split(), *more.split()).stdout)["nodes"]
        assert "Habitat: wet" in [node["label"] for node in nodes]
        assert nodes[0]["down"] == (evidence["Response"] == "questioned").sum()


def test_the_analyses_of_a_batch_share_their_words(hohkit_command, evidence, tmp_path):
    table = reworded(evidence, ["positive", "neutral", "negative"])
    table.query("Habitat != 'freshwater' or Response != 'positive'").to_csv(
        tmp_path / "tests.csv", index=False
    )
    results = json.loads(hohkit_command("hoh", "tests.csv", "--by", "Habitat", "--json").stdout)["results"]
    assert [each["overall"]["label"] for each in results] == ["Share positive"] * 3
