"""Explanations and comparisons of format 1."""

from dataclasses import fields
from typing import Any

import numpy as np

from hohkit import _core
from hohkit._base.parallel import Runner
from hohkit._compare.by_group import group_scores
from hohkit._compare.standings import Setup
from hohkit._explain.candidates import Candidates
from hohkit._explain.levels import Levels
from hohkit._explain.outcome import Outcome
from hohkit._explain.selection import Selection
from hohkit._explain.wording import Preamble

Fields = dict[str, Any]


def explanation(old: Fields) -> Fields:
    """Its decisions stay as they were. It knew neither held-out scores nor the log-odds scale."""
    selection, found = old["_selection"], old["_selection"].candidates
    rows, arrays = found.study, selection.arrays
    levels = found.levels.arrays | {"choices": np.ones(len(found.levels.arrays["feature"]))}
    state = vars(rows) | {"sets": rows.sets.ravel(), "resampling": vars(rows.resampling), "levels": levels}
    state |= {"design": None, "extracted": None, "ranked": found.ranked, "n_levels": found.n_levels}
    kept: Fields = {field.name: getattr(found, field.name, None) for field in fields(Candidates)}
    kept |= {"core": (core := _core.Candidates(state)), "levels": Levels(found.levels.schema, levels)}
    kept |= {"n_rows": len(rows.values), "mean": float(rows.values.mean())}
    kept["outcome"] = Outcome(**vars(found.outcome))
    candidates = Candidates(**kept)

    # Only figures that are plain counts of the rows are taken from today's selection.
    limits, resampled = selection.thresholds, old["settings"]["resamples"] is not None
    again = core.select(
        limits.expected_false if resampled else None, limits.stability, limits.significance, Runner()
    )
    arrays["decisions"] |= {name: again["decisions"][name] for name in ("observed_rows", "observed_mean")}
    arrays |= {name: again[name] for name in ("least_p", "rest")}
    caution = "Its p-values take the rows of a group as independent. Explain the model again to mend that."
    preamble = Preamble(cautions=(caution,) * old["settings"]["by_group"])
    return old | {"_selection": Selection(candidates, limits, arrays), "_preamble": preamble, "model": None}


def comparison(old: Fields) -> Fields:
    facts = (old.pop(name) for name in ("_shape", "_n_folds", "_repeats", "_n_groups", "_seed"))
    unknown = {"cautions": [], "grouped_by": None, "group_scores": group_scores([], [], [], None, "")}
    return {"setup": Setup(*facts, design="", roles={})} | unknown | old  # type: ignore[misc]
