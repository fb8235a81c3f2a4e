"""The models that an evaluation fits, scores, draws and maps."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hohkit._data.columns import Columns
from hohkit.sdm._ensemble import SpeciesEnsemble
from hohkit.sdm._ensemble.members import FOREST, SMOOTH, Fitting, balanced_forest, smooth_glm
from hohkit.sdm._glm.domain import Domain

ORDINARY, BAGGED, ENSEMBLE = "Ordinary GLM", "Bagging GLM", "Ensemble"

Models = dict[str, Any]


@dataclass(frozen=True)
class Learner:
    name: str
    #: Its name within a sentence, and as the value of an argument.
    called: str
    word: str
    #: From the sites, the settings of the Bagging GLM, and the learners before it.
    fit: Callable[[Fitting, dict[str, Any], Models], Any]
    #: Whether 0.5 means even odds. If not, it is also scored at its best threshold, and is never mapped.
    balanced: bool = True


def _ordinary(sites: Fitting, settings: dict[str, Any], _: Models) -> Any:
    return sites.glm(**settings | {"n_models": 1, "ratio": None})


def _ensemble(sites: Fitting, _: dict[str, Any], earlier: Models) -> Any:
    members = {name: earlier[name] for name in (FOREST, SMOOTH)}
    transects = earlier[SMOOTH].transects_ if sites.described else None
    return SpeciesEnsemble(**sites.running).joining(members, Domain.of(sites.columns), transects)


LEARNERS = {
    learner.name: learner
    for learner in (
        Learner(ORDINARY, "ordinary GLM", "", _ordinary, balanced=False),
        Learner(BAGGED, "Bagging GLM", "glm", lambda sites, settings, _: sites.glm(**settings)),
        Learner(FOREST, "balanced forest", "forest", lambda sites, *_: balanced_forest(sites)),
        Learner(SMOOTH, "smooth GLM", "smooth", lambda sites, *_: smooth_glm(sites)),
        Learner(ENSEMBLE, "ensemble", "ensemble", _ensemble),
    )
}
#: Those that Osawa et al. compare.
GLMS = ORDINARY, BAGGED
#: The learners that can be mapped, by their word.
MAPPED = {learner.word: name for name, learner in LEARNERS.items() if learner.balanced}


def fit_all(names: Iterable[str], sites: Fitting, settings: dict[str, Any]) -> Models:
    models: Models = {}
    for name in names:
        models[name] = LEARNERS[name].fit(sites, settings, models)
    return models


def predict_all(models: Models, columns: Columns) -> dict[str, np.ndarray]:
    """An ensemble's learners come before it, and are asked only once."""
    found: dict[str, np.ndarray] = {}
    for name, model in models.items():
        if isinstance(model, SpeciesEnsemble):
            found[name] = np.mean([found[member] for member in model.members_], axis=0)
        else:
            found[name] = model.predict_proba(columns)[:, 1]
    return found


def best_of(names: Iterable[str]) -> str:
    """The one to map. A few folds cannot choose among learners, and their mean is seldom much the worse."""
    return ENSEMBLE if ENSEMBLE in names else BAGGED
