"""The costly half of an explanation, which no threshold changes: extracting, pruning and ranking rules."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._columns import Columns
from hohkit._parallel import Runner, running, spread
from hohkit._taxonomy import Lineage

from .levels import Levels
from .one_hot import Folding
from .outcome import Outcome
from .resampling import Resampling
from .taxa import lineages_by_feature, mergers

MOST_DECISIONS = 5_000_000
MOST_DECISIONS_BY_ROWS = 500_000_000_000
MOST_DECISIONS_BY_RESAMPLES = 500_000_000
MOST_LEVELS_BY_ROWS = 20_000_000_000


@dataclass(frozen=True, eq=False)
class Study:
    """The data as the core reads it, with rows in ascending order of the response."""

    #: Each level's rows, as bits.
    sets: np.ndarray
    values: np.ndarray
    classes: bool
    resampling: Resampling


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every pruned decision that some thresholds would keep, and what it takes to measure and name it."""

    study: Study
    ranked: dict[str, Any]
    outcome: Outcome
    folding: Folding
    #: Only of the features that the trees test, whereas `n_levels` counts those of all features that vary.
    levels: Levels
    n_levels: int
    lineages: dict[Hashable, Lineage]
    merged: pd.DataFrame
    n_extracted: int
    #: If paths had to be cut short, the number of features that they were read to.
    cut_at: int | None


def find_candidates(
    trees: _core.Trees,
    columns: Columns,
    outcome: Outcome,
    values: np.ndarray,
    order: np.ndarray,
    resampling: Resampling,
    *,
    bins: int,
    cuts: Any,
    one_hot: Any,
    taxonomy: Any,
    max_decay: float,
    n_jobs: int | None,
    progress: bool,
) -> Candidates:
    folding = Folding.of(columns, one_hot)
    features, n_rows = folding.fold(columns), columns.n_rows
    lineages = lineages_by_feature(taxonomy, features.names)
    split_on = trees.arrays()["feature"]
    tested = np.unique(folding.sources["feature"][split_on[split_on >= 0]])
    most = min(
        MOST_DECISIONS, MOST_DECISIONS_BY_ROWS // n_rows, MOST_DECISIONS_BY_RESAMPLES // resampling.count
    )
    with running(n_jobs) as runner:
        every_level = Levels.of(features, bins, cuts, runner)
        levels = every_level.of_features(np.append(tested, np.array(list(lineages), np.uintp)))
        if (n_levels := int(levels.counts.sum())) * n_rows > MOST_LEVELS_BY_ROWS:
            raise ValueError(
                f"{n_levels:,} levels by {n_rows:,} rows is above the limit of {MOST_LEVELS_BY_ROWS:,}. "
                "Use fewer bins, or a sample of the rows."
            )
        sets = levels.rows(features, runner, order)
        merged = mergers(lineages, levels, sets)
        stand_ins = np.arange(len(features.names), dtype=np.uintp)
        stand_ins[list(merged)] = [descendant for descendant, _ in merged.values()]
        sources = folding.sources | {"named": stand_ins[folding.sources["feature"]]}
        budget = most, n_rows, bool(outcome.labels)
        extracted = _core.extract_rules(trees, sources, levels.arrays, sets, budget, runner)

    study = Study(sets, values[order], bool(outcome.labels), resampling)
    spans = spread(
        _rank,
        (study, extracted, max_decay),
        resampling.count,
        n_jobs=n_jobs,
        progress=progress,
        label="Resamples",
    )
    with running(n_jobs) as runner:
        ranked = _core.join_ranks(
            [part for span in spans for part in span], len(sets), resampling.count, runner
        )
    names = features.names
    return Candidates(
        study=study,
        ranked=ranked,
        outcome=outcome,
        folding=folding,
        levels=levels,
        n_levels=int(every_level.counts[every_level.counts > 1].sum()),
        lineages={names[feature]: lineage for feature, lineage in lineages.items()},
        merged=pd.DataFrame(
            [(names[kept], names[ancestor], overlap) for ancestor, (kept, overlap) in merged.items()],
            columns=["feature", "ancestor", "overlap"],
        ),
        n_extracted=len(extracted["multiplicity"]),
        cut_at=extracted["cut_at"],
    )


def _rank(
    data: tuple[Study, dict[str, Any], float], start: int, stop: int, runner: Runner
) -> list[dict[str, Any]]:
    return _core.rank_rules(*data, start, stop, runner)
