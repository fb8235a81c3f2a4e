import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from hohkit._base.parallel import spread
from hohkit._cli.frame import ROLE, analysis
from hohkit._render.report import Report, Section, Table

CALLS = []


@analysis(positive=True, abundance=True)
@click.option("--study", type=ROLE)
def probe(task, study):
    """Reports what the frame handed over."""
    CALLS.append(task.name)
    if task.y.nunique() < 2:
        raise ValueError(f"{task.response} is constant.")
    warnings.warn("Mind \x1b[2Jthis.", stacklevel=1)
    processes = spread(lambda *_: os.getpid(), None, 2, n_jobs=task.jobs, progress=False, label="")
    values = {"predictors": list(task.X), "positive": task.positive, "processes": processes}
    counts = Table(task.y.value_counts().rename_axis("level").reset_index(), key="counts")
    sections, cautions = [Section("Counts", [counts])], ["Name the <unit> with study=."]
    return Report("Probe", [f"{len(task.y)} rows."], sections=sections, values=values, cautions=cautions)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = np.arange(40)
    table = {"Site": rows + 1, "sp_a": rows % 2, "sp_b": rows % 3, "sp_c": 0, "depth": rows / 4}
    pd.DataFrame({**table, "habitat": np.resize(["=1+1", "../bog", "../bog"], 40)}).to_csv(
        "t.csv", index=False
    )
    CALLS.clear()
    return lambda *words: CliRunner().invoke(probe, ["t.csv", *words], catch_exceptions=False)


def test_identifiers_roles_and_excluded_columns_are_no_predictors(run):
    result = run("--response=sp_a", "--study=habitat", "--exclude=sp_[bc]", "--positive=1", "--json")
    data = json.loads(result.stdout)
    assert (data["predictors"], data["positive"]) == (["depth"], 1)
    assert "identifiers: Site" in data["notes"][-1]
    assert "Site" in json.loads(run("--response=sp_a", "--keep=Site", "--json").stdout)["predictors"]


def test_cautions_stand_above_the_notes_in_every_form_and_in_a_batch(run):
    caution = "Name the <unit> with --study."
    text = run("--response=sp_a", "--out=one.html", "--out=one.json").stdout
    assert text.index("40 rows.") < text.index(f"Caution: {caution}") < text.index("Note: ")
    data = json.loads(Path("one.json").read_text())
    assert data["cautions"] == [caution]
    assert caution not in data["notes"]
    page, escaped = Path("one.html").read_text(), "Name the &lt;unit&gt; with --study."
    assert page.index('class="cautions"') < page.index(escaped) < page.index('class="notes"')

    batch = json.loads(run("--response=sp_a", "--by=habitat", "--out=all", "--json").stdout)
    assert [result["cautions"] for result in batch["results"]] == [[caution]] * 2
    assert Path("all/index.html").read_text().count(escaped) == 2


def test_where_chooses_rows_and_warnings_are_harmless_lines(run):
    text = run("--response=sp_a", "--where=depth >= 5", '--where=habitat=="=1+1"').stdout
    assert "\n7 rows.\n" in text
    assert "Note: Mind \\x1b[2Jthis." in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--response=dept"], "Did you mean 'depth'?"),
        (["--response=sp_a", "--where=habitat=../bug"], "Did you mean '../bog'?"),
        (["--response=sp_a", "--where=habitat>3"], "holds text"),
        (["--response=sp_a", "--positive=2"], "Choose from '0', '1'"),
        (["--response=sp_a", "--out=t.csv"], "it is an input"),
        (["--response=sp_a", "--out=r.docx"], "must end in"),
        (["--response=sp_a", "--out=absent/r.html"], "does not exist"),
        (["--response=sp_a", "--by=depth"], "40 groups"),
    ],
)
def test_bad_input_is_one_message_before_any_work(run, words, message):
    result = run(*words)
    assert (result.exit_code, result.stdout, CALLS, os.listdir()) == (1, "", [], ["t.csv"])
    assert message in result.stderr.splitlines()[-1]


def test_a_batch_goes_on_after_a_failure_and_a_rerun_does_only_what_is_left(run, monkeypatch):
    words = ["--response=sp_*", "--out=results", "--json"]
    result = run(*words)
    first, _, last = json.loads(result.stdout)["results"]
    assert (result.exit_code, last["error"]) == (1, "sp_c is constant.")
    assert first["predictors"] == ["depth", "habitat"]
    assert {"index.html", "sp_a.html", "sp_b.csv"} <= set(os.listdir("results"))

    def rerun(*more):
        CALLS.clear()
        run(*words, *more)
        return CALLS

    assert rerun("--jobs=1") == ["sp_c"]
    pd.read_csv("t.csv").assign(sp_c=np.arange(40) % 4).to_csv("t.csv", index=False)
    Path("results/sp_b.csv").unlink()
    assert rerun() == ["sp_b", "sp_c"]
    assert rerun() == []
    with monkeypatch.context() as patch:
        patch.setattr("hohkit._cli.frame.batch.__version__", "99")
        assert len(rerun()) == 3
    assert rerun("--fresh") == rerun("--seed=1") == ["sp_a", "sp_b", "sp_c"]


def test_groups_share_one_report_and_one_table_also_after_a_rerun(run):
    for _ in range(2):
        run("--response=sp_a", "--by=habitat", "--out=r.html", "--out=r.csv", "--out=each")
        assert Path("r.html").read_text(encoding="utf-8").count("<article>") == 2
        assert pd.read_csv("r.csv").groupby("habitat")["count"].sum().to_dict() == {"'=1+1": 14, "../bog": 26}
    assert len(CALLS) == 2
    assert {"bog.html", "1_1.html"} <= set(os.listdir("each"))


def test_metadata_columns_are_predictors_only_when_kept(run):
    Path("t.csv").write_text("taxon,a,b\nk__B;g__G,1,2\nk__B;g__H,3,4\n")
    Path("m.csv").write_text("id,ill,score,age\nb,y,9,30\na,n,1,40\n")
    result = run("--metadata=m.csv", "--response=ill", "--keep=age", "--json")
    assert json.loads(result.stdout)["predictors"] == ["age", "g__G", "g__H"]


def test_scheduler_computes_on_the_cluster(run):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        result = run("--response=sp_a", "--json", "--scheduler", cluster.scheduler_address)
    assert os.getpid() not in json.loads(result.stdout)["processes"]


def test_ctrl_c_while_writing_leaves_the_older_file(run, monkeypatch):
    def interrupted(table, path, **_):
        Path(path).write_text("half")
        raise KeyboardInterrupt

    Path("r.csv").write_text("older")
    monkeypatch.setattr(pd.DataFrame, "to_csv", interrupted)
    assert run("--response=sp_a", "--out=r.csv").exit_code == 1
    assert (sorted(os.listdir()), Path("r.csv").read_text()) == (["r.csv", "t.csv"], "older")


def test_a_closed_pipe_and_an_ascii_terminal_cost_no_file(tmp_path):
    (tmp_path / "t.csv").write_text("y,x,place\n" + "S,a,Aé\nQ,b,Aé\nS,a,Bø\nQ,b,Bø\n" * 15, encoding="utf-8")
    command = [sys.executable, "-m", "hohkit", "hoh", "t.csv", "--response=y", "--by=place", "--out=r.csv"]
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.returncode == 0, result.stderr
    assert set(pd.read_csv(tmp_path / "r.csv")["place"]) == {"Aé", "Bø"}


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hohkit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "hoh" in result.stdout
    assert "numpy" not in result.stderr


def test_a_response_in_an_abundance_table_is_no_taxon(run):
    Path("t.csv").write_text("ill,ant,bee\n0,1,3\n1,5,5\n")
    result = json.loads(run("--taxa-in=columns", "--response=ill", "--json").stdout)
    assert (result["predictors"], [row["level"] for row in result["counts"]]) == (["ant", "bee"], [0, 1])


def test_an_excluded_column_may_be_unreadable(run):
    Path("t.csv").write_text("y,x,mass\n0,1,2.5\n1,2,lost\n1,3,3.5\n")
    assert "'lost'" in run("--response=y").stderr
    assert run("--response=y", "--exclude=mass").exit_code == 0


def test_a_message_of_the_library_names_the_commands_flag(hohkit_command, tmp_path):
    (tmp_path / "t.csv").write_text(
        "Response,decimal=\n" + "".join(f"S,0{day}/02/2024\n" for day in range(1, 9))
    )
    message = hohkit_command("hoh", "t.csv").stderr
    assert "--date-order" in message
    assert "'decimal='" in message
