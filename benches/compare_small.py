"""What the learners of `compare_models` score after learning from 80 rows, with and without full tuning."""

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics import r2_score, roc_auc_score

import hohkit as hk
from hohkit._compare import sample
from hohkit._compare.learners import LEARNERS
from hohkit._compare.trials import quiet_and_serial
from hohkit._data.columns import Columns

DRAWS, ROWS = 5, 80
NAMES = "bagging", "random_forest", "gradient_boosting", "neural_network"


def tables():
    eel = pd.read_csv("../shared/data/eel/train.csv").drop(columns="Site")
    pathways = pd.read_csv("../shared/data/methanogens/pathways.csv.gz")
    yield eel.drop(columns="Angaus"), eel["Angaus"]
    yield pathways.filter(like="PWY"), pathways["Mtbc"]
    yield tuple(hk.datasets.make_interactions())
    yield datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    yield eel.drop(columns="SegSumT"), eel["SegSumT"]
    yield datasets.load_diabetes(return_X_y=True, as_frame=True)
    X, y = datasets.make_friedman1(1000, noise=1, random_state=0)
    yield pd.DataFrame(X).add_prefix("x"), pd.Series(y)


def score(name, X, y, seed):
    """On all the other rows."""
    rows, classify = np.random.default_rng(seed).permutation(len(y)), y.nunique() == 2
    whole = sample.Sample(X, y.to_numpy(), None, classify, seed)
    train, test = whole.take(rows[:ROWS]), whole.take(rows[ROWS:])
    model, _ = LEARNERS[name].fit(train, Columns.of(X).schema)
    if classify:
        return "auc", roc_auc_score(test.y, model.predict_proba(test.X)[:, 1])
    return "r2", r2_score(test.y, model.predict(test.X))


if __name__ == "__main__":
    found = []
    with quiet_and_serial():
        for tuning, few in {"short": sample.FEW, "full": 0}.items():
            sample.FEW = few
            for X, y in tables():
                found += [(tuning, name, *score(name, X, y, seed)) for name in NAMES for seed in range(DRAWS)]
    table = pd.DataFrame(found, columns=["tuning", "learner", "metric", "score"])
    print(table.pivot_table("score", "learner", ["metric", "tuning"]).round(3))
