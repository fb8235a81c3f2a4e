"""Tells what was measured on a sample or its host, such as age, from the taxa beside it."""

import re

import numpy as np

_VARIABLE = re.compile(
    r"(host |body |water |soil |air |sample |number (of )?|n |num |sequencing |read )?"
    r"(age|bmi|sex|gender|weight|height|ph|temp|temperature|depth|salinity|moisture|elevation|altitude"
    r"|lat|latitude|lon|long|longitude|year|month|week|day|time|timepoint|visit|batch|cohort|study|group"
    r"|treatment|dose|diagnosis|disease|status|replicate|subject|patient|site|plot|reads|library size"
    r"|total|sum|richness|shannon|simpson)s?"
    r"( (id|no|number|code|index|point|reads|counts?|at \w+|(in )?(years|yrs?|y|months|days)|kg|g|cm|m|c))?"
)
_FEWEST_VALUES = 5


def is_variable_name(name: str) -> bool:
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])| ?[(\[].*", " ", name).lower())
    return bool(_VARIABLE.fullmatch(" ".join(words)))


def odd_columns(values: np.ndarray) -> np.ndarray:
    """The few columns that are not on the scale of the others."""
    odd = np.zeros(values.shape[1], bool)
    if len(values) < _FEWEST_VALUES or len(odd) < 3:
        return odd
    # Whole numbers among measured shares, or measurements among counts.
    present = values > 0
    n_present, n_whole = present.sum(axis=0), (present & (values == np.floor(values))).sum(axis=0)
    enough = n_present >= _FEWEST_VALUES
    whole, broken = n_whole == n_present, n_whole < n_present / 4
    if (enough & broken).sum() > enough.sum() / 2 and (whole | broken)[enough].all():
        odd = enough & whole
    elif (enough & whole).sum() > enough.sum() / 2 and (whole | broken)[enough].all():
        odd = enough & broken
    # Without them, the rest make up a whole.
    large = np.fmax.reduce(values) > 1.001
    if large.sum() < len(odd) / 2 and _nearly(values[:, ~large & ~odd].sum(axis=1), 1):
        return odd | large
    totals = values[:, ~odd].sum(axis=1, keepdims=True)
    for full in (1, 100):
        if np.nanmedian(totals) > 1.001 * full:
            odd |= (np.abs(totals - values - full) < 1e-3 * full).all(axis=0)
    return odd


def _nearly(totals: np.ndarray, full: float) -> bool:
    return bool(totals.max() <= 1.01 * full and np.median(totals) >= 0.9 * full)
