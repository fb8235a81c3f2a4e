import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from shared_data import shared_path

HOSTILE = ["<script>alert(1)</script>", "=1+1", "$x^2$"]
TYPED = {
    "hoh invasion_hypotheses/evidence.csv --response support_for_hypothesis --by hypothesis "
    "--study publication": (10, "Enemy release"),
    "explain gut/abundance.csv.gz --response methanogens": (1, "AUC"),
    "explain cirrhosis/raw_taxatable.txt.gz --metadata cirrhosis/raw_mapping.txt --response Cirrhotic "
    "--positive Cirrhosis": (1, "Veillonella"),
    "sdm eel/train.csv --response Angaus": (1, "SegSumT"),
    # Two of the nine learners, to keep the tests quick.
    "compare eel/train.csv --response Angaus --model glm --model cart": (1, "identifiers: Site"),
}


@pytest.mark.parametrize("line", TYPED, ids=lambda line: line.split()[1])
def test_from_a_file_to_a_report(hohkit_command, open_report, line):
    words = [shared_path(f"data/{word}") if "/" in word else word for word in line.split()]
    result = hohkit_command(*words, "--out", "report.html")
    assert result.exit_code == 0, result.stderr
    page, (n_analyses, phrase) = open_report(Path("report.html")), TYPED[line]
    assert page.locator("article:has(.findings):has(svg):has(table)").count() == n_analyses
    assert phrase in page.locator("main").text_content()
    assert "MELD" not in "".join(
        page.locator("section:not(:has(h2:text('Confounding'))) table").all_text_contents()
    )


@pytest.mark.parametrize("command", ["hoh", "explain", "sdm"])
def test_hostile_levels_stay_text(hohkit_command, open_report, command):
    random = np.random.default_rng(0)
    level = random.integers(3, size=600)
    hit = random.random(600) < np.array([0.05, 0.5, 0.95])[level]
    response = np.where(hit, "S", "Q") if command == "hoh" else hit.astype(int)
    table = {"y": response, "=kind": np.array(HOSTILE)[level], "noise": random.normal(size=600)}
    pd.DataFrame(table).to_csv("t.csv", index=False)
    result = hohkit_command(command, "t.csv", "--response=y", "--out=r.html", "--out=r.csv", "--out=r.svg")
    assert result.exit_code == 0, result.stderr

    page = open_report(Path("r.html"))
    assert page.locator("script").count() == 1
    assert sum(name in page.locator("main").text_content() for name in HOSTILE) >= 2
    assert not pd.read_csv("r.csv", dtype=str).stack().str.startswith("=", na=False).any()
    if command != "sdm":
        assert "$x^2$" in "".join(ElementTree.parse("r.svg").getroot().itertext())


def test_demo_shows_each_method(hohkit_command, open_report):
    results = json.loads(hohkit_command("demo", "--json", "--out", "demo.html").stdout)["results"]
    assert "Habitat" in " ".join(results[0]["findings"])
    assert {node["feature"] for node in results[1]["nodes"]} == {"Setting", "Nitrogen", None}
    assert open_report(Path("demo.html")).locator("article:has(svg)").count() == len(results) == 4
