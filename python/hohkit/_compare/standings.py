"""The scores of a comparison, and their tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_choice
from hohkit._data.design import Design

from .by_group import group_scores, named_parts
from .learners import BASELINE, LEARNERS
from .metrics import METRICS, Estimate
from .trials import Plan, Trial


@dataclass(frozen=True)
class Setup:
    """How the learners were compared."""

    shape: tuple[int, int]
    n_folds: int
    repeats: int
    n_groups: int | None
    seed: int | None
    #: The groups, blocks and covariates: in a sentence, and by role.
    design: str
    roles: dict[str, Any]


class Standings:
    def __init__(
        self,
        trials: list[Trial],
        plan: Plan,
        *,
        response: str,
        metric: str,
        seed: Any,
        notes: list[str],
        cautions: list[str],
        design: Design,
    ) -> None:
        sample = plan.sample
        self.response, self.metric, self.notes, self.cautions = response, metric, notes, cautions
        self.task = "classification" if sample.classify else "regression"
        self.test_rows = [test for _, test in plan.splits]
        n_groups = None if sample.groups is None else int(sample.groups.max()) + 1
        repeats = -(-len(plan.splits) // plan.n_folds)
        self.setup = Setup(
            sample.X.shape, plan.n_folds, repeats, n_groups, seed, design.sentence(), design.settings()
        )

        tested = [trial for trial in trials if trial.fold is not None]
        table = pd.DataFrame(
            [
                (trial.name, trial.fold, *score)
                for trial in tested
                if trial.predictions
                for score in trial.predictions.scores().items()
            ],
            columns=["model", "fold", "metric", "score"],
        )
        names = self._by_fold(table, metric).mean().sort_values(ascending=False, kind="stable").index.tolist()
        self.best: str = names[0]
        self.fold_scores = pd.concat([table[table["model"] == name] for name in names], ignore_index=True)
        estimates = {
            key: Estimate.of(scores.to_numpy(), self.setup.n_folds)
            for key, scores in self.fold_scores.groupby(["model", "metric"], sort=False)["score"]
        }
        self.scores = pd.DataFrame(
            [(*key, estimate.mean, estimate.standard_error) for key, estimate in estimates.items()],
            columns=["model", "metric", "mean", "standard_error"],
        )
        parts = named_parts(design)
        self.grouped_by = parts and parts.name
        self.group_scores = group_scores(tested, names, self.test_rows, parts, metric)
        seconds = [np.mean([trial.seconds for trial in tested if trial.name == name]) for name in names]
        self.times = pd.DataFrame({"model": names, "seconds": seconds})
        refitted = [trial for name in names for trial in trials if trial.fold is None and trial.name == name]
        self.models = {trial.name: trial.model for trial in refitted}
        self.settings = {trial.name: trial.settings for trial in refitted}

    def ranking(self, metric: str | None = None) -> pd.DataFrame:
        """Rank the models, and test their differences fold by fold.

        Parameters
        ----------
        metric : str, optional
            By default the comparison's own.

        Returns
        -------
        DataFrame
            `model`, `mean`, `standard_error`, the 95% interval from `low` to `high`, `p_baseline` (small if
            the model beats the baseline) and `p_best` (small if the best model beats it). Both p-values
            allow for the number of models.
        """
        metric = metric or self.metric
        require_choice("metric", metric, tuple(self.scores["metric"].unique()))
        merits, sign = self._by_fold(self.fold_scores, metric), METRICS[metric].sign
        names = merits.mean().sort_values(ascending=False, kind="stable").index

        def p_beats(winner: str, loser: str) -> float:
            gap = Estimate.of((merits[winner] - merits[loser]).to_numpy(), self.setup.n_folds)
            return np.nan if winner == loser else np.minimum(1, gap.p_positive() * (len(names) - 1))

        rows = []
        for name in names:
            score = Estimate.of(sign * merits[name].to_numpy(), self.setup.n_folds)
            interval = np.clip(score.mean + np.array([-1, 1]) * score.margin(), *METRICS[metric].bounds)
            tests = p_beats(name, BASELINE), p_beats(names[0], name)
            rows.append((name, score.mean, score.standard_error, *interval, *tests))
        return pd.DataFrame(
            rows, columns=["model", "mean", "standard_error", "low", "high", "p_baseline", "p_best"]
        )

    @staticmethod
    def _by_fold(table: pd.DataFrame, metric: str) -> pd.DataFrame:
        """Folds by models, signed so that higher is better. Simpler models come first, and so win ties."""
        scores = table[table["metric"] == metric].pivot(index="fold", columns="model", values="score")
        return METRICS[metric].sign * scores[[name for name in LEARNERS if name in scores]]
