"""The measures of effect: their formulas, and their natural scales. Codes and arguments are metafor's."""

from collections.abc import Callable
from dataclasses import dataclass
from math import lgamma
from typing import Any

import numpy as np

from hohkit._base.checks import listing

#: Effects, their variances, and the rows that needed a special treatment, by its description.
Computed = tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]

MEANS = ("m1i", "sd1i", "n1i", "m2i", "sd2i", "n2i")
CORRELATIONS = ("ri", "ni")
COUNTS = ("ai", "bi", "ci", "di")
#: Standard errors of the means, which many papers give for the deviations. metafor takes none.
ERRORS = ("se1i", "se2i")
ARGUMENTS = (*MEANS, *ERRORS, *CORRELATIONS, *COUNTS)


@dataclass(frozen=True)
class NaturalScale:
    name: str
    of: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    #: What stands before a value in a sentence.
    phrase: str
    #: Values for an axis, the most wanted first.
    ticks: tuple[float, ...]
    is_percent: bool = False

    def text(self, value: float, digits: int = 0) -> str:
        if self.is_percent:
            return f"{value:+z,.{digits}f}%" if value < 1e6 else f"{value:+.1e}%"
        return f"{value:z.2f}" if abs(value) < 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Measure:
    name: str
    arguments: tuple[str, ...]
    formula: Callable[..., Computed]
    natural: NaturalScale | None
    #: What people call its column, without case and marks.
    headings: str


def _log_response_ratio(m1: Any, sd1: Any, n1: Any, m2: Any, sd2: Any, n2: Any) -> Computed:
    special = {
        "A mean is zero or the two differ in sign, so there is no log ratio": np.sign(m1) * np.sign(m2) <= 0,
        "Both means are negative, so a positive log ratio means a lower mean": (m1 < 0) & (m2 < 0),
    }
    return np.log(m1 / m2), (sd1 / m1) ** 2 / n1 + (sd2 / m2) ** 2 / n2, special


def _hedges_g(m1: Any, sd1: Any, n1: Any, m2: Any, sd2: Any, n2: Any) -> Computed:
    df = n1 + n2 - 2
    pooled = np.sqrt(((n1 - 1) * sd1**2 + (n2 - 1) * sd2**2) / df)
    halves, places = np.unique(np.where(df > 1, df / 2, np.nan), return_inverse=True)
    correction = np.exp([lgamma(half) - lgamma(half - 0.5) for half in halves]) / np.sqrt(halves)
    g = correction[places] * (m1 - m2) / pooled
    special = {"There is no spread, or under four units, so there is no g": (pooled == 0) | (df <= 1)}
    return g, 1 / n1 + 1 / n2 + g**2 / (2 * (n1 + n2)), special


def _mean_difference(m1: Any, sd1: Any, n1: Any, m2: Any, sd2: Any, n2: Any) -> Computed:
    return m1 - m2, sd1**2 / n1 + sd2**2 / n2, {}


def _fishers_z(r: Any, n: Any) -> Computed:
    special = {
        "The correlation is 1 or -1, so there is no finite z": np.abs(r) == 1,
        "The sample is of 3 or fewer, so z has no variance": n <= 3,
    }
    return np.arctanh(r), np.where(n > 3, 1 / (n - 3), np.nan), special


def _corrected(*cells: np.ndarray) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    a, b, c, d = cells
    nobody = (a + b == 0) | (c + d == 0)
    empty = (np.minimum.reduce(cells) == 0) & ~nobody
    special = {
        "A cell is empty, so 0.5 was added to all four": empty,
        "A group has no members, so there is no ratio": nobody,
    }
    return [np.where(nobody, np.nan, cell + 0.5 * empty) for cell in cells], special


def _log_odds_ratio(*cells: np.ndarray) -> Computed:
    (a, b, c, d), special = _corrected(*cells)
    return np.log(a / b * d / c), 1 / a + 1 / b + 1 / c + 1 / d, special


def _log_risk_ratio(*cells: np.ndarray) -> Computed:
    (a, b, c, d), special = _corrected(*cells)
    return np.log(a / (a + b) * (c + d) / c), b / a / (a + b) + d / c / (c + d), special


_PERCENT = NaturalScale(
    "percent change",
    lambda effect: 100 * np.expm1(effect),
    lambda percent: np.log1p(percent / 100),
    "a change of",
    (0, 100, -50, 900, -90, 9900, -99, 300, -75, 50, -25, 200, 20, -20, 10, -10, 5, -5, 2, -2, 1, -1),
    is_percent=True,
)
_RATIOS = (1, 10, 0.1, 100, 0.01, 2, 0.5, 5, 0.2, 20, 0.05, 1.5, 0.7, 1.2, 0.8, 1.1, 0.9, 1.05, 0.95)
_CORRELATION = NaturalScale(
    "correlation",
    np.tanh,
    np.arctanh,
    "a correlation of",
    (0, 0.5, -0.5, 0.9, -0.9, 0.99, -0.99, 0.75, -0.75, 0.25, -0.25, 0.1, -0.1),
)

MEASURES = {
    "ROM": Measure(
        "log response ratio", MEANS, _log_response_ratio, _PERCENT, "lrr lnr logresponseratio rom"
    ),
    "SMD": Measure("Hedges' g", MEANS, _hedges_g, None, "hedgesg hedgesd smd"),
    "MD": Measure("difference in means", MEANS, _mean_difference, None, ""),
    "ZCOR": Measure("Fisher's z", CORRELATIONS, _fishers_z, _CORRELATION, "zr fisherz fishersz zcor"),
    "OR": Measure(
        "log odds ratio",
        COUNTS,
        _log_odds_ratio,
        NaturalScale("odds ratio", np.exp, np.log, "an odds ratio of", _RATIOS),
        "lnor logor logoddsratio",
    ),
    "RR": Measure(
        "log risk ratio",
        COUNTS,
        _log_risk_ratio,
        NaturalScale("risk ratio", np.exp, np.log, "a risk ratio of", _RATIOS),
        "logriskratio",
    ),
}
# Ecologists mean the response ratio by these. For a risk ratio, the percent change is as true.
_HEADINGS = {"lnrr": "ROM", "logrr": "ROM"} | {
    heading: code for code, measure in MEASURES.items() for heading in measure.headings.split()
}


def squeezed(name: Any) -> str:
    """A name without case and marks."""
    return "".join(filter(str.isalnum, str(name))).lower()


def measure_named(heading: Any) -> str | None:
    return _HEADINGS.get(squeezed(heading))


def measure_code(measure: Any) -> str:
    code = str(measure).upper() if str(measure).upper() in MEASURES else measure_named(measure)
    if code is None:
        known = ", ".join(f"{code} ({each.name})" for code, each in MEASURES.items())
        raise ValueError(f"There is no measure {listing([measure])}. Choose from {known}.")
    return code
