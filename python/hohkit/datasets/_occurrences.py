"""Zero-inflated records of a species."""

from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_integer, require_number

from ._dataset import Simulation, generator

_EFFECTS = {"temperature": 1.0, "rainfall": 0.7, "slope": -0.5}


def make_occurrences(
    n_presences: int = 50,
    n_absences: int = 950,
    *,
    n_noise: int = 2,
    detection: float = 0.5,
    random_state: Any = 0,
) -> Simulation:
    """Simulate a survey with excess zeros: many sites are unsuitable, and others hide the species.

    The predictors are standard normal at a site picked at random. The log-odds of occupancy rise by 1 for
    each unit of `temperature` and by 0.7 for `rainfall`, and fall by 0.5 for `slope`. Occupied sites are
    recorded as presences only in part, and the rest are false absences.

    Parameters
    ----------
    n_presences, n_absences : int, default 50 and 950
        The exact numbers of recorded presences and absences.
    n_noise : int, default 2
        Further predictors without any effect.
    detection : float, default 0.5
        The share of occupied sites at which the species is recorded. At least one site stays unoccupied.
    random_state : int, Generator or None, default 0

    Returns
    -------
    Simulation
        Unpacks as `X, y`, and holds the true `features`.
    """
    n_presences = require_integer("n_presences", n_presences, 1)
    n_sites = n_presences + require_integer("n_absences", n_absences, 1)
    noise = [f"noise{j + 1}" for j in range(require_integer("n_noise", n_noise, 0))]
    n_occupied = round(
        min(n_presences / require_number("detection", detection, 0, 1, above=True), n_sites - 1)
    )
    random = generator(random_state)
    X = pd.DataFrame(random.normal(size=(n_sites, len(_EFFECTS) + len(noise))), columns=[*_EFFECTS, *noise])
    # The top sites under logistic noise follow a logistic model with the intercept that gives their count.
    quality = X[list(_EFFECTS)].to_numpy() @ list(_EFFECTS.values()) + random.logistic(size=n_sites)
    recorded = random.choice(np.argsort(-quality)[:n_occupied], n_presences, replace=False)
    y = pd.Series(np.isin(np.arange(n_sites), recorded).astype(np.int64), name="present")
    rule = "temperature + 0.7 × rainfall − 0.5 × slope + noise is high, and the species is detected"
    return Simulation(X, y, (rule,), tuple(_EFFECTS), frozenset())
