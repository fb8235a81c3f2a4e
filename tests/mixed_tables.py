"""A seeded table with every kind of column, for property tests."""

import numpy as np
import pandas as pd


def mixed_table(seed, n_rows=300):
    """Features, and a number that depends on several of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "number": rng.normal(size=n_rows),
            "count": rng.poisson(1.5, n_rows),
            "gaps": np.where(rng.random(n_rows) < 0.25, np.nan, rng.lognormal(size=n_rows)),
            "flag": rng.random(n_rows) < 0.4,
            "site": pd.Series(rng.choice(list("abcde"), n_rows)).where(rng.random(n_rows) > 0.1),
            "grade": pd.Categorical.from_codes(
                rng.integers(3, size=n_rows), ["low", "mid", "high"], ordered=True
            ),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n_rows), "D"),
        }
    )
    signal = X["number"] + 1.5 * X["site"].isin(["a", "d"]) + (X["gaps"] > 1.5) + (X["day"] > "2021-06-01")
    return X, signal + 0.7 * rng.normal(size=n_rows)
