import pickle

import numpy as np
import pandas as pd
import pytest

import hohkit as hk

QUICK = {"n_permutations": 199}


def brier(comparison, column="mean"):
    return comparison.scores.query("metric == 'brier'").set_index("model")[column]


def test_the_machine_finds_what_the_expert_missed(evidence):
    expert = hk.expert_hoh(evidence, levels=["Habitat"])
    machine = hk.machine_hoh(evidence, study="Article", **QUICK)
    comparison = pickle.loads(pickle.dumps(hk.compare_hierarchies(expert, machine, repeats=1)))
    assert comparison.attributes.to_numpy().tolist() == [["Habitat", True, True], ["Method", False, True]]
    assert (comparison.overlap == pd.crosstab(expert.apply(evidence), machine.apply(evidence))).all(axis=None)
    scores = brier(comparison)
    assert max(scores["machine"], scores["combined"]) < scores["expert"] < scores["no hierarchy"]
    assert comparison.within.query("splits")[["rule", "attribute"]].to_numpy().tolist() == [
        ["Habitat: marine", "Method"],
        ["Habitat: terrestrial", "Method"],
    ]
    assert 0.2 < comparison.agreement < 0.9
    assert "Only the machine uses Method." in str(comparison)


def test_fitting_noise_earns_nothing_on_held_out_articles(evidence):
    random = np.random.default_rng(0)
    evidence["Response"] = evidence["Article"].map(
        {name: random.choice(list("SQ")) for name in evidence["Article"]}
    )
    expert = hk.expert_hoh(evidence, levels=["Year", "Continent", "Taxon", "Habitat"])
    machine = hk.machine_hoh(evidence, study="Article", alpha=0.9, adjust=False, test="asymptotic")
    assert len(machine.nodes) > 20
    assert (brier(hk.compare_hierarchies(expert, machine, folds=5, repeats=1), "change")[1:] > 0).all()


def test_held_out_scores_match_a_plain_loop(evidence):
    evidence = evidence[:40].drop(columns="Article")
    expert = hk.expert_hoh(evidence, levels="Method")
    comparison = hk.compare_hierarchies(expert, hk.machine_hoh(evidence, **QUICK), folds=40, repeats=1)
    truth, errors = pd.get_dummies(evidence["Response"]).astype(float), []
    for row in evidence.index:
        others = truth.drop(row)
        alike = others[evidence["Method"].drop(row) == evidence["Method"][row]]
        overall = (others.sum() + 1) / (len(others) + 3)
        errors.append((((alike.sum() + 3 * overall) / (len(alike) + 3) - truth.loc[row]) ** 2).sum() / 2)
    assert brier(comparison)["expert"] == pytest.approx(np.mean(errors))
    assert brier(comparison, "standard_error")["expert"] == pytest.approx(pd.Series(errors).sem())


def test_the_hierarchies_must_match(evidence):
    expert, machine = hk.expert_hoh(evidence, levels="Habitat"), hk.machine_hoh(evidence[::-1])
    with pytest.raises(TypeError, match="first argument"):
        hk.compare_hierarchies(machine, expert)
    with pytest.raises(ValueError, match="same tests"):
        hk.compare_hierarchies(expert, machine)


@pytest.mark.parametrize("role", ["blocks", "covariates"])
def test_a_hierarchy_earns_nothing_for_what_is_already_known(evidence, role):
    evidence["Known"] = evidence["Habitat"]
    expert = hk.expert_hoh(evidence, levels="Habitat")
    machine = hk.machine_hoh(evidence, **{role: "Known"}, **QUICK)
    found = " ".join(hk.compare_hierarchies(expert, machine, folds=5, repeats=1).report().findings)
    assert "The expert's hierarchy predicts held-out verdicts about as well as Known alone" in found
    assert "The machine's predicts held-out verdicts better than Known alone" in found
