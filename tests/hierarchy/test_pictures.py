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
    assert {f"{root.n} tests", f"{root.supported} / {root.inconsistent} / {root.questioned}", "50%"} <= {
        *texts
    }
    assert "split by Habitat, p < 0.001" in texts
    assert "weighted by Replicates" in " ".join(texts)
    lengths = np.reshape(
        [path.get_extents().width for path in figure.axes[1].collections[0].get_paths()], (-1, 3)
    )
    assert lengths / lengths.sum(axis=1, keepdims=True) == pytest.approx(
        hoh.nodes.filter(like="_share").to_numpy()
    )
    ends = [line[:, 0] for line in figure.axes[1].collections[1].get_segments()]
    assert np.array(ends) == pytest.approx(hoh.nodes[["supported_low", "supported_high"]].to_numpy())


def test_plans_that_differ_by_branch_and_by_depth_are_legible(evidence, legible):
    levels = [{"attribute": "Habitat", "under": {"marine": [], "freshwater": ["Year", "Taxon"]}}, "Method"]
    ragged, flat = (hk.expert_hoh(evidence, levels=each) for each in (levels, "Taxon"))
    assert {"split by Habitat, p < 0.001", "[1] Habitat: freshwater"} <= set(legible(ragged.plot()))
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


def titles(figure):
    return [text.get_text() for text in figure.axes[0].texts if text.get_weight() == "bold"]


@pytest.mark.parametrize("width", ["89mm", 5.3, None])
def test_figures_take_a_width_and_stay_legible(evidence, width, legible):
    effects = hk.machine_hoh(hk.datasets.make_effects(raw=True), n_permutations=499)
    verdicts = hk.expert_hoh(evidence, levels=["Habitat", "Method"], test=False)
    for draw in (
        effects.plot,
        effects.plot_funnel,
        effects.plot_leave_one_out,
        verdicts.plot,
        verdicts.plot_gaps,
    ):
        legible(figure := draw(width=width))
        assert width is None or figure.get_figwidth() == pytest.approx(
            89 / 25.4 if width == "89mm" else width
        )


def test_the_orchard_shows_every_effect_and_both_intervals(effects):
    hoh = hk.expert_hoh(effects, levels="Setting")
    axes, leaves = hoh.plot().axes[1], hoh.nodes[1:]
    *swarms, _, twigs, branches, _ = axes.collections
    for swarm, node in zip(
        [each for each in swarms if len(each.get_offsets()) > 9], leaves["id"], strict=True
    ):
        shown = hoh.studies(node).set_index("yi")["vi"][swarm.get_offsets()[:, 0]]
        assert len(shown) >= hoh.nodes["n"][node] - 2
        assert np.corrcoef(swarm.get_sizes(), shown**-0.5)[0, 1] > 0.99
    for lines, ends in (twigs, ["prediction_low", "prediction_high"]), (branches, ["low", "high"]):
        assert np.array(lines.get_segments())[:, :, 0] == pytest.approx(leaves[ends].to_numpy())
    assert axes.get_xlabel() == "Effect size (yi)"


def test_labels_order_and_node_numbers(effects):
    hoh = hk.expert_hoh(effects, levels="Organ")
    labels = {"Organ": "Part", "leaf": "Leaves", 0: "Everything", "yi": "Growth"}
    figure = hoh.plot(labels=labels, order=["stem", "Leaves"], node_numbers=False)
    assert titles(figure) == ["Everything", "Part: stem", "Part: Leaves", "Part: root"]
    assert figure.axes[1].get_xlabel() == "Growth"
    ranked = hoh.nodes[1:].sort_values("estimate", ascending=False)
    assert titles(hoh.plot(order="estimate"))[1:] == [
        f"[{row.id}] {row.label}" for row in ranked.itertuples()
    ]
    with pytest.raises(ValueError, match="as in '89mm'"):
        hoh.plot(width=89)


def test_a_shortened_label_has_its_full_list_nearby(legible):
    names = [f"Species{at:02}" for at in range(40)]
    hoh = hk.machine_hoh(
        pd.DataFrame({"Species": names * 6, "Response": ["S", "Q"] * 120}), n_permutations=199
    )
    for text in str(hoh), " ".join(legible(hoh.plot())):
        assert "and 12 more" in text
        assert all(name in text for name in names)


def test_the_command_shapes_the_figure(hohkit_command, effects, tmp_path):
    effects.to_csv(tmp_path / "effects.csv", index=False)
    words = "hoh effects.csv --levels Organ --width 5 --label Organ=Part --order stem"
    words += " --no-node-numbers --out f.svg"
    assert hohkit_command(*words.split()).exit_code == 0
    root = ElementTree.parse(tmp_path / "f.svg").getroot()
    assert root.get("width") == "360pt"
    assert [text for text in root.itertext() if text in ("stem", "leaf", "split by Part")][:2] == [
        "stem",
        "leaf",
    ]
