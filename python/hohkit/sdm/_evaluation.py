"""The result of an evaluation, and its report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._base.files import PathLike
from hohkit._data.agreement import Agreement
from hohkit._data.design import Design
from hohkit._render.report import Figure, Report, Reportable, Section, Table
from hohkit.sdm._glm import BaggedGLM

from ._folds import units_of_rarer_class
from ._learners import BAGGED, LEARNERS, ORDINARY, best_learner, is_clearly_higher
from ._scores import BEST, FIXED, fold_areas

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_FEW_PRESENCES = 30
# More than the usual two, because folds share their training sites.
_CLEAR_ERRORS = 3

_SCORE_HEADINGS = {
    "model": "Model",
    "auc": "AUC",
    "auc_standard_error": "± s.e.",
    "threshold": "Threshold",
    "threshold_rule": "Rule",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "tss": "TSS",
}
_SCORE_FORMATS = dict.fromkeys(["auc", "auc_standard_error", "threshold"], ".3f") | dict.fromkeys(
    ["sensitivity", "specificity", "tss"], ".2f"
)
_TERM_HEADINGS = {
    "term": "Term",
    "mean": "Mean coefficient",
    "low": "95% from",
    "high": "to",
    "effect": "Standardised",
    "left_out": "Left out",
}
_SCORES_EXPLAINED = (
    "AUC is the chance that a presence is ranked above an absence: 0.5 is guessing. A site is called a "
    "presence if its score is above the threshold. Sensitivity is the share of presences so found, "
    "specificity the share of absences rightly rejected, and the true skill statistic (TSS) their sum less 1."
)
_THRESHOLDS_EXPLAINED = (
    "Balanced draws put even odds at 0.5, but the ordinary GLM seldom reaches 0.5 for a rare species. Much "
    "of the difference is only that, so the ordinary GLM is also shown at the threshold with the best TSS "
    "on its own training sites."
)
_INTERVALS_EXPLAINED = (
    "The 95% intervals count the sampling of presences and absences alike, with each {} as one unit. Each "
    "holds on its own: among twenty predictors without an effect, expect one to exclude zero."
)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Saved, Reportable):
    """How well the models tell presences from absences on held-out sites.

    Attributes
    ----------
    scores : DataFrame
        `model`, `auc`, `auc_standard_error`, `threshold`, `threshold_rule`, `sensitivity`, `specificity` and
        `tss`. AUC is the mean over folds, and the other scores count all held-out sites together.
    predictions : DataFrame
        One row a held-out site: its `fold`, whether it is `present`, and each model's score.
    model : BaggedGLM
        Fitted to all the training sites. Its intervals count whole sites, or whole blocks of the map.
    models : dict
        Every model by its name in `scores`, fitted to all the training sites.
    best, best_model
        The name of the model to map and to predict with, and that model: the Bagging GLM, unless another
        has a higher AUC by 0.01 or by two standard errors.
    present : ndarray
        Whether each training site is a presence.
    coordinates : DataFrame or None
        Those of the training sites.
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame
    model: BaggedGLM
    present: np.ndarray
    coordinates: pd.DataFrame | None
    species: Any
    notes: list[str]
    settings: dict[str, Any]
    # An evaluation saved in format 1 has none of these.
    _models: dict[str, Any] | None = None
    _design: Design = Design()  # noqa: RUF009
    _has_blocks: bool = False
    #: How many test rows lie at a training site.
    _n_revisited: int = 0

    @property
    def models(self) -> dict[str, Any]:
        return self._models or {BAGGED: self.model}

    @property
    def best(self) -> str:
        return best_learner(self.scores[self.scores["model"].isin(list(self.models))])

    @property
    def best_model(self) -> Any:
        return self.models[self.best]

    def __repr__(self) -> str:
        return "\n".join([*self._findings(), self.scores.round(3).to_string(index=False)])

    def plot_roc(self, path: PathLike | None = None) -> "Picture":
        """Draw each model's ROC curve, averaged over folds, and save it if `path` is given."""
        from ._plots import plot_roc

        return plot_roc(self.predictions, self.scores, path)

    def plot_sites(self, path: PathLike | None = None) -> "Picture":
        """Map the presences and absences, with their held-out suitability and folds if there are folds."""
        from ._plots import plot_sites

        if self.coordinates is None:
            raise ValueError("A map of the sites needs coordinates. Give them to evaluate().")
        held_out = (
            self.predictions.rename(columns={self.best: "suitability"}) if "folds" in self.settings else None
        )
        return plot_sites(self.coordinates, self.present, held_out, path)

    def report(self) -> Report:
        scores = Table(self.scores, key="scores", printed=4, headings=_SCORE_HEADINGS, formats=_SCORE_FORMATS)
        roc = Figure(self.plot_roc, "ROC curves", caption="Dots mark the thresholds in the table.")
        sections = [
            Section("Accuracy on held-out sites", [scores, _SCORES_EXPLAINED, _THRESHOLDS_EXPLAINED, roc])
        ]
        if self.coordinates is not None:
            sections.append(Section("Sites", [Figure(self.plot_sites)]))
        notes = list(self.notes)
        if (rarer := units_of_rarer_class(self.present, self._design.groups)) < _FEW_PRESENCES:
            notes.insert(0, f"The rarer class has only {rarer} sites, so every score is uncertain.")
        return Report(
            title=f"Where {self.species or 'the species'} occurs",
            findings=self._findings(),
            notes=notes,
            sections=[*sections, self._predictors()],
            settings={name: value for name, value in self.settings.items() if value is not None},
            values={
                "presences": int(self.present.sum()),
                "absences": int((~self.present).sum()),
                "best_model": self.best,
            },
            p_value=self._p_value(),
        )

    def _predictors(self) -> Section:
        summary = self.model.summary()
        columns = [name for name in _TERM_HEADINGS if name in summary]
        columns = columns if summary["left_out"].any() else columns[:-1]
        unit = "block of the map" if self._has_blocks else "site"
        held = "Other predictors are held at their median, or commonest level, among the presences."
        return Section(
            "Predictors in the Bagging GLM",
            [
                *([_INTERVALS_EXPLAINED.format(unit)] if "low" in summary else []),
                Figure(self.model.plot_responses, "Response curves", caption=held),
                Figure(self.model.plot_coefficients, "Coefficients", caption=self._first_levels()),
                Table(
                    summary,
                    key="coefficients",
                    columns=columns,
                    headings=_TERM_HEADINGS,
                    formats={"effect": ".2f"},
                ),
            ],
        )

    def _first_levels(self) -> str:
        schema = self.model._schema
        firsts = [f"{schema.names[j]}={type_.levels[0]}" for j, type_ in schema.types.items() if type_.levels]
        return f"Other levels are compared with {', '.join(firsts)}." if firsts else ""

    def _held_out(self) -> str:
        if "folds" not in self.settings:
            return f"{len(self.predictions):,} {'' if self._n_revisited else 'independent '}test sites"
        if size := self.settings["block_size"]:
            side = f"{size:,.0f}" if size >= 100 else f"{size:.3g}"
            return f"held-out sites in {self.settings['folds']} folds of spatial blocks (side {side})"
        return f"held-out sites in {self.settings['folds']} stratified folds"

    def _balanced_scores(self) -> dict[str, Any]:
        return {row.model: row for row in self.scores.itertuples() if LEARNERS[row.model].balanced}

    def _p_value(self) -> float:
        """That any model ranks better than guessing, allowing for their number."""
        from scipy.special import stdtr

        ratios = [self._errors_above_guessing(row) for row in self._balanced_scores().values()]
        freedom = self.settings.get("folds", len(self.predictions)) - 1
        return float(np.fmin(1, len(ratios) * stdtr(freedom, -np.fmax.reduce(ratios))))

    def _findings(self) -> list[str]:
        others = self._balanced_scores()
        bagged = others.pop(BAGGED)
        ordinary, tuned = (
            self.scores.set_index(["model", "threshold_rule"]).loc[ORDINARY, rule] for rule in (FIXED, BEST)
        )
        counts = f"{self.present.sum():,} presences and {(~self.present).sum():,} absences"
        findings = [f"From {counts}, the Bagging GLM has an AUC of {bagged.auc:.3f} on {self._held_out()}."]
        if self.beats_guessing(BAGGED):
            findings.append(
                f"At a threshold of 0.5 it finds {bagged.sensitivity:.0%} of the presences and rejects "
                f"{bagged.specificity:.0%} of the absences. The ordinary GLM finds "
                f"{ordinary.sensitivity:.0%} at 0.5, and {tuned.sensitivity:.0%} at its best threshold of "
                f"{tuned.threshold:.2g}, where it rejects {tuned.specificity:.0%}."
            )
        else:
            findings.append("That is not clearly better than guessing: do not rely on its curves or its map.")
        for name, row in others.items():
            findings.append(f"The {LEARNERS[name].called} has an AUC of {row.auc:.3f}.")
            if not self.beats_guessing(name):
                findings[-1] += " That is not clearly above chance."
            elif is_clearly_higher(row, bagged) or self._wins_the_folds(name):
                findings[-1] += " That is clearly higher, so the GLM misses part of the pattern."
                findings[-1] += (
                    ' For its curves, try terms="quadratic".' if self.model.terms == "linear" else ""
                )
        if self._n_revisited:
            findings.append(
                f"{self._n_revisited:,} of the test sites have the place or the code of a training site. If "
                "they are the same sites, the scores are too high for new ones."
            )
        return findings + ([sentence] if (sentence := self._design.sentence()) else [])

    def _wins_the_folds(self, name: str) -> bool:
        """Folds differ more than models do, so the same folds are compared."""
        gains = fold_areas(self.predictions, name) - fold_areas(self.predictions, BAGGED)
        return bool(gains.mean() > max(0.02, _CLEAR_ERRORS * gains.sem()) and len(gains) > 3)

    def beats_guessing(self, name: str) -> bool:
        """Whether the model of this name was scored, and is clearly better than guessing."""
        row = self._balanced_scores().get(name)
        return bool(row and self._errors_above_guessing(row) > _CLEAR_ERRORS and row.auc >= 0.55)

    def _errors_above_guessing(self, row: Any) -> float:
        """A few sites that happen to rank well also agree, so the error is at least that of a guess."""
        present = self.predictions["present"].to_numpy()
        n, m = present.sum(), (~present).sum()
        if "folds" in self.settings and (groups := self._design.groups):
            likeness = max(0, Agreement.of(present.astype(float)[:, None], groups).correlation)
            n, m = np.divide([n, m], 1 + likeness * (groups.sizes[groups.codes].mean() - 1))
        return float(
            (row.auc - 0.5) / np.maximum(row.auc_standard_error, ((n + m + 1) / (12 * n * m)) ** 0.5)
        )
