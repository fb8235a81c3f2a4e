"""A result's summaries as frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .attribution import Attribution


def importance_table(found: Attribution) -> pd.DataFrame:
    return _ranked({"feature": list(found.features)}, found.importances, found)


def interaction_table(found: Attribution) -> pd.DataFrame:
    ends = {"feature_a": [a for a, _ in found.pairs], "feature_b": [b for _, b in found.pairs]}
    return _ranked(ends, found.source.mean_sizes[:, len(found.features) :], found)


def _ranked(names: dict[str, list[Any]], sizes: np.ndarray, found: Attribution) -> pd.DataFrame:
    """The index keeps each one's position among the columns of the values."""
    labels = found.target.labels if len(sizes) > 1 else ()
    each = {f"importance_{label}": row for label, row in zip(labels, sizes, strict=False)}
    table = pd.DataFrame(names | {"importance": sizes.mean(axis=0)} | each)
    return table.sort_values("importance", ascending=False, kind="stable")


def effect_table(found: Attribution, features: Sequence[int], output: int, bins: int) -> pd.DataFrame:
    rows = []
    for feature in features:
        curve, name = found.curve(feature, bins), found.features[feature]
        points = zip(
            map(curve.type.decode, curve.values), curve.effects[:, output], curve.counts, strict=True
        )
        rows += [(name, *point) for point in points]
        if curve.missing_effect is not None:
            rows.append((name, np.nan, curve.missing_effect[output], curve.n_missing))
    return pd.DataFrame(rows, columns=["feature", "value", "effect", "n"])
