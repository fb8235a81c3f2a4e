"""What the tests of all features found, and its tables."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.discoveries import false_discovery_rates
from hohkit._data.columns import Schema
from hohkit._data.taxonomy import short_names
from hohkit._explain.outcome import Outcome

from ..effects import Effects
from .leaders import Leaders, lineage_of


@dataclass(frozen=True, eq=False, repr=False)
class Tested:
    schema: Schema
    outcome: Outcome
    effects: Effects
    leaders: Leaders
    #: The blocks that have effects of their own.
    blocks: tuple[Any, ...]
    #: The positions of the features that are abundances, and the lineages of those that have one.
    abundances: np.ndarray
    taxonomy: dict[Hashable, str]
    #: What was compared with what, in a sentence.
    design: str
    settings: dict[str, Any]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        effects, (low, high) = self.effects, self.effects.interval()
        columns = {
            "feature": pd.Series(self.schema.names, dtype=object),
            "effect": effects.effect[:, 0],
            "low": low[:, 0],
            "high": high[:, 0],
            "p_value": effects.p_value[:, 0],
            "q_value": q_values(effects),
        }
        if (effects.levels >= 0).any():
            columns["level"] = pd.Series([self.level(at) for at in range(len(low))], dtype=object)
        if self.outcome.labels and len(self.abundances):
            columns["log2_fold_change"] = np.full(len(low), np.nan)
            columns["log2_fold_change"][self.abundances] = effects.log2_fold_change[self.abundances, 0]
        columns |= {name: values[:, 0] for name, values in self._prevalences().items()}
        if effects.by_block:
            tested, same = effects.is_tested[:, 1:], effects.effect[:, 1:] * effects.effect[:, :1] > 0
            columns |= {"blocks_tested": tested.sum(axis=1), "blocks_agreeing": (tested & same).sum(axis=1)}
            columns["heterogeneity"], columns["p_heterogeneity"] = effects.heterogeneity()
        return pd.DataFrame(columns)

    @cached_property
    def by_block(self) -> pd.DataFrame:
        return self.block_table(np.arange(len(self.schema.names)))

    def block_table(self, features: np.ndarray) -> pd.DataFrame:
        """The rows of `by_block` for the features at these positions."""
        effects, (low, high) = self.effects, self.effects.interval()
        figures = {"n": effects.n_rows, "effect": effects.effect, "low": low, "high": high}
        figures |= {"p_value": effects.p_value, **self._prevalences()}
        names = np.fromiter(self.schema.names, object)[features]
        return pd.DataFrame(
            {
                "feature": pd.Series(np.repeat(names, len(self.blocks)), dtype=object),
                "block": pd.Series(list(self.blocks) * len(features), dtype=object),
                **{name: values[features, 1:].ravel() for name, values in figures.items()},
            }
        )

    @property
    def is_found(self) -> np.ndarray:
        """Marks the features that pass the false discovery rate."""
        return self.table["q_value"].to_numpy() <= self.settings["false_discovery_rate"]

    def level(self, feature: int) -> Any:
        """The level that stands for the category at a position, or None for a number."""
        at = self.effects.levels[feature]
        return self.schema.type(feature).levels[at] if at >= 0 else None

    def labels(self, features: Iterable[int]) -> list[str]:
        """Short names for the features at these positions."""
        names = {at: self.schema.names[at] for at in features}
        lineages = {name: lineage_of(name, self.taxonomy) for name in names.values() if name in self.taxonomy}
        short = short_names(names.values(), lineages)
        return [
            short[name] + ("" if self.level(at) is None else f": {self.level(at)}")
            for at, name in names.items()
        ]

    def _prevalences(self) -> dict[str, np.ndarray]:
        names = ["prevalence", "prevalence_positive", "prevalence_reference"][
            : 3 if self.outcome.labels else 1
        ]
        return dict(zip(names, self.effects.prevalences, strict=False))


def q_values(effects: Effects) -> np.ndarray:
    """A feature that never varies where the response does has no test, and so does not count."""
    tested, rates = effects.is_tested[:, 0], np.ones(len(effects.levels))
    rates[tested] = false_discovery_rates(effects.p_value[tested, 0])
    return rates
