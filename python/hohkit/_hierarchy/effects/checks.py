"""What a reviewer of a meta-analysis asks for: each article left out, and small-study effects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.parallel import Runner, spread
from hohkit._base.words import p_text
from hohkit._hierarchy.training import Effects

from .evidence import EffectEvidence

# Sterne et al. (2011) advise against the test with fewer.
FEWEST_FOR_SMALL_STUDIES = 10
# A caution is a claim too, and the splits have all but spent the headline's 5%.
_CAUTION_LEVEL = 0.005
_MOST_INFLUENTIAL = 15


def leave_one_out(
    evidence: EffectEvidence,
    rows: np.ndarray,
    n_jobs: int | None,
    progress: bool = False,
    most: int | None = None,
) -> pd.DataFrame:
    """The mean of some rows without each of their articles, or only the `most` that pull hardest."""
    model, groups = evidence.model, evidence.design.groups
    effects = model.plain.take(rows)
    sizes, firsts = np.bincount(effects.articles), rows[np.unique(effects.articles, return_index=True)[1]]
    articles = np.arange(len(sizes) if len(sizes) > 1 else 0)
    if most is not None and len(articles) > most:
        weights, centre = model.weights[rows], model.whole["estimate"]
        pulls = np.bincount(effects.articles, weights * (effects.values - centre))
        articles = np.argsort(-np.abs(pulls / (weights.sum() - np.bincount(effects.articles, weights))))[
            :most
        ]
    parts = spread(
        _leave_out, (effects, articles), len(articles), n_jobs=n_jobs, progress=progress, label="Articles"
    )
    found = model.described({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    firsts = firsts[articles]
    labels = (
        [groups.labels[code] for code in groups.codes[firsts]] if groups else evidence.table.index[firsts]
    )
    change = found["estimate"] - model.means([rows], 1)["estimate"][0]
    table = pd.DataFrame(
        {"article": list(labels), "n": sizes[articles], "change": change}
        | {name: found[name] for name in ("estimate", "low", "high", "variance_between", "variance_within")}
    )
    return table.iloc[np.argsort(-np.abs(change), kind="stable")].reset_index(drop=True)


def _leave_out(
    work: tuple[Effects, np.ndarray], start: int, stop: int, runner: Runner
) -> dict[str, np.ndarray]:
    return _core.leave_articles_out(work[0], work[1][start:stop].tolist(), runner)


def small_study_tests(
    evidence: EffectEvidence, leaves: Sequence[np.ndarray], errors: np.ndarray
) -> pd.DataFrame:
    """Egger's regression in the three-level model: of all effects, and then given their leaves."""
    rows = np.flatnonzero(np.isfinite(errors))
    n_articles, tests = len(np.unique(evidence.model.effects.articles[rows])), []
    scopes: dict[str, np.ndarray | None] = {"all effects": None}
    # The largest, as each takes a term.
    if len(largest := sorted(leaves, key=len, reverse=True)[:30]) > 1:
        scopes["within leaves"] = terms = np.zeros((evidence.n_rows, len(largest)))
        for column, own in enumerate(largest):
            terms[own, column] = 1
    names = ["estimate", "standard_error", "df", "low", "high", "p_value"]
    for scope, given in scopes.items() if n_articles >= FEWEST_FOR_SMALL_STUDIES else ():
        found = evidence.model.slopes([(rows, errors[rows])], np.array([n_articles]), 1, given)
        tests += [(scope, *(found[name][0] for name in names))] * bool(np.isfinite(found["estimate"][0]))
    return pd.DataFrame(tests, columns=["among", "slope", *names[1:]])


@dataclass(frozen=True, eq=False)
class Checks:
    """The checks of the root, with their sentences."""

    small_studies: pd.DataFrame
    #: The articles that move the mean most. They are rows of the evidence, so a file without these has none.
    influential: pd.DataFrame | None
    sentences: tuple[str, ...]
    cautions: tuple[str, ...]

    @classmethod
    def of(
        cls, evidence: EffectEvidence, leaves: Sequence[np.ndarray], root: Any, n_jobs: int | None
    ) -> Self:
        calculation, errors = evidence.reading.calculation, np.sqrt(evidence.variances)
        # An effect enters its own standard error, which would pass for bias. Sample sizes are free of that.
        tests = small_study_tests(
            evidence, leaves, calculation.size_errors(evidence.table) if calculation else errors
        )
        tests.insert(1, "predictor", "√(1/n)" if calculation else "standard error")
        influential = leave_one_out(evidence, np.arange(evidence.n_rows), n_jobs, most=_MOST_INFLUENTIAL)
        cautions = [*_hinging(influential, root, evidence)]
        if len(tests) and (last := tests.iloc[-1])["p_value"] < _CAUTION_LEVEL:
            # Without sample sizes, it must also hold with the part removed that a g adds to its own variance.
            freed = errors / np.hypot(1, evidence.outcomes / np.sqrt(8))
            may_be_g = calculation is None and evidence.scale.measure in (None, "SMD")
            if not may_be_g or (small_study_tests(evidence, leaves, freed)["p_value"][-1:] < 0.05).all():
                cautions.append(
                    f"Small studies report {'higher' if last['slope'] > 0 else 'lower'} effects "
                    f"({p_text(last['p_value'])}). If that is publication bias, the means are off in that "
                    "direction."
                )
        return cls(tests, influential, (*_sentences(tests, influential, root, evidence),), (*cautions,))


def _sentences(
    tests: pd.DataFrame, influential: pd.DataFrame, root: Any, evidence: EffectEvidence
) -> Iterator[str]:
    scale = evidence.scale
    if len(influential):
        span = scale.span(influential["estimate"].min(), influential["estimate"].max())
        yield f"With any one article left out, the mean is {span}."
    if len(tests):
        slopes = [
            f"{row.slope:z.3g} ({row.low:z.3g} to {row.high:z.3g}), {p_text(row.p_value)}"
            for row in tests.itertuples()
        ]
        yield (
            f"Egger's test of small-study effects, on {tests['predictor'][0]}: slope "
            f"{'; within leaves '.join(slopes)}."
        )
    elif root["articles"] < FEWEST_FOR_SMALL_STUDIES:
        yield f"Small-study effects were not tested, which takes {FEWEST_FOR_SMALL_STUDIES} articles."
    else:
        yield "Small-study effects were not tested, as the studies do not differ in size."


def _hinging(influential: pd.DataFrame, root: Any, evidence: EffectEvidence) -> Iterator[str]:
    if root["low"] > 0 or root["high"] < 0:
        for row in influential[(influential["low"] <= 0) & (influential["high"] >= 0)].head(1).itertuples():
            yield (
                "That the mean differs from zero rests on single articles: without "
                f"{evidence.study or 'row'} {str(row.article).removesuffix('.0')} it is "
                f"{evidence.scale.difference_text(row.estimate, row.low, row.high)}."
            )
