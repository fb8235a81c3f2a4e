"""Tables that describe the fitted models."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.checks import require_known
from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns

from .domain import Domain, has_levels, known_values, typical_value
from .intervals import Sampling
from .terms import TWO_VALUES, Term, fitted, in_own_units

_CURVE_POINTS = 64


def coefficient_table(
    terms: Sequence[Term], coefs: np.ndarray, standardised: np.ndarray, sampling: Sampling | None
) -> pd.DataFrame:
    used = np.array([not term.dropped for term in terms])
    effects = np.zeros_like(coefs)
    effects[:, used] = standardised[:, 1:]
    with np.errstate(over="ignore", invalid="ignore"):
        means, spreads = coefs.mean(axis=0), coefs.std(axis=0)
    table = pd.DataFrame(
        {
            "term": [term.name for term in terms],
            "mean": means,
            "spread": spreads,
            "sign_agreement": np.where(used, (np.sign(coefs) == np.sign(means)).mean(axis=0), np.nan),
            "effect": effects.mean(axis=0),
            "effect_spread": effects.std(axis=0),
            "left_out": [term.dropped for term in terms],
        }
    )
    if sampling is None:
        return table
    identity = np.eye(standardised.shape[1])
    in_units = in_own_units(terms, identity)[1].T[used]
    for prefix, centre, contrasts in ("effect_", "effect", identity[1:]), ("", "mean", in_units):
        limits = _around(table[centre].to_numpy()[used], *sampling.limits(contrasts))
        for name, values in zip(("low", "high"), limits, strict=True):
            table[prefix + name] = pd.Series(values, table.index[used])
    return table


def _around(estimates: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small draws inflate their coefficients, so an interval is stretched to hold the models' mean."""
    return np.minimum(low, estimates), np.maximum(high, estimates)


def typical_presence(columns: Columns, present: np.ndarray) -> np.ndarray:
    """One encoded row with the presences' medians and commonest levels."""
    presences = columns.take(np.flatnonzero(present))
    return np.array(
        [
            typical_value(known_values(presences, feature), levels=has_levels(columns.schema, feature))
            for feature in range(len(columns.names))
        ]
    )


def response_curves(
    domain: Domain,
    typical: np.ndarray,
    terms: Sequence[Term],
    names: Sequence[Hashable] | None,
    average: Callable[[Columns], tuple[np.ndarray, np.ndarray]],
    sampling: Sampling | None,
) -> pd.DataFrame:
    from scipy.special import expit

    schema = domain.schema
    if names is None:
        features = sorted({term.feature for term in fitted(terms)})
    else:
        names = [names] if isinstance(names, str) else names
        for name in names:
            require_known(name, schema.names, "predictor")
        features = [schema.names.index(name) for name in names]
    two_valued = {term.feature for term in terms if term.dropped == TWO_VALUES}
    curves = []
    for feature in features:
        type_, low, high = schema.type(feature), domain.lows[feature], domain.highs[feature]
        if np.isnan(low):
            raise ValueError(f"Column {schema.names[feature]!r} had no values in training.")
        n_points = 2 if feature in two_valued else _CURVE_POINTS
        grid = np.arange(low, high + 1) if type_.levels else np.linspace(low, high, n_points)
        rows = np.tile(typical, (len(grid), 1))
        rows[:, feature] = grid
        sites = Columns(schema, rows)
        found = [*average(sites)]
        if sampling:
            contrasts = _core.glm_terms(sites, fitted(terms), Runner()).reshape(len(grid), -1)
            found += _around(found[0], *expit(sampling.limits(contrasts)))
        for value, *summary in zip(grid, *found, strict=True):
            curves.append((schema.names[feature], type_.decode(value), *summary))
    limits = ["low", "high"] if sampling else []
    return pd.DataFrame(curves, columns=["feature", "value", "suitability", "spread", *limits])
