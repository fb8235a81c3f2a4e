"""The learners that an ensemble can hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hohkit._data.columns import Columns
from hohkit._data.design import Partition
from hohkit.sdm._glm import BaggedGLM

FOREST, SMOOTH = "Balanced forest", "Smooth GLM"

#: More background than presences sharpens the contrast among the sites that resemble the presences.
_RATIO = 5
#: The smooth models together draw each row of the larger class about this often.
_COVERAGE = 1.5
_FEWEST_MODELS, _MOST_MODELS = 4, 60


@dataclass(frozen=True, eq=False)
class Fitting:
    """The sites to fit to."""

    columns: Columns
    present: np.ndarray
    groups: Partition | None
    #: `random_state`, `n_jobs` and `progress`.
    running: dict[str, Any]
    #: Whether GLMs get intervals and response curves, and the units that those count.
    described: bool = False
    units: Partition | None = None

    def glm(self, **settings: Any) -> BaggedGLM:
        model = BaggedGLM(**settings, **self.running)
        return model.fit_columns(self.columns, self.present, self.units, intervals=self.described)


def balanced_forest(sites: Fitting) -> Any:
    from hohkit._trees.forest import ConditionalForestClassifier

    forest = ConditionalForestClassifier(balanced=True, **sites.running)
    return forest.fit(
        sites.columns, sites.present.astype(int), groups=sites.groups.codes if sites.groups else False
    )


def smooth_glm(sites: Fitting) -> BaggedGLM:
    smaller, larger = sorted(np.bincount(sites.present))
    count = np.clip(round(_COVERAGE * larger / (_RATIO * smaller)), _FEWEST_MODELS, _MOST_MODELS)
    return sites.glm(n_models=int(count), ratio=_RATIO, terms="smooth", even_odds=True)


#: By the word for it in `learners`.
MEMBERS = {"forest": (FOREST, balanced_forest), "smooth": (SMOOTH, smooth_glm)}
