"""Prints the accuracy table of docs/forests.md."""

import runpy
from pathlib import Path

import pandas as pd
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_score

import hohkit as hk

shared = runpy.run_path(str(Path(__file__).parents[1] / "tests/shared_data.py"))
shared_xy = shared["shared_xy"]
pathways, methanogens = shared_xy("methanogens/pathways.csv.gz", "Mtbc")
eel, present = shared_xy("eel/train.csv", "Angaus")
quakes = pd.read_csv(shared["shared_path"]("expected/trees/quakes_two_responses.csv"))
aged = pathways.dropna(subset="age")

CASES = {
    "gut methanogens": ("roc_auc", *shared_xy("gut/abundance.csv.gz", "methanogens")),
    "methanogens from pathways": ("roc_auc", pathways.iloc[:, 7:], methanogens),
    "cirrhosis": ("roc_auc", *shared_xy("cirrhosis/abundance.csv.gz", "status")),
    "eel": ("roc_auc", eel.drop(columns="Site"), present),
    "breast cancer": ("roc_auc", *datasets.load_breast_cancer(return_X_y=True)),
    "digits": ("accuracy", *datasets.load_digits(return_X_y=True)),
    "diabetes": ("r2", *datasets.load_diabetes(return_X_y=True)),
    "Friedman 1": ("r2", *datasets.make_friedman1(1000, noise=1, random_state=0)),
    "age from pathways": ("r2", aged.iloc[:, 7:], aged["age"]),
    "depth of earthquakes": ("r2", quakes.drop(columns="depth"), quakes["depth"]),
}

print("| data | measure | hohkit | scikit-learn |\n| --- | --- | ---: | ---: |")
for name, (metric, X, y) in CASES.items():
    regress, folds = metric == "r2", KFold(5, shuffle=True, random_state=0)
    ours = hk.ConditionalForestRegressor() if regress else hk.ConditionalForestClassifier()
    theirs = (RandomForestRegressor if regress else RandomForestClassifier)(500, random_state=0, n_jobs=-1)
    scores = [
        cross_val_score(model, table, y, cv=folds, scoring=metric).mean()
        for model, table in ((ours, X), (theirs, pd.get_dummies(pd.DataFrame(X))))
    ]
    measure = {"roc_auc": "AUC", "r2": "R²"}.get(metric, metric)
    print(f"| {name} | {measure} | {scores[0]:.3f} | {scores[1]:.3f} |", flush=True)
