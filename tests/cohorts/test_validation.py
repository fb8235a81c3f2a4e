"""Against the same work done by hand with scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import hohkit as hk
from cohort_data import cohorts
from hohkit._cohorts.scoring import score


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(max_iter=500),
        make_pipeline(StandardScaler(), SVC()),
        Ridge(),
        hk.ConditionalForestClassifier(30),
    ],
)
def test_scores_and_transfer_are_those_of_fits_by_hand(model):
    numeric = isinstance(model, Ridge)
    X, y, known = cohorts(0, numeric=numeric)
    X = np.log1p(X)
    study, actual = known["study"], y if numeric else (y == "case").astype(int)
    found = hk.validate(X.assign(study=study), y, "study", model, n_jobs=1)

    def by_hand(train, test):
        fitted = clone(model).fit(X[train], actual[train])
        if numeric:
            return r2_score(actual[test], fitted.predict(X[test]))
        method = getattr(fitted, "decision_function", lambda X: fitted.predict_proba(X)[:, 1])
        return roc_auc_score(actual[test], method(X[test]))

    scores = found.scores.set_index("cohort")["r2" if numeric else "auc"]
    assert found.scores.columns[:5].tolist() == ["cohort", "n", scores.name, "low", "high"]
    assert scores.to_dict() == pytest.approx(
        {name: by_hand(study != name, study == name) for name in study.unique()}
    )
    assert found.transfer.loc["Oslo", "Kobe"] == pytest.approx(by_hand(study == "Oslo", study == "Kobe"))
    assert found.transfer.loc["Lima", "Lima"] < by_hand(study == "Lima", study == "Lima")
    assert found.p_value < 0.01
    if not numeric:
        curve = found.curves.query("cohort == 'Kobe'")
        assert np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"]) == pytest.approx(
            scores["Kobe"]
        )


@pytest.mark.parametrize(
    ("people", "cases", "visits", "shift"), [(60, 30, 1, 1), (100, 8, 1, 2), (40, 20, 8, 1)]
)
def test_intervals_of_the_auc_cover_it(people, cases, visits, shift):
    rng, person, covered = np.random.default_rng(0), np.repeat(np.arange(people), visits), 0
    for _ in range(400):
        predicted = (
            0.8 * rng.normal(size=people)[person]
            + 0.6 * rng.normal(size=len(person))
            + shift * (person < cases)
        )
        found = score((person < cases) * 1.0, predicted, True, person)
        covered += found["low"] <= stats.norm.cdf(shift / np.sqrt(2)) <= found["high"]
    assert 0.92 <= covered / 400 <= 0.99


def test_intervals_of_r2_cover_it():
    signal, noise = np.random.default_rng(0).normal(size=(2, 400, 60))
    found = pd.DataFrame(
        score(own + other, own, False, np.arange(60)) for own, other in zip(signal, noise, strict=True)
    )
    assert 0.92 <= ((found["low"] <= 0.5) & (found["high"] >= 0.5)).mean() <= 0.99


class Memory(ClassifierMixin, BaseEstimator):
    """Knows only the people, in the first column, that it has seen."""

    def fit(self, X, y):
        self.seen_ = dict(zip(X[:, 0], y, strict=True))
        return self

    def predict(self, X):
        return [self.seen_.get(person, 0.5) for person in X[:, 0]]


def test_a_person_in_two_cohorts_does_not_train_their_own_test():
    person, cohort = np.arange(200) // 2, np.r_[np.arange(100) % 2, np.full(100, 2)]
    arguments = person[:, None] * 1.0, person % 2, cohort, Memory()
    assert hk.validate(*arguments, n_jobs=1).scores["auc"][:2].tolist() == [1, 1]
    found = hk.validate(*arguments, groups=person, n_jobs=1)
    assert found.scores["auc"].tolist() == [0.5] * 3
    assert np.isnan(found.transfer.loc[0, 1])


def test_a_model_of_age_alone_is_no_finding():
    claims = []
    for seed in range(20):
        X, y, known = cohorts(seed, true=0, age_effect=1.5, taxa=10)
        options = {"covariates": known["age"], "transfer": False, "n_jobs": 1}
        found = hk.validate(np.log1p(X), y, known["study"], LogisticRegression(), **options)
        claims.append((found.scores["auc"].mean() > 0.65, found.report().p_value <= 0.05))
    assert np.sum(claims, axis=0)[0] >= 15
    assert np.sum(claims, axis=0)[1] <= 2


def test_an_unseeded_learner_gives_the_same_bits_in_any_number_of_processes():
    X, y, known = cohorts(0)
    one, two = (hk.validate(X, y, known["study"], ExtraTreesClassifier(5), n_jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_series_equal(one.predictions, two.predictions, check_exact=True)
    pd.testing.assert_frame_equal(one.transfer, two.transfer, check_exact=True)


def test_odd_cohorts(tmp_path):
    X, y, known = cohorts(0)
    with pytest.raises(ValueError, match="only one cohort"):
        hk.validate(X, y, ["Oslo"] * 240)
    with pytest.raises(ValueError, match="never varies within a cohort"):
        hk.validate(X, y, y.rename("site"))
    with pytest.raises(ValueError, match="cohorts="):
        hk.validate(X, y)
    found = hk.validate(X, y.mask(known["study"] == "Kobe", "case"), known["study"])
    assert found.scores.set_index("cohort")["auc"].isna().tolist() == [False, False, True, False]
    assert found.transfer.loc["Kobe"].isna().all()
    assert "No score for Kobe" in repr(found)

    hk.save(found, tmp_path / "found.hohkit")
    loaded = hk.load(tmp_path / "found.hohkit")
    assert loaded.to_html() == found.to_html()
    assert len(loaded.plot().axes[0].get_yticklabels()) == 4
    with pytest.raises(ValueError, match="with_data=True"):
        _ = loaded.predictions


def test_each_column_of_the_metadata_is_scored_alone():
    _, y, known = cohorts(0, people=600, visits=2, age_effect=1.5)
    rng, n = np.random.default_rng(0), len(y)
    metadata = known.assign(
        disease=y,
        sample=[f"S{at}" for at in range(n)],
        stage=np.where(y == "case", rng.random(n), np.nan),
        country=known["study"].str[0],
        street=(rng.integers(60, size=600)[known["person"]]).astype(str),
    )
    table = hk.confounding(metadata, y).set_index("column")
    assert table.index[:2].tolist() == ["stage", "age"]
    assert set(table.index[2:]) == {"study", "country", "street"}
    assert table.loc["age", "auc"] == pytest.approx(roc_auc_score(y == "case", known["age"]), abs=0.02)
    assert (table.loc[["stage", "age", "study"], "p_value"] < 0.01).all()
    assert table.loc["street", "auc"] < 0.58
    assert table.loc["street", "p_value"] > 0.05
    assert table.loc[["study", "country"], "within_blocks"].isna().all()
