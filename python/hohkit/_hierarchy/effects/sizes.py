"""Effect sizes from means, correlations or counts."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._hierarchy.evidence import as_table, named_or_given, numbers_of, rows_text

from .columns import names_standard_errors, raw_columns
from .measures import ARGUMENTS, MEASURES, Computed, measure_code

#: Under this key of a frame's `attrs`, `effect_sizes` leaves its measure and columns.
ATTRIBUTE = "hohkit.effect_sizes"

_TOTALS = {"bi": ("n1i", "ai"), "di": ("n2i", "ci")}
_ERRORS = {"sd1i": ("se1i", "n1i"), "sd2i": ("se2i", "n2i")}
#: What may be given in the place of an argument, which then follows from it and one other.
_STAND_INS = _TOTALS | _ERRORS


def effect_sizes(table: Any, measure: str, **columns: Any) -> pd.DataFrame:
    """Compute each row's effect size and its sampling variance.

    Parameters
    ----------
    table : data frame
    measure : str
        From two groups' means: "ROM" (log response ratio), "SMD" (Hedges' g) or "MD" (their difference).
        From a correlation: "ZCOR" (Fisher's z). From counts: "OR" or "RR" (log odds ratio or log risk ratio).
    **columns : str, array or number
        For means: `m1i`, `sd1i` and `n1i` of the treated group, and `m2i`, `sd2i` and `n2i` of the control.
        The means' standard errors `se1i` and `se2i` may stand in for the deviations. For a correlation: `ri`
        and `ni`. For counts: `ai` and `bi` with and without the event among the treated, and `ci` and `di`
        among the controls; `n1i` and `n2i` may stand in for `bi` and `di`. A column with such a name, or with
        one like "mean_control", need not be given.

    Returns
    -------
    DataFrame
        The table with `yi` and `vi`. They are missing where an input is, and where the measure is not
        defined, as for a zero mean in a ratio. Where a count is 0, all four gain 0.5. A warning names such
        rows.
    """
    table = as_table(table)
    for name in columns:
        require_known(name, ARGUMENTS, "argument")
    calculation = Calculation.of(table, measure_code(measure), columns)
    calculation.require_possible(table)
    for note in calculation.notes(table):
        warnings.warn(note, stacklevel=2)
    result = calculation.added_to(table)
    named = {argument: name for argument, name in calculation.columns.items() if isinstance(name, str)}
    result.attrs[ATTRIBUTE] = {"measure": calculation.measure, "columns": named}
    return result


@dataclass(frozen=True)
class Calculation:
    """A measure, and by argument the column that it reads, or the values."""

    measure: str
    columns: dict[str, Any]

    @classmethod
    def of(cls, table: pd.DataFrame, measure: str, stated: Mapping[str, Any]) -> Self:
        stated = {argument: name for argument, name in stated.items() if name is not None}
        known, needed = raw_columns(table) | stated, list(MEASURES[measure].arguments)
        for own, (other, _) in _STAND_INS.items():
            if (
                own in needed
                and own not in stated
                and (other in stated or (own not in known and other in known))
            ):
                needed[needed.index(own)] = other
        for own, (other, _) in _ERRORS.items():
            if own in needed and isinstance(name := stated.get(own), str) and names_standard_errors(name):
                raise ValueError(
                    f"By its name, column {name!r} holds standard errors, not deviations. Give it as "
                    f"{other}=, or rename it."
                )
        if unused := [argument for argument in stated if argument not in needed]:
            raise ValueError(f"The measure {measure} takes {', '.join(needed)}, but not {', '.join(unused)}.")
        if lacking := [f"{argument}=" for argument in needed if argument not in known]:
            raise ValueError(
                f"The measure {measure} needs further columns. Name them with {', '.join(lacking)}."
            )
        return cls(measure, {argument: known[argument] for argument in needed})

    @classmethod
    def all_possible(cls, table: pd.DataFrame) -> list[Self]:
        """Those for which the table has the columns, by their names."""
        known = raw_columns(table)
        known |= {own: known[other] for own, (other, _) in _STAND_INS.items() if other in known}
        return [
            cls.of(table, code, {}) for code, each in MEASURES.items() if {*each.arguments} <= known.keys()
        ]

    @property
    def names(self) -> list[Hashable]:
        return [name for name in self.columns.values() if isinstance(name, str)]

    def computed(self, table: pd.DataFrame) -> Computed:
        """Impossible inputs and words give NaN."""
        inputs, measure = self._inputs(table, False), MEASURES[self.measure]
        with np.errstate(all="ignore"):
            effects, variances, special = measure.formula(*(inputs[name] for name in measure.arguments))
        known = np.isfinite(effects)
        return np.where(known, effects, np.nan), np.where(known, variances, np.nan), special

    def added_to(self, table: pd.DataFrame) -> pd.DataFrame:
        effects, variances, _ = self.computed(table)
        return table.assign(yi=effects, vi=variances)

    def notes(self, table: pd.DataFrame) -> list[str]:
        special = self.computed(table)[2].items()
        return [f"{text}, in {rows_text(table.index, rows)}." for text, rows in special if rows.any()]

    def size_errors(self, table: pd.DataFrame) -> np.ndarray:
        """What a standard error is proportional to, by the sample sizes alone."""
        inputs = self._inputs(table, False)
        with np.errstate(all="ignore"):
            if "ni" in inputs:
                return np.sqrt(1 / (inputs["ni"] - 3))
            if "ai" in inputs:
                return np.sqrt(1 / (inputs["ai"] + inputs["bi"]) + 1 / (inputs["ci"] + inputs["di"]))
            return np.sqrt(1 / inputs["n1i"] + 1 / inputs["n2i"])

    def require_possible(self, table: pd.DataFrame) -> None:
        for argument, values in self._inputs(table, True).items():
            if argument in _ERRORS and argument not in self.columns:
                continue
            faults = {"is infinite": np.isinf(values)}
            if argument == "ri":
                faults["is beyond 1 or -1, which no correlation is"] = np.abs(values) > 1
            elif argument.startswith("n"):
                faults["is below 1, which no sample size is"] = values < 1
            elif argument not in self.columns:
                argument, events = _TOTALS[argument]
                faults[f"is below {events}"] = values < 0
            elif not argument.startswith("m"):
                faults["is negative"] = values < 0
            for fault, rows in faults.items():
                if rows.any():
                    name = self.columns[argument]
                    column = f"Column {listing([name])}" if isinstance(name, str) else argument
                    raise ValueError(f"{column} {fault}, in {rows_text(table.index, rows)}.")

    def _inputs(self, table: pd.DataFrame, strict: bool) -> dict[str, np.ndarray]:
        inputs = {}
        for argument, name in self.columns.items():
            is_constant = isinstance(name, int | float | np.number) and name not in table.columns
            column = named_or_given(table, np.full(len(table), name) if is_constant else name, argument)
            inputs[argument] = numbers_of(column, argument, strict)
        for rest, (total, events) in _TOTALS.items():
            if events in inputs and rest not in inputs:
                inputs[rest] = inputs[total] - inputs[events]
        for deviation, (error, size) in _ERRORS.items():
            if error in inputs:
                inputs[deviation] = inputs[error] * np.sqrt(np.abs(inputs[size]))
        return inputs
