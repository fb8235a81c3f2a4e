"""The mean AUC of species models on the independent surveys of Elith et al. (2020).

Run it with tests/ on the path. Models are fitted to the records and the background, and never see a survey.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from hohkit import BaggedGLM, sdm
from shared_data import shared_table

REGIONS = "queensland", "ontario", "swiss_trees"
CLASS_CODES = "ontveg", "calc"


def species_of(region):
    """Each species' X, y and target group, and the predictors and the response of its survey."""
    records, background, survey = (
        shared_table(f"{region}/{name}.csv.gz") for name in ("presences", "background", "survey")
    )
    predictors = background.columns.drop(["x", "y"])
    codes = {name: "category" for name in CLASS_CODES if name in predictors}
    for name, own in records.groupby("spid"):
        X = pd.concat([own[predictors], background[predictors]], ignore_index=True).astype(codes)
        group = records[records["group"] == own["group"].iloc[0]] if "group" in records else records
        surveyed = survey[survey[name].notna()]
        yield X, np.arange(len(X)) < len(own), group[predictors], surveyed[predictors], surveyed[name]


def scores(X, y, group, sites, found, with_glms):
    ensemble = sdm.SpeciesEnsemble().fit(X, y)
    predicted = dict(ensemble.predict_members(sites).items())
    models = {"Ensemble": ensemble, "Ensemble with the target group": sdm.SpeciesEnsemble().fit(X, y, group)}
    if with_glms:
        for terms in "linear", "quadratic", "smooth":
            models[f"Bagging GLM, {terms}"] = BaggedGLM(200, terms=terms).fit(X, y)
    predicted |= {name: model.predict_proba(sites)[:, 1] for name, model in models.items()}
    return {name: roc_auc_score(found, values) for name, values in predicted.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table = pd.concat(
        {
            region: pd.DataFrame(scores(*each, "--glms" in sys.argv) for each in species_of(region))
            for region in REGIONS
        }
    )
    print(table.groupby(level=0).mean().T.assign(all=table.mean()).round(4).to_string())
