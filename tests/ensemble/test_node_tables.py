import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from hohkit import TreeEnsemble

GUIDE = Path(__file__).parents[2] / "docs" / "models.md"


def example(**changes):
    rows = [
        (1, 1, 2, 3, "soil", None, '["peat", "a,b"]'),
        (1, 2, 4, 5, "depth", 2.0, None),
        *((1, leaf, None, None, None, None, None) for leaf in (3, 4, 5)),
    ]
    table = pd.DataFrame(rows, columns=["tree", "node", "left", "right", "feature", "threshold", "levels"])
    return table.assign(**changes)


def test_a_forest_survives_export_in_any_row_order(numbers, random, check):
    X, y = numbers[0].astype(np.float32), numbers[1]
    forest, parts = RandomForestRegressor(4, random_state=0).fit(X, y), []
    for number, member in enumerate(forest):
        tree = member.tree_
        links = {"node": range(tree.node_count), "left": tree.children_left, "right": tree.children_right}
        feature = np.where(tree.feature < 0, np.nan, tree.feature)
        parts.append(
            pd.DataFrame({"tree": f"t{9 - number}", **links, "feature": feature, "threshold": tree.threshold})
        )
    table = pd.concat(parts)
    table = pd.concat([table[table.node == 0], table[table.node > 0].sample(frac=1, random_state=random)])
    check(table, X, forest.apply(X))
    named = table.assign(feature=table.feature.map(dict(enumerate("abcde"))))
    check(named, pd.DataFrame(X, columns=list("abcde")).iloc[:, ::-1], forest.apply(X))


def test_missing_values_go_to_the_heavier_child(check):
    X = pd.DataFrame(
        {"depth": [2, 2.1, 3, np.nan, 0, 0], "soil": ["peat", "a,b", "peat", "peat", "clay", None]}
    )
    # The last row goes left with most, and there evens the count.
    check(example(), X, [4, 5, 5, 4, 3, 4])
    check(example().rename(columns=str.upper), X[:5], [4, 5, 5, 5, 3])
    check(example(n=[10, 3, 7, 2, 1]), X, [4, 5, 5, 4, 3, 3])
    check(example(missing=["right", "right", None, None, None]), X, [4, 5, 5, 5, 3, 3])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (example().drop(columns="left"), "no node table column 'left'"),
        (example()[:0], "no rows"),
        (example(node=[1, 2, 3, 4, 4]), "node 4 of tree 1 appears twice"),
        (example(right=[3, 9, 0, 0, 0]), "node 2 of tree 1 has a feature, but its right child"),
        (example(left=[2, 1, 0, 0, 0]), "first row must be its root"),
        (example(left=[2, 3, 0, 0, 0]), "node 3 of tree 1 is a child more than once"),
        (example(left=[4, 2, 0, 0, 0]), "node 2 of tree 1 cannot be reached"),
        (example(threshold="high"), "no number as its threshold"),
        (example(levels=["peat", None, None, None, None]), "needs a list"),
        (example(missing="up"), "'left' or 'right'"),
    ],
)
def test_damaged_tables_are_refused(table, message):
    with pytest.raises(ValueError, match=message):
        TreeEnsemble.from_table(table)


def test_values_add_up_and_covers_are_completed():
    X, values = pd.DataFrame({"depth": [1, 3, 1], "soil": ["peat", "peat", "clay"]}), [None, None, 30, 40, 50]
    base = example(value=0.5, cover=9)[2:3].assign(tree=2)
    ensemble = TreeEnsemble.from_table(pd.concat([example(value=values, cover=[None, None, 4, 2, 3]), base]))
    assert ensemble.predict(X).tolist() == [40.5, 50.5, 30.5]
    assert ensemble._model.outputs.arrays()["cover"].tolist() == [9, 5, 4, 2, 3, 9]
    two = TreeEnsemble.from_table(example(value_b=values, value_a=1))
    assert two.predict(X).tolist() == [[40, 1], [50, 1], [30, 1]]
    for table, reason in [
        (example(), "no column 'value'"),
        (example(value="high"), "node 3 of tree 1 .* 'value'"),
    ]:
        assert TreeEnsemble.from_table(table).apply(X).ravel().tolist() == [4, 5, 3]
        with pytest.raises(ValueError, match=reason):
            TreeEnsemble.from_table(table).predict(X)


def test_columns_must_suit_the_table():
    ensemble = TreeEnsemble.from_table(example())
    assert (ensemble.task, ensemble.classes, ensemble.feature_names) == (None, None, ["soil", "depth"])
    with pytest.raises(ValueError, match="lacks the column 'depth'"):
        ensemble.apply(pd.DataFrame({"soil": ["peat"]}))
    with pytest.raises(ValueError, match="'soil' holds 'Clay', 'Peat', but the node table lists only"):
        ensemble.bind(pd.DataFrame({"soil": ["Peat", "Clay"], "depth": 1}))
    assert ensemble.apply(pd.DataFrame({"soil": "peat", "depth": [1, 3], "note": [1, "a"]})).tolist() == [
        [4],
        [5],
    ]
    with pytest.raises(TypeError, match="'depth' at a threshold"):
        ensemble.apply(pd.DataFrame({"soil": ["peat"], "depth": ["deep"]}))


def test_random_damage_is_refused_or_harmless(random):
    X = pd.DataFrame({"depth": [1, np.nan, 3], "soil": ["peat", "clay", None]})
    junk = [None, -1, 0, 1, 2, 3, 5, 2**40, 0.5, np.inf, "", "soil", "[]", "[[1]]", "[null]", True, [1]]
    refused = 0
    for _ in range(100):
        table = example().astype(object)
        for _ in range(random.integers(1, 4)):
            table.iat[random.integers(5), random.integers(7)] = junk[random.integers(len(junk))]
        try:
            assert set(TreeEnsemble.from_table(table).apply(X).ravel()) <= set(table["node"])
        except (ValueError, TypeError) as error:
            refused += bool(re.search("node table|X lacks", str(error))) or pytest.fail(repr(error))
    assert 20 < refused < 100


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
@pytest.mark.parametrize("random", [np.random.default_rng(0)])
@pytest.mark.parametrize("package", ["ranger", "randomForest"])
def test_the_guides_r_lines_export_a_forest(package, mixed, tmp_path, check):
    shared, *exports = re.findall(r"```r\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)
    X = mixed[0].rename(columns={"depth [m]": "depth"}).round(1).assign(y=mixed[1])
    X = X if package == "ranger" else X.dropna()
    X["soil"] = X["soil"].cat.rename_categories({"peat": 'say "peat", \\'})
    X.to_csv(tmp_path / "data.csv", index=False)
    if package == "ranger":
        fits = [
            f"ranger({y} ~ {terms}, {rows}, num.trees = 3, respect.unordered.factors = '{way}')"
            for y, rows in [
                ("y", "data"),
                ("factor(y)", "data"),
                ("factor(2 - y)", "data, probability = TRUE"),
                ("y", "data, classification = TRUE"),
                ("y", "na.omit(data), node.stats = TRUE"),
            ]
            for way, terms in [("ignore", "."), ("order", "."), ("partition", ". - plot")]
        ]
        export, leaves = exports[0], "predict(fit, data, type = 'terminalNodes')$predictions"
        raw = """if (fit$treetype != "Classification") predict(fit, data)$predictions else {
            each <- predict(fit, data, predict.all = TRUE)$predictions
            cbind(rowMeans(each == min(each)), rowMeans(each == max(each))) }"""
    else:
        fits = [f"randomForest({y} ~ ., data, ntree = 3)" for y in ("y", "factor(y)")]
        export, leaves = exports[1], "attr(predict(fit, data, nodes = TRUE), 'nodes')"
        raw = "predict(fit, data, if (fit$type == 'regression') 'response' else 'prob')"
    script = f"""
        if (!require({package})) quit(status = 77)
        if ("{package}" == "ranger" && packageVersion("ranger") < "0.17") quit(status = 77)
        set.seed(1)
        data <- read.csv("data.csv", stringsAsFactors = TRUE, na.strings = "")
        data <- transform(data, plot = factor(plot), grazed = factor(grazed == "True"),
                          grade = ordered(grade, c("lo", "mid", "hi")))
        {shared}
    """
    for number, fit in enumerate(fits):
        script += f"""fit <- {fit}\n{export}
            file.rename("nodes.csv", "nodes{number}.csv")
            write.csv({leaves}, "leaves{number}.csv", row.names = FALSE)
            write.csv({raw}, "raw{number}.csv", row.names = FALSE)
        """
    (tmp_path / "export.R").write_text(script)
    run = subprocess.run(["Rscript", "export.R"], cwd=tmp_path, capture_output=True, text=True)
    if run.returncode == 77:
        pytest.skip(f"needs the R package {package}")
    assert run.returncode == 0, run.stderr
    for number in range(len(fits)):
        expected = pd.read_csv(tmp_path / f"leaves{number}.csv")
        check(tmp_path / f"nodes{number}.csv", pd.read_csv(tmp_path / "data.csv"), expected)
        found = TreeEnsemble.from_model(tmp_path / f"nodes{number}.csv").predict(
            pd.read_csv(tmp_path / "data.csv")
        )
        np.testing.assert_allclose(found, pd.read_csv(tmp_path / f"raw{number}.csv").squeeze(), atol=1e-12)
