"""What a batch says about its analyses together, and what it leaves on disk."""

import json
import os
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import false_discovery_control

from hohkit._base.files import write_text, written_whole
from hohkit._cli.frame import OUTPUT, analysis
from hohkit._cli.frame.index import Index
from hohkit._cli.frame.outcome import Outcome
from hohkit._render.report import Report, Section, Table

P_VALUES = {"strong": 0.0001, "lucky": 0.04, "flat": 0.5, "weak": 0.3, "untested": np.nan}
#: What happens during an analysis, by its name.
EVENTS = {}


def report_of(task, command, extra=None):
    if extra:
        write_text(task.name, extra)
    EVENTS.pop(task.name, lambda: None)()
    p_value = task.table["p"].iloc[0]
    if p_value > 1 or task.seed == 13:
        raise ValueError("No good.")
    table = Table(pd.DataFrame({"command": [command]}), key="rows")
    return Report(command, [f"p is {p_value}."], sections=[Section("Rows", [table])], p_value=p_value)


@analysis()
@click.option("--extra", type=OUTPUT)
def first(task, extra):
    return report_of(task, "first", extra)


@analysis()
def second(task):
    return report_of(task, "second")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(p_values, *words, command=first):
        pd.DataFrame({"topic": [*p_values] * 2, "p": [*p_values.values()] * 2, "y": 1}).to_csv(
            "t.csv", index=False
        )
        typed = ["t.csv", "--response=y", "--by=topic", "--keep=p", *words]
        return CliRunner().invoke(command, typed, catch_exceptions=False)

    return call


def on_disk():
    return {path.as_posix() for path in Path().rglob("*") if path.is_file() and ".hohkit" not in str(path)}


def test_the_index_says_which_findings_survive_also_from_the_record(run, open_report):
    for skips in (False, True):
        result = run(P_VALUES | {"broken": 2}, "--out=all", "--out=r.csv", "--out=r.json", "--out=r.html")
        assert ("skipped" in result.stderr) == skips
        data, table = json.loads(Path("r.json").read_text()), pd.read_csv("r.csv", keep_default_na=False)
        assert data["findings"] == [
            "1 finding survives the number of analyses (4), at a false discovery rate of 5%: strong.",
            "Significant only when taken alone, and so not to be reported: lucky.",
            "Not counted, as nothing was tested: untested.",
        ]
        assert result.stdout.splitlines()[-3:] == data["findings"]
        found = {each["name"]: (each["p_batch"], each["survives"]) for each in data["results"]}
        assert (found["strong"], found["lucky"]) == ((0.0004, True), (0.08, False))
        assert found["broken"] == found["untested"] == (None, None)
        assert table.set_index("topic")["survives"][["strong", "lucky", "untested"]].tolist() == [
            "True",
            "False",
            "",
        ]
    for path in ("all/index.html", "r.html"):
        page = open_report(Path(path))
        assert page.locator("header .findings li").all_text_contents() == data["findings"]
        assert (
            page.locator("dt:text-is('lucky') + dd, dt:has(:text-is('lucky')) + dd")
            .inner_text()
            .startswith("Does not")
        )


def test_noise_seldom_survives_and_the_adjustment_is_scipys():
    def standings(p_values):
        outcomes = [Outcome(str(at), data={"p_value": p}) for at, p in enumerate(p_values)]
        return Index("", [], outcomes).standings.values()

    batches = np.random.default_rng(0).random((1000, 20))
    assert 0.03 < np.mean([any(each.survives for each in standings(batch)) for batch in batches]) < 0.07
    mixed = (batches[0] ** 4).round(2)
    assert [each.adjusted for each in standings(mixed)] == pytest.approx(false_discovery_control(mixed))


def test_results_that_have_failed_or_gone_are_removed_and_nothing_else(run):
    words = ["--out=all", "--out=figure.svg", "--extra=map.txt"]
    run({"a": 0.1, "b": 0.1, "c": 0.1, "d": 0.1}, *words)
    for path in ("all/c.txt", "figure-mine.svg", "all/d.csv"):
        Path(path).write_text("mine")
    result = run({"a": 0.1, "b": 2}, *words)
    mine = {"t.csv", "all/c.txt", "figure-mine.svg", "all/d.csv"}
    assert on_disk() - mine == {
        "all/index.html",
        "all/a.html",
        "all/a.json",
        "all/a.csv",
        "figure-a.svg",
        "map-a.txt",
    }
    assert mine <= on_disk()
    assert "have been changed or are inputs: 'all/d.csv'" in result.stderr.replace("\\\\", "/")
    assert len(list(Path("all/.hohkit").glob("*.json"))) == 1


def test_a_batch_that_is_narrowed_is_still_the_same_batch(run):
    run({"a": 0.1, "b": 0.1}, "--out=all")
    assert "Removed" in run({"a": 0.1, "b": 0.1}, "--out=all", "--where=topic=a").stderr
    assert on_disk() == {"t.csv", "all/index.html", "all/a.html", "all/a.json", "all/a.csv"}


def test_files_of_an_option_that_was_dropped_stay_while_their_analysis_does(run):
    run({"a": 0.1, "b": 0.1}, "--out=report.html", "--out=all", "--extra=all/map.txt")
    Path("all").rename("moved")
    run({"a": 0.1}, "--out=moved")
    assert sorted(os.listdir("moved")) == [
        ".hohkit",
        ".map.txt.hohkit",
        "a.csv",
        "a.html",
        "a.json",
        "index.html",
        "map-a.txt",
    ]


def test_an_interrupted_run_is_cleared_up_too(run):
    def interrupt():
        raise KeyboardInterrupt

    EVENTS["c"] = interrupt
    run({"a": 0.1, "b": 0.1, "c": 0.1}, "--out=all")
    assert "all/b.html" in on_disk()
    run({"a": 0.1}, "--out=all")
    assert "all/b.html" not in on_disk()


def test_a_name_that_falls_free_does_not_link_to_the_old_result(run):
    run({"a b": 0.1, "a/b": 0.2}, "--out=all")
    run({"a/b": 0.2}, "--out=all")
    assert [json.loads(path.read_text())["p_value"] for path in Path("all").glob("*.json")] == [0.2]


def test_other_batches_in_the_folder_stay(run):
    run({"a": 0.1, "b": 0.1}, "--out=all")
    before = on_disk()
    run({"a": 0.1}, "--out=all", command=second)
    run({"c": 0.1}, "--out=all", "--where=y=1")
    assert before < on_disk()


def test_when_all_fail_only_new_data_remove_the_old_results(run):
    run({"a": 0.1, "b": 0.1}, "--out=all")
    before = on_disk()
    assert run({"a": 0.1, "b": 0.1}, "--out=all", "--seed=13").exit_code == 1
    assert on_disk() == before
    run({"a": 2, "b": 2}, "--out=all", "--out=r.csv")
    assert on_disk() == {"t.csv", "r.csv", "all/index.html"}


def test_a_full_disk_removes_nothing(run):
    def fill():
        with written_whole("all/b.html"):
            raise OSError(28, "No space left on device")

    run({"a": 0.1, "b": 0.1}, "--out=all")
    before, EVENTS["b"] = on_disk(), fill
    assert "b.html: No space left" in run({"a": 0.2, "b": 0.2}, "--out=all").stderr
    assert on_disk() == before


@pytest.mark.parametrize("moment", ["a later analysis", "the record"])
def test_two_commands_at_once_leave_each_its_own_results(run, moment, monkeypatch):
    from hohkit._cli.frame.journal import Journal

    def other():
        run(topics, "--out=all", command=second)

    def record(*arguments, original=Journal.record):
        monkeypatch.setattr(Journal, "record", original)
        other()
        original(*arguments)

    topics = {"a": 0.1, "b": 0.1}
    if moment == "the record":
        monkeypatch.setattr(Journal, "record", record)
    else:
        EVENTS["b"] = other
    for command in (first, second, first):
        run(topics, "--out=all", command=command)
        assert {json.loads(path.read_text())["title"] for path in Path("all").glob("*.json")} == {
            command.name
        }
