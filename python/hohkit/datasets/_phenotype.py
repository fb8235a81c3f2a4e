"""An artificial phenotype over abundances that the user brings."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_number
from hohkit._data.columns import as_frame

from ._dataset import Simulation, equal_groups, flipped, generator

# For each group, whether each of its taxa must be high.
_CONTEXTS = {"a": (True,), "b": (True, True), "c": (True, False), "d": (False,)}
_N_TAXA = sum(map(len, _CONTEXTS.values()))
_MOST_CORRELATION = 0.3


def make_phenotype(
    abundance: Any, *, noise: float = 0.05, min_prevalence: float = 0.3, random_state: Any = 0
) -> Simulation:
    """Lay a phenotype with known causes over a table of abundances.

    Samples fall at random into four equal groups, and six common taxa that are not correlated with each other
    are drawn. The phenotype is 1 when: in a, the first is high; in b, the second and third are high; in c,
    the fourth is high and the fifth low; in d, the sixth is low. High is above the taxon's median.

    Parameters
    ----------
    abundance : DataFrame or array
        Samples by taxa. Leave any real response out. Columns with text or gaps are kept, but never drawn.
    noise : float, default 0.05
        The share of labels that are flipped.
    min_prevalence : float, default 0.3
        The share of samples in which a taxon must occur to be drawn.
    random_state : int, Generator or None, default 0

    Returns
    -------
    Simulation
        Its `X` is `abundance` with the column `group` added.
    """
    table, random = as_frame(abundance, "abundance"), generator(random_state)
    if "group" in table.columns or table.columns.has_duplicates:
        raise ValueError("The columns of abundance need distinct names, none of which is 'group'.")
    taxa = _draw_taxa(table, require_number("min_prevalence", min_prevalence, 0, 1), random)
    groups, labels = equal_groups(len(table), random), np.zeros(len(table), bool)
    rules, pairs, unused = [], [("group", taxon) for taxon in taxa], iter(taxa)
    for group, directions in _CONTEXTS.items():
        holds, conditions, causes = groups == group, [f"group is {group}"], []
        for high, taxon in zip(directions, unused, strict=False):
            median = table[taxon].median()
            holds &= (table[taxon] > median).to_numpy(bool) == high
            conditions.append(f"{taxon} {'>' if high else '≤'} {median:.6g}")
            causes.append(taxon)
        labels |= holds
        rules.append(" and ".join(conditions))
        if len(causes) == 2:
            pairs.append(tuple(causes))  # type: ignore[arg-type]
    return Simulation(
        X=pd.concat([table, pd.Series(groups, table.index, "category", "group")], axis=1),
        y=pd.Series(flipped(labels, noise, random), table.index, name="phenotype"),
        rules=tuple(rules),
        features=(*taxa, "group"),
        interactions=frozenset(map(frozenset, pairs)),
    )


def _draw_taxa(table: pd.DataFrame, min_prevalence: float, random: np.random.Generator) -> list[Hashable]:
    numbers = table.select_dtypes("number").dropna(axis=1)
    common = numbers.loc[:, (numbers > 0).mean() >= min_prevalence]
    drawn: dict[Hashable, np.ndarray] = {}
    for position in random.permutation(common.shape[1]):
        values = common.iloc[:, position]
        high = (values > values.median()).to_numpy(bool)
        if high.any() and all(
            abs(np.corrcoef(high, other)[0, 1]) <= _MOST_CORRELATION for other in drawn.values()
        ):
            drawn[values.name] = high
        if len(drawn) == _N_TAXA:
            return list(drawn)
    raise ValueError(
        f"The phenotype needs {_N_TAXA} uncorrelated taxa that occur in {min_prevalence:.0%} of the samples, "
        f"but only {len(drawn)} were found. Put samples in rows, or lower min_prevalence."
    )
