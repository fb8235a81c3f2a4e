"""The coverage of the Bagging GLM's intervals, and how often an evaluation makes a claim.

Run it with tests/ on the path.
"""

import warnings

import numpy as np
import pandas as pd

from hohkit import BaggedGLM, sdm
from surveys import interval_rates, survey

SURVEYS = {
    "600 sites, half occupied": ((600, 0), {}),
    "1,000 sites, about 70 occupied": ((1000, -3), {}),
    "1,000 sites, about 16 occupied": ((1000, -4.6), {}),
    "1,000 sites, about 55 occupied, with an optimum": ((1000, -2.8), {"curved": True}),
    "150 sites, about 25 occupied, five visits each": ((150, -2), {"visits": 5}),
}
EVALUATIONS = {
    "500 sites, about 15 occupied": ((500, -3.5), {}),
    "500 sites, about 130 occupied": ((500, -1), {}),
    "60 sites, about 16 occupied, six visits each": ((60, -1), {"visits": 6}),
    "the same, with a slope of 2": ((60, -1), {"visits": 6, "slope": 2}),
    "500 sites, about 35 occupied, with a slope of 1": ((500, -3), {"slope": 1}),
}


def claims(runs, *size, slope=0, **options):
    random, rows = np.random.default_rng(0), []
    for _ in range(runs):
        result = sdm.evaluate(*survey(random, *size, slope=slope, **options)[:2], n_models=30, progress=False)
        rows.append([result.beats_guessing(result.best), result.report().p_value <= 0.05])
    return pd.Series(np.mean(rows, axis=0), ["headline", "p_value"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rates = {
        name: interval_rates(
            BaggedGLM(50, terms="quadratic" if "curved" in options else "linear"), 1000, *size, **options
        )
        for name, (size, options) in SURVEYS.items()
    }
    print(pd.DataFrame(rates).T.round(3))
    print(
        pd.DataFrame({name: claims(200, *size, **options) for name, (size, options) in EVALUATIONS.items()}).T
    )
