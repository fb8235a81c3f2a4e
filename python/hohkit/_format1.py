"""Opens what hohkit 0.1.0 pickled."""

import io
import pickle
from collections.abc import Callable
from dataclasses import fields
from types import SimpleNamespace
from typing import Any

import numpy as np

Attributes = dict[str, Any]

# These have changed shape. They open as plain attributes, for the upgrades below to read.
_RESHAPED = {
    ("hohkit._explain.study", "Study"),
    ("hohkit._explain.study", "Candidates"),
    ("hohkit._explain.selection", "Selection"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return SimpleNamespace if (module, name) in _RESHAPED else super().find_class(module, name)


def attributes_of(kind: type, sealed: bytes) -> Attributes:
    """Today's attributes for an object of format 1."""
    attributes = _Unpickler(io.BytesIO(sealed)).load()
    upgrades = (_UPGRADES[base.__name__] for base in kind.__mro__ if base.__name__ in _UPGRADES)
    return next(upgrades, dict)(attributes)


def _explanation(old: Attributes) -> Attributes:
    """Its decisions stay as they were. It knew neither held-out scores nor the log-odds scale."""
    from . import _core
    from ._explain.candidates import Candidates
    from ._explain.levels import Levels
    from ._explain.selection import Selection
    from ._explain.wording import Preamble
    from ._parallel import Runner

    selection, found = old["_selection"], old["_selection"].candidates
    rows, arrays = found.study, selection.arrays
    levels = found.levels.arrays | {"choices": np.ones(len(found.levels.arrays["feature"]))}
    state = vars(rows) | {"sets": rows.sets.ravel(), "resampling": vars(rows.resampling), "levels": levels}
    state |= {"design": None, "extracted": None, "ranked": found.ranked, "n_levels": found.n_levels}
    kept: Attributes = {field.name: getattr(found, field.name, None) for field in fields(Candidates)}
    kept |= {"core": (core := _core.Candidates(state)), "levels": Levels(found.levels.schema, levels)}
    kept |= {"n_rows": len(rows.values), "mean": float(rows.values.mean())}
    candidates = Candidates(**kept)

    # Only figures that are plain counts of the rows are taken from today's selection.
    limits, resampled = selection.thresholds, old["settings"]["resamples"] is not None
    again = core.select(
        limits.expected_false if resampled else None, limits.stability, limits.significance, Runner()
    )
    arrays["decisions"] |= {name: again["decisions"][name] for name in ("observed_rows", "observed_mean")}
    arrays |= {name: again[name] for name in ("least_p", "rest")}
    caution = "Its p-values take the rows of a group as independent. Explain the model again to mend that."
    preamble = Preamble(notes=(caution,) * old["settings"]["by_group"])
    return old | {"_selection": Selection(candidates, limits, arrays), "_preamble": preamble}


def _forest(old: Attributes) -> Attributes:
    """It has no cover, but it has the rows and the seed that give it."""
    from ._parallel import running

    if "_forest" not in old:
        return old
    with running(old["n_jobs"]) as runner:
        return old | {"_forest": old["_forest"].with_cover(old["_recipe"], runner)}


def _tree(old: Attributes) -> Attributes:
    if "_grown" not in old:
        return old
    return old | {"_cover": np.bincount(old["_grown"].leaves, old["_weights"], len(old["_grown"].sizes))}


_UPGRADES: dict[str, Callable[[Attributes], Attributes]] = {
    "ConditionalForest": _forest,
    "ConditionalTree": _tree,
    "Explanation": _explanation,
    "ModelComparison": lambda old: old | {"_design": "", "_roles": {}},
}
