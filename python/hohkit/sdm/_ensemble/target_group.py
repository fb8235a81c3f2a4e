"""Sets presences against the places where people looked, in place of the whole landscape."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.columns import Columns, as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._data.design import Partition
from hohkit._data.sites import with_singles
from hohkit.sdm._glm.domain import without_unused_levels
from hohkit.sdm._glm.survey import Survey
from hohkit.sdm._places.coordinates import coordinate_pairs

#: In a frame's `attrs`, this says that a site is repeated on purpose, for the effort spent there.
WEIGHTED = "weighted"
#: A small target group says little about effort, and none says anything where nobody went. So this many
#: background sites stay, which matter less as the group grows.
_BACKGROUND_KEPT = 300
FEWEST_SITES = 10
_FEW_VALUES = 20


def target_sites(target_group: Any, like: pd.DataFrame) -> pd.DataFrame:
    """The target group's distinct sites, in the columns of `like`, and indexed by their positions."""
    table = dense_frame(target_group).reset_index(drop=True)
    if not is_frame(target_group) or like.columns.equals(pd.RangeIndex(like.shape[1])):
        if table.shape[1] != like.shape[1]:
            raise ValueError(f"target_group has {table.shape[1]} columns, but X has {like.shape[1]}.")
        table = table.set_axis(like.columns, axis=1)
    if absent := [name for name in like if name not in table]:
        raise ValueError(f"The target group lacks the column {listing(absent)}. It needs every predictor.")
    axes = next(iter(coordinate_pairs(table.columns)), ())
    # Rows that agree in a few classes may well be different sites.
    tells_sites = axes or like.select_dtypes("number").nunique().max() > _FEW_VALUES
    if tells_sites and not getattr(target_group, "attrs", {}).get(WEIGHTED):
        table = table.drop_duplicates(list({*like.columns, *axes}))
    if len(table) < FEWEST_SITES:
        raise ValueError(f"The target group has {len(table)} distinct sites, and needs {FEWEST_SITES}.")
    return table[like.columns]


@dataclass(frozen=True, eq=False)
class Contrast:
    """The table to fit to: the presences, some of the background, and then the target group's sites."""

    X: Any
    present: np.ndarray
    groups: Partition | None
    #: The positions of its first rows in the old table, and of the rest in the target group.
    rows: np.ndarray
    target_rows: np.ndarray

    @classmethod
    def of(cls, X: Any, present: np.ndarray, groups: Partition | None, target_group: Any, seed: int) -> Self:
        table = dense_frame(X)
        sites = target_sites(target_group, table)
        background = np.random.default_rng(seed).permutation(np.flatnonzero(~present))[:_BACKGROUND_KEPT]
        rows = np.r_[np.flatnonzero(present), np.sort(background)]
        joined = pd.concat([table.iloc[rows], sites], ignore_index=True)
        for name, dtype in table.dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype) and joined[name].dtype != dtype:
                joined[name] = joined[name].astype("category")
        return cls(
            joined if is_frame(X) else joined.to_numpy(),
            np.arange(len(joined)) < present.sum(),
            groups and Partition.of(with_singles(groups.take(rows), len(sites))),
            rows,
            sites.index.to_numpy(),
        )


def against_target_group(survey: Survey, target_group: Any, seed: int) -> Survey:
    found = Contrast.of(survey.X, survey.present, survey.groups, target_group, seed)
    columns = without_unused_levels(Columns.of(found.X), found.X)
    return replace(survey, X=found.X, columns=columns, present=found.present, groups=found.groups)


def dense_frame(X: Any) -> pd.DataFrame:
    return as_frame(X) if is_frame(X) else pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
