"""Only the columns that a command uses can stop it."""

import json
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hohkit as hk
from hohkit._cli.frame import ROLE, analysis
from hohkit._render.report import Report

ROWS = np.arange(60)
REVIEW = pd.DataFrame(
    {
        "Plots": [n if n % 9 else "about 3" for n in ROWS * 7],
        "Nitrate": [n / 4 if n % 7 else "ND" for n in ROWS],
        "Notes": "x",
        "Again": "y",
        "Habitat": np.resize(["wet", "dry"], 60),
        "Response": np.resize([*"SQ"], 60),
    }
).rename(columns={"Again": "Notes"})


@analysis(abundance=True)
@click.option("--groups", type=ROLE)
def probe(task, groups):
    """Reports what the frame handed over."""
    return Report("Probe", ["Done."], values={"X": list(task.X), "last": task.table.iloc[-1].to_dict()})


@pytest.fixture
def hoh(hohkit_command):
    REVIEW.to_csv("review.csv", index=False)
    Path("plan.toml").write_text('levels = ["Habitat"]')
    Path("bad.toml").write_text('levels = [{attribute = "Plots", bins = 2}]')
    return lambda *words: hohkit_command("hoh", "review.csv", *words, "--json")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--levels", "Habitat"], []),
        (["--attribute", "Habitat"], []),
        (["--expert", "plan.toml"], []),
        (["--exclude", "Plots,N*"], []),
        (["--exclude", "Plots, Notes", "--zero", "ND"], []),
        ([], ["Plots", "Nitrate", "Notes"]),
        (["--levels", "Habitat", "--grow", "--exclude", "Notes"], ["Plots", "Nitrate"]),
        (["--levels", "Plots", "--weights", "Nitrate"], ["Plots", "Nitrate"]),
        (["--levels", "Habitat", "--where", "Nitrate > 2"], ["Nitrate"]),
        (["--expert", "bad.toml"], ["Plots"]),
    ],
)
def test_one_message_names_the_unclear_columns_that_are_used(hoh, words, named):
    result = hoh(*words)
    assert result.exit_code == bool(named), result.stderr
    assert [name for name in ("Plots", "Nitrate", "Notes") if repr(name) in result.stderr] == named


def test_a_list_with_commas_is_a_repeated_option(hoh):
    apart = hoh("--exclude", "Plots", "--exclude", "Nitrate", "--exclude", "Notes")
    assert json.loads(hoh("--exclude", "Plots,Nitrate,Notes").stdout) == json.loads(apart.stdout)


def run(*words):
    result = CliRunner().invoke(probe, [*words, "--json"], catch_exceptions=False)
    return json.loads(result.stdout) if result.exit_code == 0 else result.stderr


@pytest.mark.usefixtures("hohkit_command")
def test_unclear_metadata_stays_as_text_and_the_report_tells_of_shares():
    Path("reports").mkdir()
    for name in "abc":
        Path(f"reports/{name}.txt").write_text("d__B\t9\nd__B|g__G\t3\n")
    Path("m.csv").write_text(f"id,ill,age,person\na,y,30,{2**53}\nb,n,40,{2**53}\nc,n,old,{2**53 + 1}\n")
    words = "reports", "--metadata=m.csv", "--response=ill"
    result = run(*words)
    assert result["last"] == {
        "ill": "n",
        "age": "old",
        "person": str(2**53 + 1),
        "g__G": pytest.approx(1 / 3),
    }
    assert "divided by each sample's total" in " ".join(result["notes"])
    assert run(*words, "--counts")["last"]["g__G"] == 3
    assert "m.csv. Column 'age'" in run(*words, "--keep=age")


@pytest.mark.usefixtures("hohkit_command")
def test_an_unreadable_taxon_can_be_excluded():
    Path("t.csv").write_text("ill,ant,bee,wasp\n0,1,3,1\n1,5,5,many\n1,5,5,2\n")
    words = "t.csv", "--taxa-in=columns", "--response=ill"
    assert "'wasp'" in run(*words)
    assert run(*words, "--exclude=wasp")["X"] == ["ant", "bee"]


def test_further_tables_need_only_their_used_columns_to_be_clear(hohkit_command):
    random = np.random.default_rng(0)
    sites = pd.DataFrame({"rain": random.random(60), "heat": random.random(60)})
    sites.assign(count=REVIEW["Plots"]).to_csv("records.csv", index=False)
    sites.assign(rain=sites["rain"] / 2, nitrate=REVIEW["Nitrate"]).to_csv("background.csv", index=False)
    words = "sdm", "records.csv", "--background", "background.csv", "--models", 5, "--no-forest"
    assert hohkit_command(*words).exit_code == 0
    sites.assign(rain=REVIEW["Nitrate"]).to_csv("background.csv", index=False)
    assert "background.csv. Column 'rain'" in hohkit_command(*words).stderr


@pytest.mark.parametrize("levels", [["low", "high"], [20, 10]])
@pytest.mark.parametrize("ordered", [False, True])
def test_an_arrow_dictionary_is_a_category(levels, ordered):
    import pyarrow

    plain = pd.DataFrame({"a": pd.Categorical([*levels, None] * 20, levels, ordered)})
    arrow = pd.DataFrame({"a": pd.arrays.ArrowExtensionArray(pyarrow.array(plain["a"]))})
    y = np.resize([0, 1, 1], 60)
    for fit in (
        lambda X: hk.ConditionalTreeClassifier().fit(X, y).splits_,
        lambda X: pd.DataFrame(hk.ConditionalForestClassifier(5).fit(X, y).predict_proba(X)),
        lambda X: (
            hk.ConditionalTreeClassifier()
            .fit(pd.DataFrame({"y": y[y >= 0]})[X["a"].notna()], X["a"].dropna())
            .splits_
        ),
        lambda X: hk.machine_hoh(X.assign(Response=np.resize([*"SQQ"], 60))).nodes,
        lambda X: hk.expert_hoh(X.assign(Response=np.resize([*"SQQ"], 60)), levels="a").nodes,
    ):
        pd.testing.assert_frame_equal(fit(arrow), fit(plain))
