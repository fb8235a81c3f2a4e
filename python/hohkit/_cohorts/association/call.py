"""The public call."""

from typing import Any

from hohkit._base.checks import require_number, seed_of
from hohkit._base.parallel import thread_count

from ..effects import Effects
from ..samples import Samples
from .leaders import Leaders
from .result import Associations
from .tested import q_values


def associations(
    X: Any,
    y: Any,
    groups: Any = None,
    blocks: Any = None,
    covariates: Any = None,
    *,
    positive: Any = None,
    false_discovery_rate: float = 0.05,
    taxonomy: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> Associations:
    """Test every feature against a class or a number, and control the false discovery rate.

    Features are ranked within blocks, so no transformation of them changes a p-value.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        Abundances or any other columns, with or without missing values.
    y : array-like
        Classes or numbers.
    groups : array-like, str or False, optional
        The unit that was sampled, such as each row's person.
    blocks : array-like, str or False, optional
        Each row's study, cohort or batch. Rows are only compared within one.
    covariates : DataFrame, Series, list of str or False, optional
        Known causes, such as age. An association must hold given them.

        Each of these three may name columns of X or of its `metadata`, and is looked for there unless False.
    positive : label, optional
        The class to compare with all others. Of two it is by default the second, unless that is a reference
        such as "control". Of more, if one is a control, it is all the others together.
    false_discovery_rate : float, default 0.05
        At which the report and the figures call a feature found.
    taxonomy : dict, Series or DataFrame, optional
        Each column's lineage, for short names. A frame from `read_abundance` brings its own.
    random_state : int, Generator or None, default 0
        Nothing is drawn at random, so the result does not depend on it.
    n_jobs : int, default -1
        The number of threads; -1 uses all cores. Under a cluster's joblib backend, its workers share the
        features. The result is the same either way.
    progress : bool, default True

    Returns
    -------
    Associations
    """
    seed_of(random_state)
    thread_count(n_jobs)
    rate = require_number("false_discovery_rate", false_discovery_rate, 0, 1, above=True)
    samples = Samples.of(X, y, groups, blocks, covariates, positive, taxonomy=taxonomy)
    return associations_of(samples.comparable(), rate, n_jobs, progress)


def associations_of(samples: Samples, rate: float, n_jobs: int | None, progress: bool) -> Associations:
    design, classes = samples.design, bool(samples.outcome.labels)
    effects = Effects.of(samples.columns, samples.values, design, classes, n_jobs, progress)
    return Associations(
        samples.columns.schema,
        samples.outcome,
        effects,
        Leaders.of(samples, effects, q_values(effects) <= rate),
        design.blocks.labels if design.blocks and effects.by_block else (),
        samples.abundances,
        samples.taxonomy,
        samples.sentence,
        samples.settings | {"false_discovery_rate": rate},
        samples.notes,
        samples.cautions,
    )
