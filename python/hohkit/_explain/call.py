"""The public call."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from hohkit._base.checks import require_choice, require_integer, require_number, seed_of
from hohkit._data.covariates import Gaps
from hohkit._data.pairing import notes_of, paired
from hohkit._data.roles import find_design
from hohkit._data.taxonomy import lineages_of
from hohkit._models import TreeEnsemble
from hohkit._trees.forest.base import ConditionalForest

from . import resampling
from .candidates import find_candidates
from .explanation import Explanation
from .held_out import HeldOut
from .model_outputs import own_scores
from .outcome import Outcome
from .selection import Thresholds
from .wording import Preamble

MOST_BINS = 100


def explain(
    model: Any,
    X: Any,
    y: Any,
    bins: int | str = "auto",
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
    blocks: Any = None,
    covariates: Any = None,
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
    bins : "auto" or int, default "auto"
        How numbers become levels. "auto" cuts each where the model's clearest splits do, or else at its
        median. A whole number makes so many levels of equal size.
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
        The class to explain against all others. With two classes, the default is the second, unless that
        is a reference such as "control". With more, of which one is a control, it is all the others.
    one_hot : dict or False, optional
        Columns of X that encode one feature, as ``{"soil": ["soil_clay", "soil_sand"]}``. Those whose names
        and values make it evident are found anyway, unless this is False.
    taxonomy : dict, Series or DataFrame, optional
        Each column's lineage. An ancestor that carries the same signal as a descendant is merged into it,
        and pictures use short names.
    cuts : dict, optional
        Your own cut points for some columns, as ``{"age": [18, 65]}``. Bins are closed on the right.
    balanced : bool, default False
        Draw as many rows of the positive class as of the rest. The table of decisions and `predict` then
        refer to such a balanced sample.
    groups : array-like, str or False, optional
        The unit that was sampled, such as each row's person. Units are held out, resampled and tested whole.
    blocks : array-like, str or False, optional
        Each row's study, cohort or batch. Rows are only compared within one.
    covariates : DataFrame, Series, list of str or False, optional
        Known causes, such as age. A decision must hold given them.

        Each of these three may name columns of X or of its `metadata`. None looks for it there, and takes
        over the groups of a hohkit forest. False says that there is none.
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
    if isinstance(bins, str):
        require_choice("bins", bins, ("auto",))
    n_bins = None if bins == "auto" else require_integer("bins", bins, 2, MOST_BINS)
    max_decay = require_number("max_decay", max_decay, 0)
    sample_fraction = require_number("sample_fraction", sample_fraction, 0, 1, above=True)
    require_choice("balanced", balanced, (False, True))
    seed = seed_of(random_state)

    ensemble = TreeEnsemble.from_model(model)
    trees, columns = ensemble.bind(X)
    y = paired(X, y, "y", columns.n_rows)
    outcome, values = Outcome.of(y, ensemble.task, ensemble.classes, positive)
    if balanced and not outcome.labels:
        raise ValueError(f"balanced=True needs classes, but the response {outcome.name!r} is a number.")
    if groups is None and isinstance(model, ConditionalForest):
        groups = model.groups_of(columns)
    taxa = () if taxonomy is None else lineages_of(taxonomy)
    design = find_design(X, pd.Series(values, name=y.name), groups, blocks, covariates, taxa=taxa)
    gaps = Gaps.of(design, values)
    design = gaps.design
    if resamples is None or (isinstance(resamples, Iterable) and not isinstance(resamples, str)):
        if balanced:
            raise ValueError("balanced says how to draw resamples, so resamples must be a number.")
        plan = resampling.given(resamples, columns.n_rows)
    else:
        count = require_integer("resamples", resamples, 1, resampling.MOST_RESAMPLES)
        plan = resampling.drawn(count, sample_fraction, values, balanced, design.groups, seed)

    candidates = find_candidates(
        trees,
        columns,
        outcome,
        values,
        design,
        plan,
        bins=n_bins,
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
        "by_group": design.groups is not None,
        **design.settings(),
        "max_decay": max_decay,
        "longest_path": candidates.cut_at,
        "seed": seed,
    }
    scores = partial(own_scores, ensemble, X, y, outcome, n_jobs)
    held_out = HeldOut.of(model, scores, columns, outcome, values, design, seed, n_jobs)
    notes = *notes_of(X), *design.notes(), *gaps.notes
    preamble = Preamble(
        held_out, " ".join(filter(None, [outcome.pooling, design.sentence()])), notes, gaps.cautions
    )
    return Explanation(candidates, thresholds, settings, preamble, n_jobs)
