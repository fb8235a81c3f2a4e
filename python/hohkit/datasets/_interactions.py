"""The simulation of the endoR paper."""

from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_integer

from ._dataset import Simulation, equal_groups, flipped, generator


def make_interactions(
    n_rows: int = 1000, *, n_features: int = 12, noise: float = 0.05, random_state: Any = 0
) -> Simulation:
    """Simulate a response with ten true interactions, after Ruaud, Pfister, Ley and Youngblut (2022).

    V1, V2 and so on are normal with mean 0.5 and deviation 1, and `group` has four equal levels. y is 1 when:
    in a, V1 × V2 > 0; in b, V3 > 0; in c, V4 > 0 and V5 > 0; in d, V6 > 0 and V7 < 0.

    Parameters
    ----------
    n_rows : int, default 1000
    n_features : int, default 12
        The number of V columns. Those after V7 are noise.
    noise : float, default 0.05
        The share of labels that are flipped.
    random_state : int, Generator or None, default 0

    Returns
    -------
    Simulation
        Unpacks as `X, y`, and holds the true `rules`, `features` and `interactions`.
    """
    shape = require_integer("n_rows", n_rows, 4), require_integer("n_features", n_features, 7)
    random = generator(random_state)
    X = pd.DataFrame(random.normal(0.5, 1, shape), columns=[f"V{j + 1}" for j in range(n_features)])
    X["group"] = pd.Categorical(equal_groups(n_rows, random))
    by_group = [X.V1 * X.V2 > 0, X.V3 > 0, (X.V4 > 0) & (X.V5 > 0), (X.V6 > 0) & (X.V7 < 0)]
    labels = np.choose(X["group"].cat.codes.to_numpy(), by_group)
    causes = X.columns[:7].tolist()
    pairs = [("V1", "V2"), ("V4", "V5"), ("V6", "V7"), *(("group", cause) for cause in causes)]
    return Simulation(
        X=X,
        y=pd.Series(flipped(labels, noise, random), name="y"),
        rules=(
            "group is a and V1 × V2 > 0",
            "group is b and V3 > 0",
            "group is c and V4 > 0 and V5 > 0",
            "group is d and V6 > 0 and V7 < 0",
        ),
        features=(*causes, "group"),
        interactions=frozenset(map(frozenset, pairs)),
    )
