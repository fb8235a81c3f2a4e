import pickle

import numpy as np
import pandas as pd
import pytest

import hohkit as hk

QUICK = {"n_permutations": 199}


def test_true_attributes_return_and_others_do_not(evidence):
    stability = hk.machine_hoh(evidence, study="Article", **QUICK).stability(100)
    frequency = stability.attributes.set_index("attribute")["frequency"]
    assert frequency[["Habitat", "Method"]].min() > 0.9
    assert frequency.drop(["Habitat", "Method"]).max() < 0.35
    assert stability.splits["split"][0] == "Habitat: freshwater"
    assert stability.splits["frequency"].min() > 0.85
    assert stability.attributes["first_frequency"].sum() == pytest.approx(stability.split_frequency)
    assert "63.2% of the articles" in stability.methods()


def test_shuffled_verdicts_are_unstable(evidence):
    random = np.random.default_rng(0)
    shuffled = (evidence.assign(Response=random.permutation(evidence["Response"])) for _ in range(30))
    found = [hk.machine_hoh(table, **QUICK).stability(30).split_frequency for table in shuffled]
    assert np.mean(found) < 0.1


@pytest.mark.parametrize("levels", [[1, 2, 3], ["low", "medium", "high"]])
def test_of_two_equally_good_cuts_each_returns_half_the_time(levels):
    supported = np.arange(100) < np.array([[10], [50], [90]])
    table = pd.DataFrame({"x": np.repeat(levels, 100), "Response": np.where(supported.ravel(), "S", "Q")})
    stability = hk.machine_hoh(table, max_depth=1, **QUICK).stability(400)
    assert stability.attributes["frequency"][0] == 1
    assert stability.splits["frequency"][0] == pytest.approx(0.5, abs=0.08)


def test_whole_articles_are_drawn():
    # Only article 0 has its level, so the split can return only when that article is drawn.
    table = pd.DataFrame({"Article": np.repeat(np.arange(200), 8)})
    table["Kind"] = np.where(table["Article"] == 0, "odd", "usual")
    table["Response"] = np.where(table["Article"] == 0, "S", "Q")
    hoh = hk.machine_hoh(table, study="Article", test="asymptotic", min_leaf_fraction=0)
    assert hoh.stability(400, 0.3).split_frequency == pytest.approx(0.3, abs=0.07)


def test_the_seed_decides_and_threads_do_not(evidence):
    hoh = hk.machine_hoh(evidence[:120], **QUICK)
    one, two, other = (
        hoh.stability(60, n_jobs=jobs, random_state=seed) for jobs, seed in [(1, 0), (2, 0), (1, 1)]
    )
    assert pickle.loads(pickle.dumps(one)).attributes.equals(two.attributes)
    assert not one.attributes.equals(other.attributes)


def test_an_experts_attributes_are_put_to_the_machine(evidence):
    levels = [
        {"attribute": "Habitat", "merge": {"wet": ["marine", "freshwater"]}},
        "Habitat",
        "Taxon",
        "Blank",
    ]
    stability = hk.expert_hoh(evidence.assign(Blank=None), levels=levels, study="Article").stability(40)
    frequency = stability.attributes.set_index("attribute")["frequency"]
    assert frequency.index.tolist() == ["Habitat", "Taxon", "Blank"]
    assert frequency["Habitat"] > 0.9 > 0.2 > frequency["Taxon"]
    assert "only the expert's attributes" in str(stability)
    assert hk.expert_hoh(evidence.assign(Response="S"), levels="Taxon").stability(5).split_frequency == 0


def test_growth_from_an_expert_and_too_few_tests(evidence):
    expert = hk.expert_hoh(evidence, levels="Habitat")
    stability = hk.machine_hoh(evidence, start=expert, **QUICK).stability(40)
    assert stability.attributes["attribute"][0] == "Method"
    assert stability.attributes["frequency"][0] >= stability.splits["frequency"].max() > 0.5
    assert hk.machine_hoh(evidence[:15]).stability(10).split_frequency == 0
    with pytest.raises(ValueError, match="below 1"):
        hk.machine_hoh(evidence).stability(10, 1)
