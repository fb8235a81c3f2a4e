"""Turns predictors into standardised terms, and coefficients back into the user's units."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from sys import float_info
from typing import Literal

import numpy as np

from hohkit import _core
from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns, Schema
from hohkit._data.columns.kinds import ColumnType

from .domain import has_levels, known_values, typical_value

MOST_TERMS = 500
KINDS = ("linear", "quadratic", "smooth")

_MOST_RAMPS = 8
#: Of the normal prior of a smooth model, on the log-odds. With fewer ramps, each may rise further.
_DEVIATIONS = {"linear": 0.3, "ramp": 0.35, "level": 1.0}

CONSTANT, COLLINEAR, TWO_VALUES = "constant", "collinear", "two values only"


@dataclass(frozen=True)
class Term:
    """`(x - centre) / scale`, its square, the same held within 0 and 1, or whether x is level `centre`."""

    name: str
    feature: int
    shape: Literal["linear", "square", "ramp", "level"]
    centre: float = 0.0
    scale: float = 1.0
    #: The training mean, which stands in for a missing value.
    fill: float = 0.0
    #: Why the term is in no model, if it is not.
    dropped: str = ""


def plain_terms(columns: Columns, quadratic: bool, runner: Runner) -> list[Term]:
    """Each predictor's term or levels in order, and then the squares."""
    schema, features = columns.schema, range(len(columns.names))
    squared = {j for j in features if quadratic and schema.type(j).kind in ("number", "date", "duration")}
    _require_few_terms(schema, len(squared))
    terms, squares = [], []
    for feature in features:
        name, values = str(schema.names[feature]), known_values(columns, feature)
        if has_levels(schema, feature):
            terms += _level_terms(name, feature, values, schema.type(feature).levels)[1:] or [
                Term(name, feature, "level", dropped=CONSTANT)
            ]
        else:
            linear, square = _number_terms(name, feature, values)
            terms.append(linear)
            squares += [square] if feature in squared else []
    return _without_collinear(columns, terms + squares, runner)


def smooth_terms(columns: Columns, most: int = MOST_TERMS) -> list[Term]:
    """Each level, and each number with ramps between its quantiles: fewer, if they would be over `most`."""
    schema, terms = columns.schema, []
    n_levels = {j: len(schema.type(j).levels) for j in schema.types if has_levels(schema, j)}
    _require_few_terms(schema, len(n_levels))
    n_numbers = len(schema.names) - len(n_levels)
    n_ramps = np.clip((most - sum(n_levels.values())) // max(1, n_numbers) - 1, 0, _MOST_RAMPS)
    for feature, name in enumerate(map(str, schema.names)):
        values, type_ = known_values(columns, feature), schema.type(feature)
        if feature in n_levels:
            levels = _level_terms(name, feature, values, type_.levels)
            terms += levels or [Term(name, feature, "level", dropped=CONSTANT)]
            continue
        terms.append(_number_terms(name, feature, values)[0])
        if not terms[-1].dropped:
            values.sort()
            knots = np.unique(values[np.linspace(0, len(values) - 1, n_ramps + 1).round().astype(int)])
            terms += [_ramp(name, feature, values, *ends, type_) for ends in pairwise(knots.tolist())]
    return terms


def precisions_of(terms: Sequence[Term]) -> list[float]:
    """A smooth model's prior on the intercept, which is flat, and on each of its fitted terms."""
    ramps = Counter(term.feature for term in terms if term.shape == "ramp")
    steps = {"ramp": _MOST_RAMPS / max(ramps.values(), default=1)}
    return [0.0, *(1 / (_DEVIATIONS[term.shape] ** 2 * steps.get(term.shape, 1)) for term in fitted(terms))]


def fitted(terms: Sequence[Term]) -> list[Term]:
    return [term for term in terms if not term.dropped]


def in_own_units(terms: Sequence[Term], standardised: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intercepts, and a coefficient for every term, from those of the intercept and the fitted terms."""
    intercepts, coefs = standardised[:, 0].copy(), np.zeros((len(standardised), len(terms)), order="F")
    linear = {term.feature: position for position, term in enumerate(terms) if term.shape == "linear"}
    positions = [position for position, term in enumerate(terms) if not term.dropped]
    with np.errstate(over="ignore", invalid="ignore"):
        for position, coef in zip(positions, standardised.T[1:], strict=True):
            term = terms[position]
            offset = term.centre / term.scale
            if term.shape == "square":
                coefs[:, position] = coef / term.scale / term.scale
                coefs[:, linear[term.feature]] -= 2 * coef * offset / term.scale
                intercepts += coef * offset * offset
            else:
                coefs[:, position] = coef / term.scale
                intercepts -= coef * offset if term.shape == "linear" else 0
    return intercepts, coefs


def _require_few_terms(schema: Schema, n_further: int) -> None:
    extra = {j: max(0, len(type_.levels) - 2) for j, type_ in schema.types.items()}
    count = len(schema.names) + n_further + sum(extra.values())
    if count > MOST_TERMS:
        widest = max(extra, key=extra.__getitem__, default=0)
        cause = ""
        if extra.get(widest, 0) > MOST_TERMS // 10:
            cause = f" Column {schema.names[widest]!r} has {extra[widest] + 2:,} levels."
        raise ValueError(f"The model would have {count:,} terms, and the limit is {MOST_TERMS}.{cause}")


def _level_terms(name: str, feature: int, values: np.ndarray, levels: tuple) -> list[Term]:
    if len(levels) < 2:
        return []
    shares = np.bincount(values.astype(int)) / len(values)
    return [
        Term(f"{name}={levels[level]}", feature, "level", centre=level, fill=float(shares[level]))
        for level in range(len(levels))
    ]


def _number_terms(name: str, feature: int, values: np.ndarray) -> tuple[Term, Term]:
    linear, square = Term(name, feature, "linear"), Term(f"{name}^2", feature, "square")
    if not len(values) or (low := values.min()) == (high := values.max()):
        return replace(linear, dropped=CONSTANT), replace(square, dropped=CONSTANT)
    # About the median, the bulk of a column keeps its precision beside an outlier.
    centre, largest = typical_value(values), max(-low, high)
    deviations = values / largest - centre / largest
    deviation = deviations.std()
    scale, standardised = max(float(deviation * largest), 5e-324), deviations / deviation
    dropped = TWO_VALUES if ((values == low) | (values == high)).all() else ""
    return (
        replace(linear, centre=centre, scale=scale, fill=float(standardised.mean())),
        replace(square, centre=centre, scale=scale, fill=float((standardised**2).mean()), dropped=dropped),
    )


def _ramp(name: str, feature: int, values: np.ndarray, low: float, high: float, type_: ColumnType) -> Term:
    ends = (f"{end:.6g}" if type_.kind == "number" else type_.decode(end) for end in (low, high))
    width = min(high - low, float_info.max)
    with np.errstate(over="ignore"):
        fill = float(np.clip((values - low) / width, 0, 1).mean())
    return Term("{} from {} to {}".format(name, *ends), feature, "ramp", low, width, fill)


def _without_collinear(columns: Columns, terms: list[Term], runner: Runner) -> list[Term]:
    candidates = fitted(terms)
    if len(candidates) >= columns.n_rows:
        # Any term is then a mixture of others, and the ridge weighs them all.
        return terms
    collinear = iter(_core.glm_collinear(columns, candidates, runner))
    return [
        term if term.dropped or not next(collinear) else replace(term, dropped=COLLINEAR) for term in terms
    ]
