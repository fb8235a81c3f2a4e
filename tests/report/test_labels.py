"""Long and odd names, in every figure."""

from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import hohkit as hk
from hohkit._render.figures import Picture, finish
from hohkit._render.labels import short_labels

# With dots, since a hierarchy reads bars as a list of several values.
START, END = "k__Bacteria.p__Firmicutes.c__Clostridia." * 4, ".measured_in_the_second_season" * 5


def test_names_that_differ_anywhere_get_different_labels_that_fit():
    random = np.random.default_rng(0)
    for _ in range(200):
        stem = random.choice(list("ab _|\x0b"), random.integers(1, 200))
        names = set()
        for _ in range(random.integers(2, 30)):
            name = stem[: None if random.random() < 0.8 else random.integers(len(stem))].copy()
            name[random.random(len(name)) < 0.02] = "c"
            names.add("".join(name))
        width, most_lines = random.integers(14, 40), random.integers(1, 4)
        labels = short_labels(sorted(names), width, most_lines)
        assert len(set(labels)) == len(names)
        assert max(label.count("\n") for label in labels) < most_lines
        assert max(len(line) for label in labels for line in label.split("\n")) <= width


def test_a_label_shows_what_sets_its_name_apart():
    kinds = [(site, depth) for site in ("dry", "wet") for depth in ("top", "sub")]
    labels = short_labels([f"{START}{site}{END}{depth}{END}" for site, depth in kinds], 46)
    assert all(site in label and depth in label for label, (site, depth) in zip(labels, kinds, strict=True))
    assert short_labels(["pH", "soil pH", "soil\tpH", "pH"], 20) == ["pH", "soil pH", "soil pH (2)", "pH"]


def figures(spell):
    """Each figure, with the marks that it must show. `spell` makes a name of a mark."""
    random, n = np.random.default_rng(0), 400
    X = pd.DataFrame(random.normal(size=(n, 2)), columns=[spell("AAA"), spell("BBB")])
    X["kind"] = random.choice([spell("CCC"), spell("DDD")], n)
    score = X.iloc[:, 0] + X.iloc[:, 1] + 3 * (X["kind"] == spell("CCC")) + random.normal(size=n) / 2
    y = pd.Series(np.where(score > 1.5, spell("EEE"), spell("FFF")), name=spell("GGG"))
    forest, glm = hk.ConditionalForestClassifier(30).fit(X, y), hk.BaggedGLM(20).fit(X, score > 1.5)
    found = hk.explain(forest, X, y)
    evidence = X.assign(Response=np.where(score > 1.5, "S", "Q"), side=X.iloc[:, 0] > 0)
    machine = hk.machine_hoh(evidence, attributes=list(X), n_permutations=199, max_depth=2)
    features, levels = ["AAA", "BBB"], ["CCC", "DDD"]
    return found, [
        (forest.plot_importance(), features),
        (found.plot_features(), features + levels),
        (found.plot_network(), features + levels),
        (glm.plot_coefficients(), features),
        (glm.plot_responses(), features + levels),
        (hk.ConditionalTreeClassifier(max_depth=1).fit(X, y).plot(), [*levels, "EEE", "FFF"]),
        (hk.ConditionalTreeRegressor(max_depth=1).fit(X[["kind"]], X.iloc[:, :2]).plot(), features),
        (machine.plot(), levels),
        (machine.stability(5).plot(), features),
        (hk.expert_hoh(evidence, levels=["side", "kind"]).plot_gaps(), levels),
    ]


@pytest.mark.parametrize(
    "spell", [lambda mark: START + mark + END, lambda mark: f"\x00a\x0b{mark}\x1b\uffff"], ids=["long", "odd"]
)
def test_every_figure_tells_names_apart_and_is_valid_xml(spell, tmp_path):
    explanation, drawn = figures(spell)
    for number, (figure, marks) in enumerate(drawn):
        figure.savefig(tmp_path / "figure.svg")
        text = "".join("".join(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext()).split())
        assert [mark for mark in marks if mark not in text] == [], number
    nx.write_graphml(explanation.to_networkx(), tmp_path / "network.graphml")
    assert len(nx.read_graphml(tmp_path / "network.graphml")) == len(explanation.nodes)


def test_text_that_a_plot_passes_on_unseen_is_made_printable(tmp_path):
    figure = Picture()
    axes = figure.subplots()
    axes.bar(["a\x01", "b\udc80"], [1, 2], label="c\x02")
    axes.set_yticks([1], ["d\x03"])
    axes.set(xlabel="e\x04", title="f\x05")
    figure.legend()
    finish(figure, tmp_path / "figure.svg")
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "figure.svg").getroot().itertext()}
    assert {"a", "b\ufffd", "c", "d", "e", "f"} <= texts
