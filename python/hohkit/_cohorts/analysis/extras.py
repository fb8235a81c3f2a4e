"""What an analysis holds beside its decisions."""

from dataclasses import dataclass

import pandas as pd

from hohkit._shapley import ShapleyValues

from ..association.result import Associations
from ..validation.result import Validation
from ..validation.scored import Scores


@dataclass(frozen=True, eq=False)
class Extras:
    associations: Associations
    confounding: pd.DataFrame
    #: The forest's out-of-bag predictions, where there are no cohorts to leave out.
    out_of_bag: Scores | None
    validation: Validation | None
    #: On the outside cohort, with the number of taxa that it lacks.
    test: Scores | None
    n_lacking: int
    #: Whether each leading decision holds in each cohort, and in the outside one.
    by_cohort: pd.DataFrame | None
    in_test: pd.DataFrame | None
    shapley: ShapleyValues | None
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
