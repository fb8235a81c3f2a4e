"""Takes effects and their variances from a table: as they stand, or from the columns that give them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.words import series
from hohkit._hierarchy.evidence import column_of, named_or_given, numbers_of, rows_text

from .columns import effect_column, names_standard_errors, precision_column
from .measures import MEASURES, measure_code, measure_named
from .sizes import ATTRIBUTE, Calculation


@dataclass(frozen=True)
class Reading:
    """Where the effects came from."""

    response: Hashable
    precision: Hashable
    is_standard_error: bool
    measure: str | None
    #: What gives the effects, if the table has its columns.
    calculation: Calculation | None
    #: False where the table held them already.
    is_computed: bool
    #: What was assumed, for the headline.
    assumed: tuple[str, ...]
    notes: tuple[str, ...]


def can_be_read(table: pd.DataFrame) -> bool:
    return effect_column(table) is not None or bool(Calculation.all_possible(table))


def read_effects(
    table: pd.DataFrame, whole: pd.DataFrame, given: Mapping[str, Any]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, Reading]:
    """The table, with yi and vi if they had to be computed; the two as numbers; and where they came from.

    A measure is chosen by the `whole` of which the table is a part, so that all parts share it.
    """
    for name, instead in ("weights", "their precision weights them"), ("verdicts", "they need none"):
        if given[name] is not None:
            raise ValueError(f"Effect sizes take no {name}=, as {instead}.")
    measure = None if given["measure"] is None else measure_code(given["measure"])
    stated, assumed = given["raw_columns"] or {}, list[str]()
    response = effect_column(table) if given["response"] is None and not stated else given["response"]
    calculation = None
    if (
        measure
        and response is not None
        and given["response"] is None
        and _are_another(table, response, measure)
    ):
        response = None
    if response is None:
        if given["variance"] is not None or given["standard_error"] is not None:
            raise ValueError("Name the column of effects too, with response=.")
        calculation = (
            Calculation.of(table, measure, stated) if measure else _likeliest(whole, stated, assumed)
        )
        calculation.require_possible(table)
        table, response, measure = calculation.added_to(table), "yi", calculation.measure
        precision, is_error = table["vi"], False
        if (rows := (precision == 0).to_numpy()).any():
            raise ValueError(
                f"Neither group has any spread in {rows_text(table.index, rows)}, so the variance is zero. "
                "Correct it, or empty those cells to leave the row out."
            )
    elif stated:
        raise ValueError("Give either response=, or the columns from which to compute it, but not both.")
    else:
        column_of(table, response)
        precision, is_error = _precision(table, response, given, assumed)
    effects, is_computed = numbers_of(table[response], "effects"), calculation is not None
    variances = _variances(precision, is_error, effects, table[response])
    if calculation is None:
        calculation, recorded = _recognised(table, effects, measure)
        measure = measure or (calculation and calculation.measure) or recorded or measure_named(response)
    notes = calculation.notes(table) if calculation else []
    for lack, rows in (
        ("no effect", np.isnan(effects)),
        ("no variance", ~np.isnan(effects) & np.isnan(variances)),
    ):
        if rows.any():
            notes.append(f"Left out, with {lack}: {rows_text(table.index, rows)}.")
    reading = Reading(
        response, precision.name, is_error, measure, calculation, is_computed, (*assumed,), (*notes,)
    )
    return table, effects, variances, reading


def _are_another(table: pd.DataFrame, response: Hashable, measure: str) -> bool:
    """Whether the table could give this measure, and its column of effects holds something else."""
    can_give = any(each.measure == measure for each in Calculation.all_possible(table))
    return can_give and _recognised(table, numbers_of(table[response], "effects", False), measure)[0] is None


def _likeliest(table: pd.DataFrame, stated: Mapping[str, Any], assumed: list[str]) -> Calculation:
    """The field's usual measure for such columns. A ratio needs means above zero."""
    possible = [] if stated else Calculation.all_possible(table)
    if len({MEASURES[each.measure].arguments for each in possible}) != 1:
        raise ValueError(f"Say which effect size to compute, with measure= and one of {', '.join(MEASURES)}.")
    chosen, why = possible[0], ""
    if chosen.measure == "ROM" and any(rows.any() for rows in chosen.computed(table)[2].values()):
        chosen, why = possible[1], ", as a ratio needs all means above zero"
    others = [each.measure for each in possible if each is not chosen]
    override = f" For {' or '.join(others)}, give measure=." if others else ""
    assumed.append(
        f"Each {MEASURES[chosen.measure].name} was computed from {series(chosen.names)}{why}.{override}"
    )
    return chosen


def _precision(
    table: pd.DataFrame, response: Hashable, given: Mapping[str, Any], assumed: list[str]
) -> tuple[pd.Series, bool]:
    """The column, and whether it holds standard errors."""
    if given["standard_error"] is not None:
        if given["variance"] is not None:
            raise ValueError("Give either variance= or standard_error=, not both.")
        column, is_error = named_or_given(table, given["standard_error"], "standard_error"), True
    elif given["variance"] is not None:
        column = named_or_given(table, given["variance"], "variance")
        if is_error := isinstance(given["variance"], str) and names_standard_errors(column.name):
            assumed.append(f"By its name {column.name} holds standard errors, so it was squared.")
    elif found := precision_column(table, response):
        column, is_error = table[found[0]], found[1]
        if column.name not in ("vi", "sei"):
            kind = "standard errors" if is_error else "variances"
            assumed.append(
                f"{column.name} was taken for the {kind}. To override: variance= or standard_error=."
            )
    else:
        raise ValueError(
            f"Column {response!r} holds numbers. As effect sizes they need their precision: give variance= "
            "or standard_error=. If they stand for verdicts, say which with verdicts=."
        )
    if column.name == response:
        raise ValueError(f"Column {response!r} holds the effects, so it cannot hold their precision too.")
    return column, is_error


def _variances(precision: pd.Series, is_error: bool, effects: np.ndarray, response: pd.Series) -> np.ndarray:
    if (rows := np.isinf(effects)).any():
        raise ValueError(f"Column {response.name!r} is infinite in {rows_text(response.index, rows)}.")
    known, what = ~np.isnan(effects), "standard error" if is_error else "variance"
    numbers = numbers_of(precision, f"{what}s", known)
    for fault, rows in ("negative", numbers < 0), ("zero", numbers == 0), ("infinite", np.isinf(numbers)):
        if (rows := rows & known).any():
            raise ValueError(
                f"The {what} {precision.name!r} is {fault} in {rows_text(response.index, rows)}. It must be "
                "above zero: correct it, or empty the cell to leave the row out."
            )
    return numbers**2 if is_error else numbers


def _recognised(
    table: pd.DataFrame, effects: np.ndarray, measure: str | None
) -> tuple[Calculation | None, str | None]:
    """The calculation that gives these effects, but for signs and rounding; and the measure on record."""
    record = table.attrs.get(ATTRIBUTE, {})
    possible, recorded = Calculation.all_possible(table), record.get("measure")
    columns = record.get("columns", {})
    if (
        recorded
        and len(columns) == len(MEASURES[recorded].arguments)
        and {*columns.values()} <= {*table.columns}
    ):
        possible, recorded = [Calculation(recorded, columns), *possible], None
    errors = []
    for each in (each for each in possible if measure in (None, each.measure)):
        gaps = np.abs(np.abs(each.computed(table)[0]) - np.abs(effects))
        if 2 * (known := ~np.isnan(gaps)).sum() > (~np.isnan(effects)).sum():
            errors.append((gaps[known].mean(), each))
    gap, best = min(errors, key=lambda each: each[0], default=(np.inf, None))
    return best if best and gap <= 0.02 * np.nanmean(np.abs(effects)) else None, recorded
