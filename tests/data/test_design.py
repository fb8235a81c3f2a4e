"""Groups, blocks and covariates: given, found, and paired with the rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import hohkit as hk
from hohkit._data.design import Partition
from hohkit._data.roles import find_design
from shared_data import shared_path

PERSON = np.repeat(np.arange(60), 5)


def found(metadata, y, X=None):
    X = pd.DataFrame({"a": np.linspace(0.1, 0.9, len(y))}) if X is None else X
    return find_design(X, pd.Series(y, name="y"), metadata=pd.DataFrame(metadata)).settings()


@pytest.mark.parametrize("labels", [[f"P{i}" for i in PERSON], PERSON * 7 + 100], ids=["text", "numbers"])
@pytest.mark.parametrize("kind", ["classes", "numbers", "sorted classes"])
def test_a_unit_is_found_whatever_its_name(labels, kind):
    rng = np.random.default_rng(0)
    y = {
        "classes": rng.choice(["ill", "well"], 60)[PERSON],
        "numbers": rng.normal(size=60)[PERSON] + rng.normal(size=300),
        "sorted classes": PERSON < 30,
    }[kind]
    metadata = {"ward": rng.integers(40, size=300), "weight": rng.integers(50, 90, 60)[PERSON], "xq": labels}
    assert found(metadata, y)["groups"] == "xq"


def test_the_coarser_unit_wins_where_it_agrees_too():
    rng = np.random.default_rng(1)
    y = 2 * rng.normal(size=20)[PERSON // 3] + rng.normal(size=60)[PERSON] + 0.1 * rng.normal(size=300)
    assert found({"mouse": PERSON.astype(str), "box": (PERSON // 3).astype(str)}, y)["groups"] == "box"


def test_independent_rows_have_no_unit():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        years = rng.integers(20, 80, 300)
        metadata = {"tenure": years, "town": rng.integers(50, size=300).astype(str), "id": np.arange(300)}
        assert found(metadata, rng.random(300) < expit((years - 50) / 5))["groups"] is None


def test_studies_and_batches_are_blocks_but_a_restated_response_is_not():
    y = np.arange(300) % 2
    metadata = {"Study": PERSON // 20, "seq_batch": PERSON % 2, "cohort": np.where(y, "case", "control")}
    assert found(metadata, y)["blocks"] == "Study and seq_batch"
    assert found({"study_condition": PERSON // 20, "Study ID": np.arange(300)}, y)["blocks"] is None


def test_covariates_are_age_sex_and_the_metadata_among_the_predictors():
    rng = np.random.default_rng(0)
    metadata = pd.DataFrame(rng.normal(size=(300, 3)), columns=["Age", "stool_pH", "CRP"])
    X = pd.DataFrame({"g__Blautia": rng.random(300), "stool_pH": metadata["stool_pH"]})
    assert found(metadata, rng.random(300) < 0.5, X)["covariates"] == ["stool_pH", "Age"]


def test_the_people_and_studies_of_real_metadata_are_found():
    hmp2 = pd.read_csv(shared_path("data/hmp2/metadata.tsv.gz"), sep="\t").rename(columns={"subject": "q"})
    assert found(hmp2.drop(columns="diagnosis"), hmp2["diagnosis"])["groups"] == "q"
    crc = pd.read_csv(shared_path("data/colorectal/metadata.tsv"), sep="\t")
    assert found(crc.drop(columns="study_condition"), crc["study_condition"]) == {
        "groups": None,
        "blocks": "study",
        "covariates": ["age", "gender"],
    }


def test_blank_labels_mean_as_above_or_are_one_group():
    above = Partition.of(pd.Series(["Ames", None, "", "Bell", '"', "Cole"], name="Article"), mend=True)
    assert above.codes.tolist() == [0, 0, 0, 1, 1, 2]
    assert "same as above" in above.note
    scattered = Partition.of(pd.Series(["Ames", "ames", None, "Bell", "Bell", None]), mend=True)
    assert scattered.codes.tolist() == [0, 0, 1, 2, 2, 1]


@pytest.mark.parametrize("argument", ["y", "sample_weight", "groups", "blocks", "covariates"])
@pytest.mark.parametrize("names", [[f"S{i}" for i in range(60)], range(60)])
def test_an_index_in_another_order_is_refused(argument, names):
    X = pd.DataFrame({"a": np.arange(60.0)}, names)
    values = pd.Series(np.arange(60) % 2 + 1, names)
    arguments = {"y": values, argument: values[::-1]}
    for call in (hk.ConditionalTreeClassifier().fit, hk.independence_test):
        with pytest.raises(ValueError, match=rf"{argument}\.loc\[X\.index\].*{argument}\.to_numpy"):
            call(X, **arguments)


def test_fresh_row_numbers_pair_with_filtered_rows_by_position():
    X = pd.DataFrame({"a": np.arange(100.0)}).drop(index=[3, 50])
    assert hk.ConditionalTreeClassifier().fit(X, pd.Series(X.a.to_numpy() > 40)).n_leaves_ == 2


def splits(make, runs=100):
    count = 0
    for seed in range(runs):
        X, y, roles = make(np.random.default_rng(seed))
        count += hk.ConditionalTreeRegressor(max_depth=1, n_permutations=999).fit(X, y, **roles).n_leaves_ > 1
    return count


@pytest.mark.parametrize(("effect", "fewest", "most"), [(0, 0, 9), (0.5, 85, 100)])
def test_a_tree_splits_only_on_what_holds_given_a_covariate(effect, fewest, most):
    def make(rng):
        age = rng.uniform(0, 4, 300)
        X = rng.normal(size=(300, 4)) + age[:, None]
        return X, age**2 / 2 + effect * X[:, 0] + rng.normal(size=300), {"covariates": age}

    assert fewest <= splits(make) <= most


def test_blocks_that_cut_across_groups_keep_the_error_rate():
    def make(rng):
        batch = (PERSON // 15 + (rng.random(300) < 0.3)) % 4
        X = rng.normal(size=(60, 4))[PERSON] + rng.normal(size=(300, 4)) + 2 * batch[:, None]
        return X, rng.normal(size=60)[PERSON] + batch, {"groups": PERSON, "blocks": batch}

    assert splits(make) <= 9


@pytest.mark.parametrize(("effect", "fewest", "most"), [(0, 0, 9), (0.4, 85, 100)])
def test_quality_scores_are_importances(effect, fewest, most):
    def make(rng):
        X = rng.normal(size=(200, 5))
        return X, effect * X[:, 0] + rng.normal(size=200), {"sample_weight": rng.integers(1, 6, 200)}

    assert fewest <= splits(make) <= most


def test_counts_must_be_whole():
    with pytest.raises(ValueError, match="whole numbers"):
        hk.ConditionalTreeRegressor(weighting="counts").fit(np.eye(3), [1, 2, 3], [1, 0.5, 2])


@pytest.mark.parametrize("offset", [1e10, -1e13])
def test_an_offset_of_the_response_changes_nothing_else(offset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = np.round(64 * ((X[:, 0] > 0) * 2 + rng.normal(0, 0.2, 200))) / 64
    plain, moved = (hk.ConditionalForestRegressor(50).fit(X, y + shift) for shift in (0, offset))
    np.testing.assert_allclose(moved.feature_importances_, plain.feature_importances_, atol=0.02)
    assert moved.oob_score_ == pytest.approx(plain.oob_score_, abs=0.01)
    tests = (hk.independence_test(X, y + shift)["statistic"] for shift in (0, offset))
    np.testing.assert_allclose(*tests, rtol=1e-9)


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        (15, {}, "too few rows"),
        (100, {"max_depth": 0}, "max_depth"),
        (100, {"min_samples_leaf": 40}, "varies enough"),
        (100, {"alpha": 0.001}, "no feature passes the test"),
    ],
)
def test_a_tree_says_why_it_did_not_split(rows, options, reason):
    X = pd.DataFrame({"a": np.arange(rows) % 4 == 0})
    assert reason in str(hk.ConditionalTreeRegressor(**options).fit(X, np.arange(rows) % 7))
