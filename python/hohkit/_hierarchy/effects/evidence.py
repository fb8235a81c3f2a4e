"""Effects that each have a sampling variance."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hohkit._data.adjustment import fixed_terms
from hohkit._data.columns import Columns
from hohkit._data.training import Response, Training
from hohkit._hierarchy.attributes import Attribute
from hohkit._hierarchy.evidence import Evidence, Excerpt, Pair, as_table, design_of
from hohkit._hierarchy.restating import STATISTIC
from hohkit._hierarchy.training import EffectTraining, numbered
from hohkit._trees.tree.engine import TreeOptions

from .model import Model
from .reading import Reading, read_effects
from .restating import result_columns
from .scale import EffectScale

_MOST_TERMS = 300


@dataclass(frozen=True, eq=False)
class EffectEvidence(Evidence):
    """The rows with both an effect and a variance."""

    # An effect says more than a verdict, and ten studies are the field's usual least for a moderator.
    default_options = TreeOptions(min_samples_split=10, min_samples_leaf=5)
    fewest_articles = 5

    scale: EffectScale
    variances: np.ndarray
    reading: Reading

    @classmethod
    def of(cls, evidence: Any, given: dict[str, Any], skip: Collection[Hashable]) -> Self:
        table = as_table(evidence)
        whole = evidence.whole if isinstance(evidence, Excerpt) else table
        table, effects, variances, reading = read_effects(table, whole, given)
        dropped = {"no effect": np.isnan(effects), "no variance": ~np.isnan(effects) & np.isnan(variances)}
        kept, calculation = ~np.isnan(effects + variances), reading.calculation
        if not kept.any():
            raise ValueError(" ".join(["No row has both an effect and a variance.", *reading.notes]))
        skip = reading.precision, *(calculation.names if calculation else ()), *skip
        complete = calculation.added_to if calculation and reading.is_computed else None
        design = design_of(evidence, kept, reading.response, given, skip, "effects", complete)
        effects, variances = effects[kept], variances[kept]
        scale = EffectScale(reading.response, reading.measure, _digits(effects, variances))
        counts = {lack: int(rows.sum()) for lack, rows in dropped.items()}
        return cls(table[kept], reading.response, effects, scale, design, counts, given, variances, reading)

    @cached_property
    def model(self) -> Model:
        articles = np.arange(self.n_rows) if self.articles is None else self.articles
        terms = fixed_terms(self.design) if self.adjusted_for else np.empty((self.n_rows, 0))
        if terms.shape[1] > _MOST_TERMS:
            raise ValueError(
                f"The blocks and covariates take {terms.shape[1]:,} terms, and the limit for effects is "
                f"{_MOST_TERMS}. Merge the rare levels."
            )
        return Model.of(self.outcomes, self.variances, numbered(articles), terms)

    @cached_property
    def unplaced(self) -> np.ndarray:
        """None: as one article they are flipped together, which is valid however many they come from."""
        return np.zeros(self.n_rows, bool)

    @property
    def roles(self) -> dict[str, Hashable]:
        precision = "standard_error" if self.reading.is_standard_error else "variance"
        return {"response": self.response, precision: self.reading.precision}

    @property
    def row_weights(self) -> np.ndarray:
        return self.model.weights / self.model.weights.mean()

    def training(self, columns: Columns, scores: str, fewest_articles: int = 0) -> Training:
        effects = replace(self.model.effects, fewest_articles=fewest_articles)
        response = Response("numbers", (self.response,), effects.values[:, None])
        plain = replace(Training.of(columns, response, scores), groups=effects.articles)
        return EffectTraining(**vars(plain), effects=effects)

    def contrast_training(self, columns: Columns) -> Training:
        return self.training(columns, "raw")

    def summaries(self, sets: Sequence[np.ndarray], n_jobs: int | None) -> dict[str, np.ndarray]:
        found = self.model.means(sets, n_jobs)
        if natural := self.scale.natural:
            with np.errstate(over="ignore"):
                found |= {f"natural_{name}": natural.of(found[name]) for name in self.scale.columns}
        return found

    def differences(self, pairs: Sequence[Pair], n_jobs: int | None) -> np.ndarray:
        """From one model of both sets, so that an article in both is compared with itself."""
        questions = [(np.concatenate(pair), np.repeat([1.0, 0.0], [*map(len, pair)])) for pair in pairs]
        articles = self.model.effects.articles
        fewest = [min(np.count_nonzero(np.bincount(articles[rows])) for rows in pair) for pair in pairs]
        found = self.model.slopes(questions, np.array(fewest), n_jobs)
        return np.column_stack([found[name] for name in self.scale.columns])

    def directions(self, training: Training, n_jobs: int | None) -> np.ndarray:
        sides = training.columns.values.T
        return self.differences(
            [(np.flatnonzero(side), np.flatnonzero(side == 0)) for side in sides], n_jobs
        )[:, 0]

    def leanings(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        means = [np.average(self.outcomes[rows], weights=self.model.weights[rows]) for rows in (one, other)]
        return np.sign(means[0] - means[1]) * self.outcomes[np.concatenate([one, other])]

    def result_columns(self, attributes: Sequence[Attribute]) -> dict[Hashable, str]:
        inputs = self.reading.calculation.names if self.reading.calculation else []
        others = [each for each in attributes if each.column not in inputs]
        known = dict.fromkeys((each.column for each in attributes if each.column in inputs), STATISTIC)
        return known | result_columns(others, self.outcomes, self.variances)

    def may_be_result(self, attribute: Attribute) -> bool:
        return bool(self.result_columns([attribute]))


def _digits(effects: np.ndarray, variances: np.ndarray) -> int:
    """Two, or more where the mean's interval would otherwise not show."""
    spread = np.hypot(np.abs(effects - np.median(effects)).mean(), np.sqrt(np.median(variances)))
    return max(2, int(np.ceil(-np.log10(2 * spread / np.sqrt(len(effects))))))
