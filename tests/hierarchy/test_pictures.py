import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import hohkit as hk

AWKWARD = ["<script>alert(1)</script>", "=1+1", "$x^2$", r"$\broken{$", "bell\x07"]


@pytest.fixture
def wordy(evidence):
    names = {
        "freshwater": "W" * 70,
        "marine": "Coasts, shelves and the open sea " * 4,
        "terrestrial": "x" * 2000,
    }
    evidence["Habitat"] = evidence["Habitat"].map(names)
    return evidence.rename(columns={"Habitat": "The_habitat_in_which_the_focal_species_was_studied"})


def test_long_labels_wrap_and_never_overlap(wordy, legible):
    expert = hk.expert_hoh(
        wordy, levels=[wordy.columns[2], "Method", "Taxon"], weights="Replicates", study="Article"
    )
    machine = hk.machine_hoh(wordy, n_permutations=199)
    assert "W" * 70 in "".join(legible(machine.plot(title="A long title " * 12)))
    legible(expert.plot())
    legible(expert.plot_gaps())
    legible(machine.plot_gaps(levels=["Method", wordy.columns[2]]))
    legible(machine.stability(10).plot())
    shallow = hk.expert_hoh(wordy, levels="Method")
    assert {"Expert-led", "Machine-led"} <= set(
        legible(hk.compare_hierarchies(shallow, machine, folds=2, repeats=1).plot())
    )


def test_bars_and_words_show_the_nodes(evidence, legible):
    evidence = evidence.drop(columns="Article")
    hoh = hk.machine_hoh(evidence, weights="Replicates")
    figure, root = hoh.plot(), hoh.nodes.iloc[0]
    texts = legible(figure)
    assert f"{root.n} tests: {root.supported} / {root.inconsistent} / {root.questioned}" in texts
    assert "split by Habitat, p < 0.001" in texts
    assert "weighted by Replicates" in " ".join(texts)
    lengths = np.reshape(
        [path.get_extents().width for path in figure.axes[0].collections[1].get_paths()], (-1, 3)
    )
    assert lengths / lengths.sum(axis=1, keepdims=True) == pytest.approx(
        hoh.nodes.filter(like="_share").to_numpy()
    )


def test_plans_that_differ_by_branch_and_by_depth_are_legible(evidence, legible):
    levels = [{"attribute": "Habitat", "under": {"marine": [], "freshwater": ["Year", "Taxon"]}}, "Method"]
    ragged, flat = (hk.expert_hoh(evidence, levels=each) for each in (levels, "Taxon"))
    assert {"Habitat", "[1] freshwater"} <= set(legible(ragged.plot()))
    assert any(
        text.endswith("Method:") or "Method: experimental" in text for text in legible(ragged.plot_gaps())
    )
    assert {"Taxon", *evidence["Taxon"]} <= set(legible(flat.plot_gaps()))


def test_a_single_node_says_that_nothing_splits(evidence, legible):
    assert "no attribute that splits" in " ".join(
        legible(hk.machine_hoh(evidence, attributes="Taxon").plot())
    )


def test_users_text_stays_text_in_every_export(evidence, tmp_path):
    evidence["=Kind"] = np.resize(AWKWARD, len(evidence))
    hoh = hk.expert_hoh(evidence, levels="=Kind")
    for name, start in ("h.png", b"\x89PNG"), ("h.pdf", b"%PDF"), ("h.svg", b"<?xml"):
        hoh.plot(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    drawn = " ".join(ElementTree.parse(tmp_path / "h.svg").getroot().itertext())
    assert all(text in drawn for text in AWKWARD[:4])
    assert "<script>alert" not in hoh.to_html()
    hoh.to_csv(tmp_path / "h.csv")
    assert pd.read_csv(tmp_path / "h.csv")["label"][1:].str.startswith("'=Kind").all()
    hoh.to_json(tmp_path / "h.json")
    assert [node["label"] for node in json.loads((tmp_path / "h.json").read_text())["nodes"]] == hoh.nodes[
        "label"
    ].tolist()


def test_a_hierarchy_too_large_to_draw_still_has_a_report(evidence):
    hoh = hk.expert_hoh(evidence, levels=["Article", "Method", "Indicator"])
    with pytest.raises(ValueError, match="the limit is 300"):
        hoh.plot()
    assert "too many leaves" in hoh.to_html()
