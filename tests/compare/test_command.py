import json

from click.testing import CliRunner

from hohkit import datasets
from hohkit._cli import main
from hohkit._compare.learners import LEARNERS


def run(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)])


def test_from_a_file_to_a_report(tmp_path):
    file, page = tmp_path / "evidence.csv", tmp_path / "report.html"
    datasets.make_evidence().to_csv(file, index=False)
    options = ["--response", "Response", "--groups", "Article", "--model", "conditional_tree", "--jobs", 1]
    outcome = run(file, *options, "--metric", "brier", "--json", "--out", page)
    assert outcome.exit_code == 0, outcome.output
    data = json.loads(outcome.stdout)
    assert [row["model"] for row in data["ranking"]] == ["conditional_tree", "baseline"]
    assert "7 predictors" in data["findings"][-1]
    assert "200 groups kept in one fold" in page.read_text(encoding="utf-8")
    mistyped = run(file, *options, "--model", "smv")
    assert mistyped.exit_code == 1
    assert "Did you mean 'svm'" in mistyped.output


def test_help_names_every_learner():
    assert all(name in run("--help").output for name in LEARNERS if name != "baseline")
