"""The public call."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hohkit._checks import require_choice, require_integer, require_number, seed_of
from hohkit._columns import as_series
from hohkit._ensemble import TreeEnsemble

from . import resampling
from .explanation import Explanation
from .outcome import Outcome
from .selection import Thresholds
from .study import find_candidates

MOST_BINS = 100


def explain(
    model: Any,
    X: Any,
    y: Any,
    bins: int = 2,
    resamples: Any = 100,
    sample_fraction: float = 0.5,
    expected_false: float = 20,
    stability: float = 0.7,
    significance: float | None = 0.05,
    max_decay: float = 0.05,
    positive: Any = None,
    one_hot: Mapping[Hashable, Sequence[Hashable]] | bool | None = None,
    taxonomy: Any = None,
    *,
    cuts: Mapping[Hashable, Any] | None = None,
    balanced: bool = False,
    groups: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> Explanation:
    """Turn a fitted forest or boosted model into a few stable, readable decisions and their network.

    The method follows endoR (Ruaud, Pfister, Ley and Youngblut 2022). Only the model's splits are used.
    Every figure is measured on `X` and `y`.

    Parameters
    ----------
    model : estimator, booster, path, DataFrame or TreeEnsemble
        Anything that `TreeEnsemble.from_model` reads.
    X : DataFrame, array or sparse matrix
        Usually the training rows, as the model or its pipeline takes them. Columns are matched by name.
    y : array-like
        The observed classes or numbers.
    bins : int, default 2
        The number of levels of equal size that a numeric feature is cut into.
    resamples : int, array of shape (resamples, rows) or None, default 100
        How many to draw, or each one's row positions. None makes one pass over all rows, and so asks for no
        stability.
    sample_fraction : float, default 0.5
        The share of the rows, or of the groups, that a resample draws with replacement.
    expected_false : float, default 20
        How many false decisions stability selection may be expected to let through to the screen. A larger
        number keeps more decisions.
    stability : float, default 0.7
        The share of resamples, at least 0.5, that must rank a decision among their best.
    significance : float or None, default 0.05
        The level at which a decision, each of its conditions, and each interaction must be significant,
        allowing for all that could have been found. None skips the screen of decisions, as endoR does.
    max_decay : float, default 0.05
        By what share pruning may raise a decision's error.
    positive : label, optional
        The class to explain against all others. With two classes, the default is the model's second.
    one_hot : dict or False, optional
        Columns of X that encode one feature, as ``{"soil": ["soil_clay", "soil_sand"]}``. Those whose names
        and values make it evident are found anyway, unless this is False.
    taxonomy : dict, Series or DataFrame, optional
        Each column's lineage. An ancestor that carries the same signal as a descendant is merged into it,
        and pictures use short names.
    cuts : dict, optional
        Your own cut points for some columns, as ``{"age": [18, 65]}``. Bins are closed on the right.
    balanced : bool, default False
        Draw as many rows of the positive class as of the rest. Supports and predictions then refer to such
        a balanced sample.
    groups : array-like, optional
        Each row's person, site or study. Resamples then draw whole groups. P-values still take the rows as
        independent, and the result says so.
    random_state : int, Generator or None, default 0
    n_jobs : int, default -1
        The number of threads; -1 uses all cores. The result does not depend on it.
    progress : bool, default True
        Show a progress bar on a terminal or in a notebook.

    Returns
    -------
    Explanation
    """
    thresholds = Thresholds.checked(expected_false, stability, significance)
    bins = require_integer("bins", bins, 2, MOST_BINS)
    max_decay = require_number("max_decay", max_decay, 0)
    sample_fraction = require_number("sample_fraction", sample_fraction, 0, 1, above=True)
    require_choice("balanced", balanced, (False, True))
    seed = seed_of(random_state)

    ensemble = TreeEnsemble.from_model(model)
    trees, columns = ensemble.bind(X)
    outcome, values = Outcome.of(as_series(y, "y", columns.n_rows), ensemble.task, ensemble.classes, positive)
    if balanced and not outcome.labels:
        raise ValueError(f"balanced=True needs classes, but the response {outcome.name!r} is a number.")
    order = np.argsort(values, kind="stable").astype(np.uint32)
    if resamples is None or (isinstance(resamples, Iterable) and not isinstance(resamples, str)):
        if balanced or groups is not None:
            raise ValueError("balanced and groups say how to draw resamples, so resamples must be a number.")
        plan = resampling.given(resamples, order)
    else:
        count = require_integer("resamples", resamples, 1, resampling.MOST_RESAMPLES)
        plan = resampling.drawn(count, sample_fraction, order, values if balanced else None, groups, seed)

    candidates = find_candidates(
        trees,
        columns,
        outcome,
        values,
        order,
        plan,
        bins=bins,
        cuts=cuts,
        one_hot=one_hot,
        taxonomy=taxonomy,
        max_decay=max_decay,
        n_jobs=n_jobs,
        progress=progress,
    )
    settings = {
        "trees": len(trees),
        "bins": bins,
        **({"cuts": dict(cuts)} if cuts else {}),
        "resamples": None if resamples is None else plan.count,
        "sample_fraction": None if plan.size is None else sample_fraction,
        "balanced": bool(balanced),
        "by_group": groups is not None,
        "max_decay": max_decay,
        "longest_path": candidates.cut_at,
        "seed": seed,
    }
    return Explanation(candidates, thresholds, settings, n_jobs)
