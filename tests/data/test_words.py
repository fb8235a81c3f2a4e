"""The rules for spellings and for the positive class."""

import numpy as np
import pandas as pd
import pytest

import hohkit as hk
from hohkit._data.labels import positive_position
from hohkit._data.spelling import level_keys, respelled


@pytest.mark.parametrize(
    "spellings",
    [
        ["North America", "North-America", "north_america", " North  America", "North–America"],
        ["Fresh water", "freshwater"],
        ["no", "No", "NO"],
        ["UK", "uk"],
        ["Day 1", "day1", "Day_1"],
        ["plants/animals", "Plants / Animals"],
        [2, 2.0, "2"],
        ["S", "s"],
    ],
)
def test_spellings_of_one_level_are_one(spellings):
    assert len(set(level_keys([*spellings, "other"]))) == 2


@pytest.mark.parametrize(
    "levels",
    [
        ["AA", "Aa", "aa"],
        ["AA", "aa"],
        ["AaBb", "AABb", "aabb"],
        ["W/w", "W/W", "w/w"],
        ["A", "a"],
        ["Co", "CO"],
        ["CD4+", "CD4-", "CD4"],
        ["CD4-CD8+", "CD4CD8+"],
        ["day-1", "day 1"],
        ["1-2", "12", "1 2", "1.2"],
        ["<5", ">5", "5"],
    ],
)
def test_different_levels_stay_apart(levels):
    assert len(set(level_keys(levels))) == len(levels)


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_the_commonest_spelling_wins(dtype):
    column = pd.Series(["Case", "case", "case", "control ", "control", None], dtype=dtype)
    assert respelled(column).dropna().tolist() == ["case", "case", "case", "control", "control"]


@pytest.mark.parametrize(
    ("positive", "reference"),
    [
        ("case", "control"),
        ("CRC", "Control"),
        ("Cirrhosis", "Healthy"),
        ("IBD", "nonIBD"),
        ("adenoma", "healthy control"),
        ("detected", "undetected"),
        ("detected", "not detected"),
        ("responder", "non-responder"),
        ("unhealthy", "healthy"),
        ("HIV+", "HIV-"),
        ("cancer", "cancer-free"),
        ("ibd", "n"),
        ("abnormal", "normal"),
        ("knockout", "wild type"),
        ("pear", "apple"),
        (1, 0),
        (True, False),
    ],
)
def test_the_reference_is_never_the_positive_class(positive, reference):
    classes = sorted([positive, reference])
    assert classes[positive_position(classes)] == positive
    assert classes[positive_position(classes, reference)] == reference


def test_case_and_spaces_do_not_split_a_class():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=200)})
    y = np.where(X.a > 0, rng.choice(["case", "case", "Case "], 200), "control")
    with pytest.warns(UserWarning, match="'Case ' as 'case'"):
        tree = hk.ConditionalTreeClassifier().fit(X, y)
    assert tree.classes_.tolist() == ["case", "control"]
    assert tree.score(X, y) == 1


@pytest.mark.parametrize("tick", ["Y", "x", 1.0, True])
def test_ticks_and_blanks_are_two_levels(tick):
    ticked = np.arange(100) % 3 == 0
    X = pd.DataFrame({"Tilled": [tick if done else None for done in ticked]})
    assert hk.ConditionalTreeClassifier().fit(X, ticked).score(X, ticked) == 1
    assert hk.independence_test(X, ticked)["p_value"][0] < 0.001


def test_a_predictors_spellings_are_one_level_in_new_rows_too():
    X = pd.DataFrame({"Place": ["North America"] * 30 + ["North-America"] * 3 + ["Europe"] * 40})
    with pytest.warns(UserWarning, match="'North-America' as 'North America'"):
        tree = hk.ConditionalTreeClassifier().fit(X, X["Place"] != "Europe")
    assert tree.predict(pd.DataFrame({"Place": ["north america", "North-America", "Mars"]})).tolist() == [
        True,
        True,
        False,
    ]


def test_trees_and_hierarchies_read_the_same_ticks():
    cells = ["x", "Y", "tilled", None, None, None] * 10
    table = pd.DataFrame({"Tilled": cells, "Response": ["S" if cell else "Q" for cell in cells]})
    tree = hk.ConditionalTreeClassifier().fit(table[["Tilled"]], table["Response"])
    new = pd.DataFrame({"Tilled": ["yes", None]})
    assert tree.predict(new).tolist() == ["S", "Q"]
    assert hk.machine_hoh(table).apply(new).tolist() == [1, 2]
