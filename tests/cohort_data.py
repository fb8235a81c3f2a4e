"""Simulated studies of people, whose first taxa go with the response."""

import numpy as np
import pandas as pd
from scipy import stats


def cohorts(seed, *, people=240, visits=1, taxa=30, true=3, effect=1.2, age_effect=0.0, numeric=False):
    """X, y, and each row's `person`, `study` and `age`. Studies and age shift all taxa."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), rng.integers(1, 2 * visits, people))
    study, age = person % 4, rng.normal(size=people)[person]
    risk = age_effect * age + 0.5 * (study - 1.5) + rng.logistic(size=people)[person]
    logs = rng.normal(size=(people, taxa))[person] + 0.5 * rng.normal(size=(len(person), taxa))
    logs += 0.7 * rng.normal(size=(4, taxa))[study] + age_effect * np.outer(age, rng.normal(size=taxa))
    logs[:, :true] += effect * (0.3 * risk if numeric else risk > 0)[:, None]
    limits = np.r_[np.zeros(true), rng.normal(0.5, 1, taxa - true)]
    X = pd.DataFrame(np.exp(logs) * (logs > limits)).add_prefix("s__Genus_species")
    y = pd.Series(risk if numeric else np.where(risk > 0, "case", "control"), name="disease")
    known = {
        "person": person,
        "study": np.array(["Oslo", "Lima", "Kobe", "Accra"])[study],
        "age": 50 + 10 * age,
    }
    return X, y, pd.DataFrame(known)


def blocked_wilcoxon(X, positive, study):
    """The q-values of the pooled test, by the normal curve, without effects or intervals."""
    total = variance = 0
    for name in set(study):
        ranks = stats.rankdata(X[study == name], axis=0) / ((study == name).sum() + 1)
        signs = positive[study == name] - positive[study == name].mean()
        total, variance = total + signs @ ranks, variance + ranks.var(axis=0, ddof=1) * (signs @ signs)
    return stats.false_discovery_control(2 * stats.norm.sf(np.abs(total) / np.sqrt(variance + 1e-300)))
