"""What a paragraph of methods says of effect sizes."""

from collections.abc import Iterator

import pandas as pd

from hohkit._base.words import series

from .checks import Checks
from .evidence import EffectEvidence
from .model import FEWEST_ROBUST_ARTICLES
from .scale import MODEL_BASED


def model_sentences(evidence: EffectEvidence, nodes: pd.DataFrame) -> Iterator[str]:
    groups, calculation = evidence.design.groups, evidence.reading.calculation
    if evidence.scale.measure:
        name = evidence.scale.name
        yield f"The effect size was {'' if name[0].isupper() else 'the '}{name}."
    if calculation and any("0.5" in note for note in calculation.notes(evidence.table)):
        yield "Where a cell of a 2 × 2 table was empty, we added 0.5 to all four."
    model = (
        f"a three-level model, with random effects of articles ({evidence.study}) and of effects within them,"
        if groups and groups.repeats
        else "a random-effects model, with the effects taken as independent,"
    )
    yield f"In each node we fitted {model} by restricted maximum likelihood."
    if groups and (unstated := int(groups.unstated.sum())) > 1:
        yield f"The {unstated:,} effects that named no article counted as one."
    yield (
        "Confidence intervals (95%) are cluster-robust, with a small-sample correction and Satterthwaite's "
        "degrees of freedom (Tipton 2015; Pustejovsky and Tipton 2018), and prediction intervals add the "
        "heterogeneity. I² follows Nakagawa and Santos (2012)."
    )
    if (nodes["interval"] == MODEL_BASED).any():
        yield (
            f"With fewer than {FEWEST_ROBUST_ARTICLES} articles, intervals are model-based, with at least "
            "the heterogeneity of the whole review."
        )
    if evidence.adjusted_for:
        yield (
            "Tests and contrasts, but not the nodes' means, were adjusted for "
            f"{series(evidence.adjusted_for)}."
        )


def check_sentences(evidence: EffectEvidence, checks: Checks) -> Iterator[str]:
    if checks.influential is not None and len(checks.influential):
        yield "We checked the mean by leaving out one article at a time."
    if len(checks.small_studies):
        predictor = (
            "the root of the inverse sample size" if evidence.reading.calculation else "the standard error"
        )
        yield (
            f"We tested for small-study effects by Egger's regression on {predictor}, in the same model and "
            "with the same robust errors (Rodgers and Pustejovsky 2021)."
        )
