"""Tells whether a table holds verdicts or effect sizes, and reads it."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from .effects.columns import effect_column
from .effects.evidence import EffectEvidence
from .effects.reading import can_be_read
from .evidence import Evidence, as_table, column_of
from .verdicts.evidence import VerdictEvidence
from .verdicts.words import read_verdicts

DEFAULT_RESPONSE = "Response"


def read_evidence(evidence: Any, given: dict[str, Any], attributes: Collection[Hashable] = ()) -> Evidence:
    """`given` is from `with_defaults`. `attributes` were asked for as such, and so name no articles."""
    table, response = as_table(evidence), given["response"]
    if not len(table):
        raise ValueError("The evidence has no rows.")
    stated = any(given[name] is not None for name in ("variance", "standard_error", "measure", "raw_columns"))
    if response is None and given["verdicts"] is None:
        usual = table.get(DEFAULT_RESPONSE)
        # In a table of effects, Response often names what was measured.
        if (stated or can_be_read(table)) and (stated or usual is None or not _are_verdicts(usual)):
            if usual is not None and effect_column(table) is None and _are_measurements(usual):
                given = given | {"response": DEFAULT_RESPONSE}
            return EffectEvidence.of(evidence, given, attributes)
        if usual is None:
            raise ValueError(
                f"There is no column {DEFAULT_RESPONSE!r} of verdicts, and no 'yi' of effect sizes. Name the "
                "column with response=, or compute effect sizes with measure=."
            )
    response = DEFAULT_RESPONSE if response is None else response
    column = column_of(table, response)
    named_so = response == effect_column(table) and not _are_verdicts(column)
    if stated or (given["verdicts"] is None and (named_so or _are_measurements(column))):
        return EffectEvidence.of(evidence, given | {"response": response}, attributes)
    return VerdictEvidence.of(evidence, response, given, attributes)


def _are_verdicts(column: pd.Series) -> bool:
    try:
        return bool((read_verdicts(column, None)[0] >= 0).any())
    except ValueError:
        return False


def _are_measurements(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    values = np.unique(column.dropna().to_numpy(float))
    return len(values) > 7 or bool((values != np.round(values)).any())
