"""Shapley values as sums over every set of features."""

from itertools import product
from math import factorial

import numpy as np

import hohkit as hk


def worths(model, X):
    """An axis for each feature, known or not, and then rows by the flat model's outputs."""
    ensemble = hk.TreeEnsemble.from_model(model)
    (trees, columns), outputs = ensemble.bind(X), ensemble.flat_model().outputs
    nodes, leaves, cells = trees.arrays(), outputs.arrays(), columns.values
    cells = cells.toarray() if hasattr(cells, "toarray") else cells
    n_rows, n_features = cells.shape
    owners = np.repeat(np.arange(len(trees)), nodes["tree_sizes"])
    values = np.zeros((len(owners), len(outputs.base)))
    if len(leaves["sizes"]):
        values[np.repeat(np.arange(len(owners)), leaves["sizes"]), leaves["outputs"]] = leaves["values"]
    else:
        values[np.arange(len(owners)), leaves["outputs"][owners]] = leaves["values"]
    sets = np.array(list(product([False, True], repeat=n_features)))

    def expected(root, node):
        if (feature := nodes["feature"][node]) < 0:
            return values[node]
        left, right = root + nodes["left"][node], root + nodes["right"][node]
        share = leaves["cover"][left] / (leaves["cover"][left] + leaves["cover"][right])
        goes_left = trees.goes_left(np.array([node]), cells[:, [feature]])
        chance = np.where(sets[:, feature, None, None], goes_left, share)
        return chance * expected(root, left) + (1 - chance) * expected(root, right)

    total = sum(expected(root, root) for root in nodes["tree_sizes"].cumsum(dtype=int) - nodes["tree_sizes"])
    return (outputs.base + total * outputs.scale).reshape(*[2] * n_features, n_rows, -1)


def index(worths, *team):
    """The Shapley value of one feature, or the interaction index of two."""
    for feature in sorted(team, reverse=True):
        worths = worths.take(1, feature) - worths.take(0, feature)
    n = worths.ndim - 2
    weighted = (
        worths[known] * factorial(sum(known)) * factorial(n - sum(known))
        for known in product([0, 1], repeat=n)
    )
    return sum(weighted) / factorial(n + 1)
