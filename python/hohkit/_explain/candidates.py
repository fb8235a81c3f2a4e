"""The costly half of an explanation, which no threshold changes: extracting, pruning and ranking rules."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.parallel import Runner, running, spread
from hohkit._data.adjustment import Adjusted, rank_scores
from hohkit._data.columns import Columns
from hohkit._data.design import Design
from hohkit._data.taxonomy import Lineage, lineages_by_feature

from .levels import Levels, own_cuts
from .one_hot import Folding
from .outcome import Outcome
from .resampling import Resampling
from .taxa import clades

MOST_DECISIONS = 5_000_000
MOST_DECISIONS_BY_ROWS = 500_000_000_000
MOST_DECISIONS_BY_RESAMPLES = 500_000_000


@dataclass(frozen=True, eq=False)
class Request:
    """For the core."""

    columns: Columns
    features: Columns
    sources: dict[str, np.ndarray]
    bins: int | None
    cuts: dict[int, list[float] | None]
    clades: list[tuple[int, list[int]]]
    #: The response, the resamples and the design, with rows in ascending order of the response.
    rows: dict[str, Any]
    most_rules: int


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every pruned decision that some thresholds would keep, and what it takes to name it."""

    #: It holds each row's levels, so a saved explanation may lack it.
    core: _core.Candidates | None
    outcome: Outcome
    folding: Folding
    #: Only of the features that the trees test.
    levels: Levels
    lineages: dict[Hashable, Lineage]
    merged: pd.DataFrame
    n_extracted: int
    #: If paths had to be cut short, the number of features that they were read to.
    cut_at: int | None
    n_rows: int
    #: Of the response, as the core sees it.
    mean: float


def find_candidates(
    trees: _core.Trees,
    columns: Columns,
    outcome: Outcome,
    values: np.ndarray,
    design: Design,
    resampling: Resampling,
    *,
    bins: int | None,
    cuts: Any,
    one_hot: Any,
    taxonomy: Any,
    max_decay: float,
    n_jobs: int | None,
    progress: bool,
) -> Candidates:
    folding = Folding.of(columns, one_hot)
    features, n_rows, count = folding.fold(columns), columns.n_rows, resampling.count
    names = features.names
    lineages = lineages_by_feature(taxonomy, names)
    order = np.argsort(values, kind="stable")
    rows = {
        "places": np.argsort(order).astype(np.uint32),
        "values": values[order],
        "classes": bool(outcome.labels),
        "resampling": vars(replace(resampling, units=resampling.units[order])),
        "design": _for_the_screen(design, values, folding, order) if design else None,
    }
    most = min(MOST_DECISIONS, MOST_DECISIONS_BY_ROWS // n_rows, MOST_DECISIONS_BY_RESAMPLES // count)
    cuts = own_cuts(features.schema, cuts)
    request = Request(columns, features, folding.sources, bins, cuts, clades(lineages), rows, most)
    with running(n_jobs) as runner:
        core, facts = _core.Candidates.extract(trees, request, runner)
        spans = spread(_rank, (core, max_decay), count, n_jobs=n_jobs, progress=progress, label="Resamples")
        core.join([part for span in spans for part in span], runner)
    merged = [(names[kept], names[ancestor], overlap) for kept, ancestor, overlap in facts["merged"]]
    return Candidates(
        core=core,
        outcome=outcome,
        folding=folding,
        levels=Levels(features.schema, facts["levels"]),
        lineages={names[feature]: lineage for feature, lineage in lineages.items()},
        merged=pd.DataFrame(merged, columns=["feature", "ancestor", "overlap"]),
        n_extracted=facts["n_extracted"],
        cut_at=facts["cut_at"],
        n_rows=n_rows,
        mean=float(values.mean()),
    )


def _for_the_screen(
    design: Design, values: np.ndarray, folding: Folding, order: np.ndarray
) -> dict[str, Any]:
    scores = rank_scores(values)
    covariates = set(() if design.covariates is None else design.covariates.columns)
    own = [at for at, name in enumerate(folding.columns.names) if name in covariates]
    features = {*folding.sources["feature"][own].tolist()}
    features.update(at for at, name in enumerate(folding.features.names) if name in covariates)
    adjusted = Adjusted.of(scores, design)
    others = design.without_covariates({*folding.columns.names, *folding.features.names})
    bands = Adjusted.of(scores, replace(design, groups=None)).strata if design.groups else adjusted.strata
    return {
        "adjusted": vars(adjusted.take(order)),
        "for_covariates": vars((Adjusted.of(scores, others) if features else adjusted).take(order)),
        "covariates": np.array(sorted(features), np.uintp),
        "bands": np.zeros(len(order), np.uint32) if bands is None else bands[order],
    }


def _rank(work: tuple[_core.Candidates, float], start: int, stop: int, runner: Runner) -> list[object]:
    core, max_decay = work
    return core.rank(max_decay, start, stop, runner)
