"""The result of an evaluation, and its report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hohkit._files import PathLike
from hohkit._glm import BaggedGLM
from hohkit._report import Figure, Report, Reportable, Section, Table
from hohkit._saved import Saved

from ._scores import BAGGED, BEST, FIXED, FOREST, ORDINARY

if TYPE_CHECKING:
    from hohkit._figures import Picture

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
    "spread": "Spread",
    "sign_agreement": "Same sign",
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
_SPREAD_EXPLAINED = (
    "All models share the rarer class, so their spread shows only how much the draw of the other matters. "
    "It is no test of significance: a predictor of pure noise can keep its sign in every model."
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
        Fitted to all the training sites.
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

    def __repr__(self) -> str:
        return f"Scored on {self._held_out()}\n{self.scores.round(3).to_string(index=False)}"

    def plot_roc(self, path: PathLike | None = None) -> "Picture":
        """Draw each model's ROC curve, averaged over folds, and save it if `path` is given."""
        from ._plots import plot_roc

        return plot_roc(self.predictions, self.scores, path)

    def plot_sites(self, path: PathLike | None = None) -> "Picture":
        """Map the presences and absences, with their held-out suitability and folds if there are folds."""
        from ._plots import plot_sites

        if self.coordinates is None:
            raise ValueError("A map of the sites needs coordinates. Give them to evaluate().")
        held_out = self.predictions if "folds" in self.settings else None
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
        if (rarer := np.bincount(self.present).min()) < _FEW_PRESENCES:
            notes.insert(0, f"The rarer class has only {rarer} sites, so every score is uncertain.")
        return Report(
            title=f"Where {self.species or 'the species'} occurs",
            findings=self._findings(),
            notes=notes,
            sections=[*sections, self._predictors()],
            settings={name: value for name, value in self.settings.items() if value is not None},
            values={"presences": int(self.present.sum()), "absences": int((~self.present).sum())},
        )

    def _predictors(self) -> Section:
        summary = self.model.summary()
        columns = [name for name in _TERM_HEADINGS if name != "left_out" or summary["left_out"].any()]
        formats = {"sign_agreement": ".0%", "effect": ".2f"}
        held = "Other predictors are held at their median, or commonest level, among the presences."
        return Section(
            "Predictors in the Bagging GLM",
            [
                _SPREAD_EXPLAINED,
                Figure(self.model.plot_responses, "Response curves", caption=held),
                Figure(self.model.plot_coefficients, "Coefficients", caption=self._first_levels()),
                Table(summary, key="coefficients", columns=columns, headings=_TERM_HEADINGS, formats=formats),
            ],
        )

    def _first_levels(self) -> str:
        schema = self.model._schema
        firsts = [f"{schema.names[j]}={type_.levels[0]}" for j, type_ in schema.types.items() if type_.levels]
        return f"Other levels are compared with {', '.join(firsts)}." if firsts else ""

    def _held_out(self) -> str:
        if "folds" not in self.settings:
            return f"{len(self.predictions):,} independent test sites"
        if size := self.settings["block_size"]:
            side = f"{size:,.0f}" if size >= 100 else f"{size:.3g}"
            return f"held-out sites in {self.settings['folds']} folds of spatial blocks (side {side})"
        return f"held-out sites in {self.settings['folds']} stratified folds"

    def _findings(self) -> list[str]:
        scores = self.scores.set_index(["model", "threshold_rule"])
        bagged, ordinary, tuned = (
            scores.loc[key] for key in [(BAGGED, FIXED), (ORDINARY, FIXED), (ORDINARY, BEST)]
        )
        counts = f"{self.present.sum():,} presences and {(~self.present).sum():,} absences"
        findings = [f"From {counts}, the Bagging GLM has an AUC of {bagged.auc:.3f} on {self._held_out()}."]
        if not bagged.auc - _CLEAR_ERRORS * bagged.auc_standard_error > 0.5 or bagged.auc < 0.55:
            findings.append("That is not clearly better than guessing: do not rely on its curves or its map.")
        else:
            findings.append(
                f"At a threshold of 0.5 it finds {bagged.sensitivity:.0%} of the presences and rejects "
                f"{bagged.specificity:.0%} of the absences. The ordinary GLM finds "
                f"{ordinary.sensitivity:.0%} at 0.5, and {tuned.sensitivity:.0%} at its best threshold of "
                f"{tuned.threshold:.2g}, where it rejects {tuned.specificity:.0%}."
            )
        if (FOREST, FIXED) in scores.index:
            forest = scores.loc[FOREST, FIXED]
            findings.append(f"The balanced forest has an AUC of {forest.auc:.3f}.")
            if forest.auc - bagged.auc > 2 * np.hypot(forest.auc_standard_error, bagged.auc_standard_error):
                squares = "quadratic terms (--terms quadratic), or " if self.model.terms == "linear" else ""
                findings[-1] += (
                    " That is clearly higher, so the GLM misses part of the pattern. "
                    f"Try {squares}the forest for maps (--map-model forest)."
                )
        return findings
