"""The public calls that have no like-for-like peer, so that a slow one still shows."""

from functools import cache

import pytest

import hohkit as hk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def fitted(scale):
    evidence = hk.datasets.make_evidence(100 * scale)
    X, y = hk.datasets.make_interactions(500 * scale)
    sites, present = hk.datasets.make_occurrences(30 * scale, 500 * scale)
    forest = hk.ConditionalForestClassifier(100).fit(X, y)
    return {
        "hk": hk,
        "X": X,
        "y": y,
        "sites": sites,
        "present": present,
        "evidence": evidence,
        "machine": hk.machine_hoh(evidence, study="Article"),
        "expert": hk.expert_hoh(evidence, levels=["Habitat", "Method"], study="Article"),
        "tree": hk.ConditionalTreeClassifier().fit(X, y),
        "forest": forest,
        "found": hk.explain(forest, X, y),
        "glm": hk.BaggedGLM().fit(sites, present),
    }


CALLS = [
    "machine.apply(evidence)",
    "machine.plot(out / 'a.svg')",
    "expert.gaps()",
    "hk.compare_hierarchies(expert, machine, n_jobs=1)",
    "tree.rules()",
    "tree.plot(out / 'a.svg')",
    "forest.plot_importance(path=out / 'a.svg')",
    "found.select(stability=0.8)",
    "found.predict(X)",
    "found.plot_features(path=out / 'a.svg')",
    "found.plot_network(path=out / 'a.svg')",
    "found.to_html(out / 'a.html')",
    "glm.summary()",
    "glm.plot_responses(path=out / 'a.svg')",
    "hk.sdm.evaluate(sites, present, n_jobs=1)",
]


@pytest.mark.parametrize("scale", [1, 10], ids=["small", "ten times"])
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.partition("(")[0])
def test_call(race, tmp_path, call, scale):
    names = fitted(scale) | {"out": tmp_path}
    race(lambda: eval(call, names), {})
