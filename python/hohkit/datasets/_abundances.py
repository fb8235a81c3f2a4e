"""Synthetic profiles that behave like those of a microbiome."""

from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_integer

from ._dataset import generator, numbered

_N_GUILDS = 8
# The share of a taxon's variance, on the log scale, that it has in common with its guild.
_SHARED = 0.3
_TYPICAL_READS = 20_000


def make_abundances(n_samples: int = 1000, n_taxa: int = 100, *, random_state: Any = 0) -> pd.DataFrame:
    """Simulate relative abundances: skewed, full of zeros, and correlated within guilds of taxa.

    Parameters
    ----------
    n_samples : int, default 1000
    n_taxa : int, default 100
    random_state : int, Generator or None, default 0

    Returns
    -------
    DataFrame
        Samples by taxa, in percent. `make_phenotype` adds a response.
    """
    shape = require_integer("n_samples", n_samples, 1), require_integer("n_taxa", n_taxa, 2)
    random = generator(random_state)
    guilds = random.normal(size=(n_samples, _N_GUILDS))[:, random.integers(_N_GUILDS, size=n_taxa)]
    suitability = np.sqrt(_SHARED) * guilds + np.sqrt(1 - _SHARED) * random.normal(size=shape)
    # A taxon is absent where conditions fall short of its needs, but no sample is empty.
    margin = suitability - random.normal(0.5, 1, n_taxa)
    present = (margin > 0) | (margin == margin.max(axis=1, keepdims=True))
    amounts = present * np.exp(random.normal(0, 1.5, n_taxa) + 1.5 * suitability)
    reads = 1 + random.lognormal(np.log(_TYPICAL_READS), 0.3, n_samples).astype(np.int64)
    counts = random.multinomial(reads, amounts / amounts.sum(axis=1, keepdims=True))
    return pd.DataFrame(
        100 * counts / reads[:, None],
        index=pd.Index(numbered("sample", n_samples), name="sample"),
        columns=numbered("taxon", n_taxa),
    )
