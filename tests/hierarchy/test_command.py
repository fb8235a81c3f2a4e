import json

import pytest

import hohkit as hk
from shared_data import shared_path


@pytest.fixture
def hoh(hohkit_command, evidence, tmp_path):
    evidence.to_csv(tmp_path / "tests.csv", index=False)
    return lambda *options: hohkit_command("hoh", "tests.csv", *options)


def data_of(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_opening_command_prints_and_draws(hohkit_command, tmp_path):
    outputs = [word for suffix in ("png", "svg", "pdf") for word in ("--out", f"hierarchy.{suffix}")]
    result = hohkit_command(
        "hoh", shared_path("data/enemy_release/evidence.csv"), "--response", "Response", *outputs
    )
    assert "24 tests: 20 / 1 / 3; 83% supported" in result.stdout
    assert len(list(tmp_path.glob("hierarchy.*"))) == 3
    assert "Asia: Asia" in (tmp_path / "hierarchy.svg").read_text()


def test_options_reach_the_analysis(hoh, evidence):
    data = data_of(
        hoh("--study", "Article", "--weights", "Replicates", "--alpha", 0.2, "--seed", 3, "--json")
    )
    expected = hk.machine_hoh(evidence, study="Article", weights="Replicates", alpha=0.2, random_state=3)
    assert data["nodes"] == json.loads(expected.to_json())["nodes"]
    assert data["methods"] == expected.methods()


def test_an_experts_levels_and_file(hoh, tmp_path):
    (tmp_path / "plan.toml").write_text('levels = ["Habitat"]\nweights = "Replicates"')
    assert len(data_of(hoh("--levels", "Habitat,Method", "--json"))["nodes"]) == 10
    assert data_of(hoh("--expert", "plan.toml", "--json"))["settings"]["weights"] == "Replicates"
    grown = data_of(hoh("--expert", "plan.toml", "--grow", "--stability", 20, "--json"))
    assert grown["attribute_stability"][0]["attribute"] == "Method"
    assert "Replicates" not in [row["attribute"] for row in grown["attribute_stability"]]
    assert (
        "Only the machine uses Method"
        in hoh("--levels", "Habitat", "--compare", "--permutations", 199).stdout
    )


def test_attributes_can_be_chosen_and_articles_never_split(hoh, evidence, tmp_path):
    evidence.assign(Paper=evidence["Response"] + evidence["Method"]).to_csv(
        tmp_path / "tests.csv", index=False
    )
    data = data_of(hoh("--json"))
    assert data["left_out"]["Paper"] == "identifier"
    assert data["nodes"][0]["feature"] == "Habitat"
    assert data_of(hoh("--keep", "Paper", "--json"))["nodes"][0]["feature"] == "Paper"
    assert "Habitat" not in data_of(hoh("--exclude", "Habitat", "--json"))["settings"]["attributes"]
    assert data_of(hoh("--attribute", "Method", "--json"))["nodes"][0]["feature"] == "Method"


def test_verdicts_are_mapped(hoh):
    root = data_of(hoh("--verdict", "inconsistent=none", "--json"))["nodes"][0]
    assert root["inconsistent"] == 0 < root["supported"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--levels", "Habitt"], "Did you mean 'Habitat'"),
        (["--response", "Taxon"], "not a known verdict"),
        (["--grow"], "--levels or --expert"),
        (["--verdict", "yes"], "VALUE=VERDICT"),
        (["--alpha", "2"], "alpha must be"),
    ],
)
def test_bad_input_is_one_message(hoh, options, message):
    result = hoh(*options)
    assert result.exit_code != 0
    assert message in result.stderr


def test_one_hierarchy_for_each_hypothesis(hohkit_command):
    path = shared_path("data/invasion_hypotheses/evidence.csv")
    options = (
        "--response support_for_hypothesis --by hypothesis --study publication --permutations 499 --json"
    )
    results = data_of(hohkit_command("hoh", path, *options.split()))["results"]
    assert [result["error"] for result in results] == [None] * 10
    assert sum(result["nodes"][0]["n"] for result in results) == 1236
    assert not {node["feature"] for result in results for node in result["nodes"]} & {
        "Title",
        "DOI",
        "study",
        "index",
    }


def test_clicking_a_node_lists_its_studies(hoh, evidence, tmp_path, open_report):
    hoh("--study", "Article", "--out", "report.html")
    page = open_report(tmp_path / "report.html")
    page.locator('[data-link="node-1"]').click()
    listed = page.locator(".linked tbody tr:visible td:first-child").all_inner_texts()
    assert listed == evidence.query("Habitat == 'freshwater'")["Article"].tolist()


def test_groups_blocks_and_covariates_reach_the_analysis(hoh, evidence):
    found = data_of(hoh("--json"))
    assert found["settings"]["study"] == "Article"
    assert data_of(hoh("--groups", "Article", "--json"))["nodes"] == found["nodes"]
    assert "articles" not in data_of(hoh("--no-groups", "--json"))["nodes"][0]
    assert "not both" in hoh("--no-groups", "--study", "Article").stderr
    data = data_of(hoh("--blocks", "Habitat", "--covariate", "Year", "--covariate", "Taxon", "--json"))
    expected = hk.machine_hoh(evidence, blocks="Habitat", covariates=["Year", "Taxon"])
    assert data["nodes"] == json.loads(expected.to_json())["nodes"]
    assert data["nodes"][0]["feature"] == "Method"
    assert "within each Habitat. Findings hold given Year and Taxon." in data["findings"][0]
