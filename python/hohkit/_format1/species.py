"""Species models and results of format 1."""

from typing import Any

import pandas as pd

from hohkit._data.design import Design
from hohkit.sdm._evaluation.learners import BAGGED
from hohkit.sdm._evaluation.scored import Rows, Tally
from hohkit.sdm._evaluation.thresholds import COLUMNS
from hohkit.sdm._glm.domain import Domain
from hohkit.sdm._glm.draws import Draws
from hohkit.sdm._glm.terms import TWO_VALUES
from hohkit.sdm._glm.transects import Transects
from hohkit.sdm._records.table import SiteRows, SiteTable

Fields = dict[str, Any]

# The first class was the presence only if both were among these words.
_PRESENT = {"present", "presence", "pres", "p", "yes", "y", "true", "t", "1", "detected", "occupied"}
_ABSENT = {"absent", "absence", "abs", "a", "no", "n", "false", "f", "0", "not detected", "undetected"}
_ABSENT |= {"unoccupied", "background", "pseudo-absence", "pseudoabsence"}


def glm(old: Fields) -> Fields:
    old = old | {"even_odds": False}
    if "_draws" not in old:
        return old
    two_valued = frozenset(term.feature for term in old["_terms"] if term.dropped == TWO_VALUES)
    first, second = (str(label).strip().casefold() for label in old["classes_"])
    draws, presences = old["_draws"], int(old["_draws"].present.sum())
    return {name: value for name, value in old.items() if name not in ("_domain", "_typical")} | {
        "domain_": Domain(**vars(old["_domain"]), percentiles=None),
        "transects_": Transects(old["_typical"], {}, two_valued, [], []),
        "_shift": 0.0,
        "_draws": Draws(draws.present, presences, len(draws.present) - presences, draws.n_drawn, draws.seed),
        "_presence": 0 if first in _PRESENT and second in _ABSENT else 1,
        "_sampling": None,
    }


def evaluation(old: Fields) -> Fields:
    rows = Rows(old["predictions"], old["present"], old["coordinates"])
    tally = Tally.of(rows, Design(), folded="folds" in old["settings"])
    kept = {name: old[name] for name in ("scores", "species", "notes", "settings")}
    kept |= {"thresholds": pd.DataFrame(columns=COLUMNS), "importance": pd.DataFrame(), "null": None}
    return kept | {"models": {BAGGED: old["model"]}, "tally": tally, "rows": rows}


def site_table(old: Fields) -> Fields:
    return vars(SiteTable(SiteRows(**old, groups=None, target_group=None), (), None, None))


def suitability_map(old: Fields) -> Fields:
    return old | {"cautions": [], "title": "Suitability", "has_spread": True, "records": None}
