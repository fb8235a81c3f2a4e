"""Pictures, the report and the command."""

import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.backends.backend_agg import FigureCanvasAgg
from sklearn.ensemble import RandomForestClassifier

import hohkit as hk
from hohkit._cli import main


@pytest.mark.parametrize("depth", [1, 2])
def test_a_hundred_long_names_never_overlap(depth):
    random = np.random.default_rng(0)
    names = [f"s__Candidatus_Methanomassiliicoccus_intestinalis_$x^{j}$" for j in range(100)]
    X = pd.DataFrame(random.normal(size=(500, 100)), columns=names)
    y = pd.Series(np.where(X.sum(axis=1) > 0, "ill", "healthy"), name="status")
    forest = RandomForestClassifier(600 // depth**2, max_depth=depth, max_features=1, random_state=0).fit(
        X, y
    )
    ex = hk.explain(forest, X, y, resamples=None, significance=None, max_decay=0)
    assert ex.edges.empty == (depth == 1)
    for figure in (ex.plot_network(), ex.plot_features()):
        axes, renderer = figure.axes[0], FigureCanvasAgg(figure).get_renderer()
        labels = [text for text in axes.texts + axes.get_yticklabels() if "Candidatus" in text.get_text()]
        boxes = [label.get_window_extent(renderer) for label in labels]
        assert len(boxes) > 50
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        assert "status = ill" in figure.axes[-1].get_title()


def test_a_click_lists_the_decisions_of_a_node(ex):
    figure = next(block for block in ex.report().blocks() if getattr(block, "links", None))
    name = next(name for name in figure.links if name.startswith("node"))
    rows = re.search(rf'data-link="{name}"[^>]*data-rows="([^"]*)"', ex.to_html())[1].split()
    node = tuple(ex.nodes.iloc[int(name.removeprefix("node-")), :2])
    holders = np.flatnonzero([node in rule for rule in ex.decisions["conditions"]])
    assert figure.table.frame.index[list(map(int, rows))].tolist() == holders.tolist()


def sparse_taxa(n_causes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame((rng.random((1500, 12)) < 0.45) * rng.lognormal(size=(1500, 12))).add_prefix("otu")
    y = pd.Series(
        (X.iloc[:, :n_causes] > 0).sum(axis=1) + rng.normal(0, 0.4, 1500) > n_causes * 0.45, name="ill"
    )
    return X, y, hk.explain(hk.ConditionalForestClassifier(40).fit(X, y), X, y, bins=2, resamples=20)


def test_people_read_present_and_absent_and_a_mirror_image_once():
    X, y, found = sparse_taxa(1)
    assert set(found.decisions["conditions"]) == {(("otu0", "low"),), (("otu0", "high"),)}
    assert set(found.decisions["rule"]) == {"otu0 is absent", "otu0 is present"}
    assert found.decisions["rule"][found.distinct].tolist() == ["otu0 is present"]
    report, page = found.report(), found.to_html()
    assert "1 decision on" in " ".join(report.findings)
    assert page.count("<td>otu0 is ") == 1
    assert not re.search(r">(low|high)\b", page)
    assert "No network is drawn" in page
    assert len(report.keyed_tables()["decisions"]) == 2

    shown = next(block for block in report.blocks() if getattr(block, "key", "") == "decisions").frame.iloc[0]
    covered = found.covers(X, found.distinct)[:, 0]
    assert (shown["prediction"], shown["otherwise"]) == pytest.approx((y[covered].mean(), y[~covered].mean()))


def test_a_report_draws_only_a_network_that_can_be_followed():
    X, _, found = sparse_taxa(6)
    np.testing.assert_allclose(found.covers(X).mean(axis=0), found.decisions["support"])
    links = next(block for block in found.report().blocks() if getattr(block, "links", None)).links
    edges = found.edges.iloc[[int(name[5:]) for name in links if name.startswith("edge")]]
    nodes = found.nodes.iloc[[int(name[5:]) for name in links if name.startswith("node")]]
    assert len(edges) <= 15 < len(found.edges)
    ends = {end for side in (edges.iloc[:, :2], edges.iloc[:, 2:4]) for end in side.itertuples(False, None)}
    assert ends == set(nodes.iloc[:, :2].itertuples(False, None))


def run(table, folder, *options):
    table.to_csv(folder / "table.csv", index=False)
    arguments = ["explain", folder / "table.csv", "--response", "y", "--trees", 60, *options]
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_the_command_leads_with_accuracy_and_keeps_text_as_text(fitted, tmp_path):
    _, X, y = fitted
    table = X.assign(y=y, group=X.group.cat.rename_categories({"d": "<script>alert(1)</script>"}))
    result = json.loads(run(table, tmp_path, "--json", "--out", tmp_path / "report.html").stdout)
    assert result["findings"][0].startswith("On held-out rows")
    assert result["held_out"]["auc"] > 0.8
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;alert" in page
    assert "<script>alert" not in page


@pytest.mark.parametrize("response", ["classes", "numbers"])
def test_the_command_says_when_there_is_nothing_to_explain(fitted, tmp_path, response):
    noise = np.random.default_rng(0).normal(size=600)
    table = fitted[1].assign(y=noise > 0 if response == "classes" else noise)
    assert "There is nothing to explain" in run(table, tmp_path, "--out", tmp_path / "report.html").stdout


def test_the_command_takes_a_saved_model(fitted, tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    _, X, y = fitted
    lightgbm.LGBMClassifier(n_estimators=7, verbose=-1).fit(X, y).booster_.save_model(tmp_path / "model.txt")
    result = json.loads(run(X.assign(y=y), tmp_path, "--model", tmp_path / "model.txt", "--json").stdout)
    assert result["settings"]["trees"] == 7
    assert result["features"][0]["feature"] == "group"


def test_the_command_asks_which_class(fitted, tmp_path):
    table = fitted[1].rename(columns={"group": "y"}).assign(V1=lambda X: X.y == "b")
    assert "--positive" in run(table, tmp_path).stderr
    assert "V1 is True" in run(table, tmp_path, "--positive", "b").stdout
