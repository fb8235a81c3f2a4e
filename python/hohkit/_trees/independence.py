"""Tests each feature against a response."""

from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.checks import seed_of
from hohkit._base.parallel import running
from hohkit._data.columns import Columns
from hohkit._data.training import Response, Training, design_of

from .tree.engine import TreeOptions


def independence_test(
    X: Any,
    y: Any,
    test: str = "auto",
    scores: str = "rank",
    n_permutations: int = 9999,
    blocks: Any = None,
    *,
    sample_weight: Any = None,
    weighting: str = "importance",
    groups: Any = None,
    covariates: Any = None,
    survival: bool = False,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> pd.DataFrame:
    """Test whether each feature is related to the response.

    Parameters
    ----------
    X : frame, array or sparse matrix
        Features of any type. Rows in which a feature is missing are left out of its test.
    y : series, array or frame
        Text, booleans and categories are classes. Numbers, in one column or several, are numbers.
    test : {"auto", "permutation", "asymptotic"}
        "auto" shuffles up to 10,000 rows, and above that only the features whose chi-square tail is unsafe.
    scores : {"rank", "raw"}
        Whether numeric features enter by their ranks or their values.
    n_permutations : int
        The smallest p-value by shuffling is ``1 / (n_permutations + 1)``.
    blocks : array, optional
        Rows are only compared within a block, such as a study or a site.
    sample_weight : array, optional
    weighting : {"importance", "counts"}
        Importance weights say how much each row matters, on any scale. A count of k stands for k rows.
    groups : array, optional
        Rows of one group, such as the samples of one person, need not be independent.
    covariates : frame or series, optional
        Known causes, such as age, given which each feature is tested. These, groups and blocks are looked
        for in the `metadata` of a frame from `read_abundance`, unless they are False.
    survival : bool
        Read the two columns of `y` as time and event.
    random_state, n_jobs, progress
        The seed, the number of threads, and whether a long call shows a progress bar.

    Returns
    -------
    pandas.DataFrame
        One row a feature, in X's order: `feature`, `statistic`, `p_value`, `p_adjusted` (for all features
        together) and `df`. A feature that cannot be tested, such as a constant one, has NaN and `df` 0.
    """
    options = TreeOptions(test=test, scores=scores, n_permutations=n_permutations)
    columns = Columns.of(X)
    response = (Response.of_survival if survival else Response.infer)(y, columns.n_rows)
    design = design_of(X, y, response, sample_weight, groups, blocks, covariates)
    training = Training.of(columns, response, scores, sample_weight, weighting=weighting, design=design)
    training.response.require_two_classes()
    if (training.response.values == training.response.values[0]).all():
        raise ValueError(f"The response {response.names[0]!r} is constant: it has only one class or value.")
    with running(n_jobs, progress, "Shuffles", n_permutations) as runner:
        found = _core.test_features(training, options, seed_of(random_state), runner)

    table: dict[str, Any] = {"feature": list(columns.names)}
    for name, untested in (("statistic", np.nan), ("p_value", np.nan), ("p_adjusted", np.nan), ("df", 0)):
        table[name] = np.full(len(columns.names), untested)
        table[name][found["feature"]] = found[name]
    return pd.DataFrame(table)
