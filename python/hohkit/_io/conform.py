"""Gives a new table of abundances the taxa and the unit of the table that a model learnt from."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from hohkit._base.checks import listing

# Totals differ between cohorts, as their taxa do, but not by this factor.
_UNLIKE = 8


def typical_total(taxa: pd.DataFrame) -> float:
    return float(taxa.select_dtypes("number").sum(axis=1).median())


def conformed(
    new: pd.DataFrame, taxa: Sequence[Hashable], total: float | None
) -> tuple[pd.DataFrame, list[str]]:
    """The columns `taxa`, which are zero where `new` lacks them, and notes on what that took.

    `total` is their `typical_total` in training. Shares and percentages are converted into each other.
    """
    absent = pd.Index(taxa).difference(new.columns, sort=False)
    if len(absent) == len(taxa):
        raise ValueError(
            f"The new table has none of the model's taxa. It has {listing(new.columns, 3)}, and the model "
            f"knows {listing(taxa, 3)}."
        )
    table, notes = pd.DataFrame(new).reindex(columns=taxa, fill_value=0.0), []
    if len(absent):
        notes.append(
            f"The new table lacks {len(absent):,} of the model's {len(taxa):,} taxa, which count as zeros."
        )
    if not total:
        return table, notes
    ratio = typical_total(table) / total
    factors = [factor for factor in (1, 100, 0.01) if 1 / _UNLIKE < ratio * factor < _UNLIKE]
    if not factors or (factors[0] != 1 and max(total, ratio * total) > 100 * _UNLIKE):
        raise ValueError(
            f"The model's taxa sum to about {ratio * total:.3g} in a sample of the new table, against "
            f"{total:.3g} in training. The tables differ in their unit, or in how they name their taxa."
        )
    if factors[0] != 1:
        notes.append(f"The new table was multiplied by {factors[0]:g}, to match the unit of training.")
    return table * np.float64(factors[0]), notes
