"""The three-level model's estimates, from the core, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hohkit import _core
from hohkit._base.parallel import Runner, running
from hohkit._hierarchy.training import Effects

from .scale import MODEL_BASED, ROBUST

#: With fewer, the spread between articles is no basis for an interval.
FEWEST_ROBUST_ARTICLES = 4

Columns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Model:
    """Fits sets of rows. Its `effects` are the user's divided by `unit`, so that no square overflows."""

    effects: Effects
    unit: float

    @classmethod
    def of(
        cls, values: np.ndarray, variances: np.ndarray, articles: np.ndarray, terms: np.ndarray
    ) -> "Model":
        unit = float(np.ldexp(1.0, np.frexp(max(np.ptp(values), np.sqrt(np.median(variances))))[1]))
        # Below this a variance is as good as zero, and would only cost digits.
        scaled = np.clip(variances / unit / unit, 1e-12 * min(1, np.median(variances) / unit / unit), 1e100)
        return cls(
            Effects(values / unit, np.maximum(scaled, 1e-16), articles, np.asfortranarray(terms)), unit
        )

    @cached_property
    def plain(self) -> Effects:
        """Without blocks and covariates."""
        return replace(self.effects, terms=np.empty((len(self.effects.values), 0)))

    @cached_property
    def whole(self) -> dict[str, float]:
        rows = np.arange(len(self.plain.values), dtype=np.uint32)
        found = _core.estimate_effects(self.plain, [(rows, None, 0, 0)], Runner())
        return {name: float(values[0]) for name, values in found.items()}

    @cached_property
    def weights(self) -> np.ndarray:
        """Each row's in the mean of all."""
        own = 1 / (self.plain.variances + self.whole["variance_within"])
        totals = np.bincount(self.plain.articles, own)
        return own / (1 + self.whole["variance_between"] * totals)[self.plain.articles]

    def means(self, sets: Sequence[np.ndarray], n_jobs: int | None) -> Columns:
        found = self._estimates(self.plain, [(rows, None) for rows in sets], n_jobs)
        return self.described(found)

    def slopes(
        self,
        questions: Sequence[tuple[np.ndarray, np.ndarray]],
        n_articles: np.ndarray,
        n_jobs: int | None,
        terms: np.ndarray | None = None,
    ) -> Columns:
        """For rows and a term of theirs: its coefficient, given the blocks, covariates and further `terms`.

        `n_articles` are those on which each rests, such as the articles of a contrast's smaller side.
        """
        effects = self.effects
        if terms is not None:
            effects = replace(effects, terms=np.asfortranarray(np.column_stack([effects.terms, terms])))
        return self._with_intervals(self._estimates(effects, questions, n_jobs), n_articles)

    def described(self, found: Columns) -> Columns:
        """The core's estimates of means, as the nodes give them."""
        table = self._with_intervals(found, found["articles"])
        parts = {name: found[name] for name in ("variance_between", "variance_within")}
        own, is_robust = sum(parts.values()), table["interval"] == ROBUST
        borrowed = sum(np.maximum(values, self.whole[name]) for name, values in parts.items())
        spread = np.hypot(table["standard_error"], self.unit * np.sqrt(np.where(is_robust, own, borrowed)))
        reach = _core.t_critical(table["df"]) * spread
        return {
            "articles": found["articles"],
            **{name: table[name] for name in ("estimate", "standard_error", "df", "low", "high", "interval")},
            **{name: values * self.unit * self.unit for name, values in parts.items()},
            "i2": own / (own + found["typical_variance"]),
            "prediction_low": table["estimate"] - reach,
            "prediction_high": table["estimate"] + reach,
        }

    def _estimates(
        self, effects: Effects, questions: Sequence[tuple[np.ndarray, np.ndarray | None]], n_jobs: int | None
    ) -> Columns:
        least = self.whole["variance_between"], self.whole["variance_within"]
        asked = [(rows.astype(np.uint32), term, *least) for rows, term in questions]
        with running(n_jobs) as runner:
            return _core.estimate_effects(effects, asked, runner)

    def _with_intervals(self, found: Columns, n_articles: np.ndarray) -> Columns:
        """Where a robust interval is not to be had, the model's, with the whole review's heterogeneity."""
        robust, model = found["robust_error"], found["model_error"]
        is_robust = (n_articles >= FEWEST_ROBUST_ARTICLES) & (robust > 1e-6 * model)
        # That heterogeneity was estimated from all articles, or from the rows of the only one.
        df = np.where(
            is_robust, found["df"], self.whole["articles"] - 1 or len(self.plain.values) - 1 or np.inf
        )
        estimate, error = (
            self.unit * found["estimate"],
            self.unit * np.where(is_robust, robust, np.fmax(robust, model)),
        )
        reach = _core.t_critical(df) * error
        return {
            "estimate": estimate,
            "standard_error": error,
            "df": df,
            "low": estimate - reach,
            "high": estimate + reach,
            "interval": np.where(is_robust, ROBUST, MODEL_BASED).astype(object),
            "p_value": _core.t_p_values(estimate / error, df),
        }
