"""Sets presences against the places where people looked, in place of the whole landscape."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.columns import Columns, as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._data.design import Partition
from hohkit._data.sites import with_singles
from hohkit.sdm._glm.domain import without_unused_levels
from hohkit.sdm._glm.survey import Survey

#: In a frame's `attrs`, this says that a site is repeated on purpose, for the effort spent there.
WEIGHTED = "weighted"
#: A small target group says little about effort, and none says anything where nobody went. So this many
#: background sites stay, which matter less as the group grows.
_BACKGROUND_KEPT = 300
FEWEST_SITES = 10


def target_sites(target_group: Any, like: pd.DataFrame) -> pd.DataFrame:
    """The target group's distinct sites, in the columns of `like`."""
    table = dense_frame(target_group)
    if not is_frame(target_group) or like.columns.equals(pd.RangeIndex(like.shape[1])):
        if table.shape[1] != like.shape[1]:
            raise ValueError(f"target_group has {table.shape[1]} columns, but X has {like.shape[1]}.")
        table = table.set_axis(like.columns, axis=1)
    if absent := [name for name in like if name not in table]:
        raise ValueError(f"The target group lacks the column {listing(absent)}. It needs every predictor.")
    table = table[like.columns]
    distinct = table.drop_duplicates()
    if len(distinct) < FEWEST_SITES:
        raise ValueError(f"The target group has {len(distinct)} distinct sites, and needs {FEWEST_SITES}.")
    return table if getattr(target_group, "attrs", {}).get(WEIGHTED) else distinct


def with_target_group(X: Any, present: np.ndarray, target_group: Any, seed: int) -> tuple[Any, np.ndarray]:
    """The table to fit to, and its first rows' positions in X: the presences, and some of the background.

    The target group's sites follow those.
    """
    table = dense_frame(X)
    sites = target_sites(target_group, table)
    background = np.random.default_rng(seed).permutation(np.flatnonzero(~present))[:_BACKGROUND_KEPT]
    rows = np.r_[np.flatnonzero(present), np.sort(background)]
    joined = pd.concat([table.iloc[rows], sites], ignore_index=True)
    for name, dtype in table.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and joined[name].dtype != dtype:
            joined[name] = joined[name].where(joined[name].isin(dtype.categories)).astype(dtype)
    return joined if is_frame(X) else joined.to_numpy(), rows


def against_target_group(survey: Survey, target_group: Any, seed: int) -> Survey:
    X, rows = with_target_group(survey.X, survey.present, target_group, seed)
    groups = survey.groups and Partition.of(with_singles(survey.groups.take(rows), len(X) - len(rows)))
    columns = without_unused_levels(Columns.of(X), X)
    return replace(
        survey, X=X, columns=columns, present=np.arange(len(X)) < survey.present.sum(), groups=groups
    )


def dense_frame(X: Any) -> pd.DataFrame:
    return as_frame(X) if is_frame(X) else pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
