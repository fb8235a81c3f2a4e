"""Draws the README's pictures from simulated data."""

from pathlib import Path

import hohkit as hk

FOLDER = Path(__file__).parent / "pictures"

hk.machine_hoh(hk.datasets.make_evidence(), study="Article").plot(FOLDER / "hierarchy.png")

X, y = hk.datasets.make_interactions()
hk.explain(hk.ConditionalForestClassifier().fit(X, y), X, y, bins=3).plot_network(path=FOLDER / "network.png")

X, y = hk.datasets.make_occurrences()
hk.BaggedGLM(terms="quadratic").fit(X[["temperature", "rainfall", "slope"]], y).plot_responses(
    path=FOLDER / "species.png"
)
