"""The methods paragraph of an evaluation."""

from hohkit import _core
from hohkit._base.words import counted, series
from hohkit.sdm._ensemble.members import FOREST, SMOOTH

from .findings import held_out_text
from .learners import ENSEMBLE
from .scored import Scored

_MOST_NAMED = 30


def methods_of(scored: Scored) -> str:
    tally, settings, names = scored.tally, scored.settings, scored.model.domain_.schema.names
    listed = f" ({series(names)})" if len(names) <= _MOST_NAMED else ""
    sentences = [
        f"We modelled {tally.n_presences:,} presences against {tally.n_others:,} {tally.others} with "
        f"{counted(len(names), 'predictor')}{listed}, in hohkit {_core.__version__} with the seed "
        f"{settings['seed']}."
    ]
    if tally.n_target:
        sentences.append(
            f"To allow for sampling bias, {tally.n_target:,} of the background sites followed the recording "
            "effort (Phillips et al. 2009), and the rest were random."
        )
    sentences.append(
        f"We fitted a Bagging GLM (Osawa et al. 2011) of {settings['n_models']:,} logistic regressions "
        f"with {settings['terms']} terms, and the ordinary GLM."
    )
    if ENSEMBLE in scored.models:
        sentences.append(
            f"The ensemble is the mean of a forest of {scored.models[FOREST].n_estimators:,} conditional "
            "inference trees (Hothorn et al. 2006) on balanced draws, and a smooth GLM: "
            f"{scored.models[SMOOTH].n_models} logistic regressions on piecewise-linear terms with a ridge "
            "penalty."
        )
    sentences.append(
        f"Models were scored on {held_out_text(scored)}, by the area under the ROC curve (AUC), the true "
        "skill statistic (Allouche et al. 2006) and the continuous Boyce index (Hirzel et al. 2006)."
    )
    if len(scored.importance):
        sentences.append(
            "A predictor's importance is the held-out AUC lost when it is shuffled, together with its "
            "correlates (|r| ≥ 0.7 on average)."
        )
    if null := scored.null:
        sentences.append(
            f"To allow for spatial autocorrelation, we compared the species with {null.count:,} null "
            "species, made by turning, mirroring and shifting all sites together over the study area, by the "
            "cross-validated AUC of a smooth GLM overall and within regions."
        )
    return " ".join(sentences)
