"""The ensemble against elapid's MaxEnt, and the whole command for the lizard."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from hohkit import BaggedGLM, sdm
from shared_data import shared_path, shared_table

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("region", "name"),
    [("queensland", "awt01"), ("queensland", "awt09"), ("queensland", "awt25"), ("swiss_trees", "swi01")],
)
def test_fit_a_species(race, region, name):
    elapid = pytest.importorskip("elapid")
    records, background = (shared_table(f"{region}/{part}.csv.gz") for part in ("presences", "background"))
    own, predictors = records[records["spid"] == name], background.columns.drop(["x", "y"])
    X = pd.concat([own[predictors], background[predictors]], ignore_index=True)
    y = (np.arange(len(X)) < len(own)).astype(int)
    peer = {"elapid": lambda: elapid.MaxentModel(n_cpus=1).fit(X, y)}
    race(lambda: sdm.SpeciesEnsemble(n_jobs=1).fit(X, y), peer, 5)


def test_the_lizard_from_records_to_its_future(race, tmp_path):
    records, present, group, future = (
        shared_path(f"data/lizard/{name}")
        for name in ("records.csv", "present.nc", "all_lacertids.csv.gz", "future.nc")
    )
    line = [sys.executable, "-m", "hohkit", "sdm", records, "--layers", present, "--target-group", group]
    line += ["--project", f"2090={future}", "--map", "maps/", "--out", "report.html", "--jobs", "2"]
    race(lambda: subprocess.run(line, cwd=tmp_path, check=True, capture_output=True), {"the limit": 30}, 1)


def test_ten_times_the_levels(race):
    def fit(n_levels):
        random = np.random.default_rng(0)
        X, soil = (
            pd.DataFrame(random.normal(size=(4000, 4))).add_prefix("v"),
            random.integers(n_levels, size=4000),
        )
        y = random.logistic(size=4000) < X["v0"] - 0.85 + 0.3 * random.normal(size=n_levels)[soil]
        BaggedGLM(200, n_jobs=1).fit(X.assign(soil=[f"s{level}" for level in soil]), y, groups=False)

    start = time.perf_counter()
    fit(40)
    race(lambda: fit(400), {"100 times 40 levels": 100 * (time.perf_counter() - start)}, 1)
