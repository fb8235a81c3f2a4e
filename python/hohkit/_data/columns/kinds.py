"""The type of one column, and how its values become numbers and back."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.spelling import is_tick, level_keys, respelling_note, respellings, surely_distinct

Kind = Literal["number", "date", "duration", "boolean", "ordered", "category"]

UNSEEN = -1.0
BLANK = "(blank)"

# By the names of `pandas.api.types.infer_dtype`.
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(
        ["floating", "integer", "integer-na", "mixed-integer-float", "decimal", "empty"], "number"
    ),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta"], "duration"),
    **dict.fromkeys(["string", "bytes", "categorical", "interval", "period", "time"], "category"),
    "boolean": "boolean",
}
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def level_text(value: Any) -> str:
    """One spelling for 2, 2.0 and "2", which files do not tell apart."""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


@dataclass(frozen=True)
class ColumnType:
    """Numbers stay as they are, dates and durations become seconds, and levels their position from 0."""

    kind: Kind = "number"
    levels: tuple[Any, ...] = ()
    timezone: Any = None
    #: Other spellings of a level are that level.
    loose: bool = False
    #: A column of ticks, whose blanks are no gaps but the value 0, or the first level.
    ticks: bool = False

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        if isinstance((values := _unpacked(values)).dtype, pd.CategoricalDtype):
            return cls("ordered" if values.cat.ordered else "category", tuple(values.cat.categories))
        kind = _kind_of(values)
        if kind == "category":
            return cls(kind, tuple(sorted(values.dropna().unique().tolist())))
        return cls(kind, (False, True) if kind == "boolean" else (), getattr(values.dtype, "tz", None))

    @classmethod
    def as_meant(cls, values: pd.Series) -> Self:
        """As `of`, but as the column was meant, where another library would take it to the letter."""
        type_ = cls.of(values)
        if isinstance(_unpacked(values).dtype, pd.CategoricalDtype):
            return type_
        if type_.kind == "category" and all(isinstance(level, str) for level in type_.levels):
            changes = {} if surely_distinct(type_.levels) else respellings(values)
            if changes:
                warnings.warn(respelling_note(values.name, changes), stacklevel=2)
            type_ = replace(
                type_, levels=tuple(level for level in type_.levels if level not in changes), loose=True
            )
        written = type_.levels if type_.kind == "category" else values.dropna().unique()
        if len(written) and all(is_tick(each, values.name) for each in written) and values.isna().any():
            levels = (BLANK, values.mode().iloc[0]) if type_.kind == "category" else type_.levels
            return replace(type_, levels=levels, ticks=True)
        return type_

    def encode(self, values: pd.Series) -> np.ndarray:
        """Floats, with NaN for missing. A new level is `UNSEEN`, or missing where levels have an order."""
        if self.ticks:
            if self.kind == "category":
                ticks = [each for each in values.dropna().unique() if is_tick(each, values.name)]
                values = values.astype(object).mask(values.isin(ticks), self.levels[1])
            return np.nan_to_num(
                replace(self, ticks=False).encode(values), nan=0.0, posinf=np.inf, neginf=-np.inf
            )
        missing = (values := _unpacked(values)).isna().to_numpy()
        if missing.all():
            return np.full(len(values), np.nan)
        if self.kind in ("ordered", "category"):
            return self._positions(values, missing)
        found = _kind_of(values)
        if found != self.kind and {found, self.kind} != {"number", "boolean"}:
            raise TypeError(
                f"Column {values.name!r} held a {self.kind} in training, but now holds "
                f"{listing(values.dropna().unique(), 3)}."
            )
        if self.kind == "date":
            if values.dtype.kind != "M" or getattr(values.dtype, "tz", None) is None:
                values = pd.to_datetime(values, utc=values.dtype.kind != "M")
            if values.dt.tz is None:
                values = values.dt.tz_localize(
                    self.timezone or "UTC", ambiguous=True, nonexistent="shift_forward"
                )
            values = values - _EPOCH
        if self.kind in ("date", "duration"):
            values = pd.to_timedelta(values).dt.total_seconds()
        return values.to_numpy(dtype=np.float64, na_value=np.nan)

    def _positions(self, values: pd.Series, missing: np.ndarray) -> np.ndarray:
        codes, distinct = pd.factorize(values)
        present = distinct.tolist()
        known: dict[Any, float] = {level: position for position, level in enumerate(self.levels)}
        unseen = UNSEEN if self.kind == "category" else np.nan
        if self.kind == "category" and (new := [level for level in present if level not in known]):
            keys = (level_keys if self.loose else partial(map, level_text))([*self.levels, *new])
            spelt: dict[str, float] = {}
            for at, (level, key) in enumerate(zip([*self.levels, *new], keys, strict=True)):
                known.setdefault(level, spelt.setdefault(key, at if at < len(self.levels) else unseen))
        return np.where(
            missing, np.nan, np.array([known.get(level, unseen) for level in present], float)[codes]
        )

    def decode(self, number: float) -> Any:
        """The user's value for an encoded one."""
        if self.levels:
            return self.levels[int(number)]
        if self.kind == "date":
            return (_EPOCH + pd.Timedelta(np.timedelta64(round(number * 1e6), "us"))).tz_convert(
                self.timezone
            )
        return pd.Timedelta(seconds=number) if self.kind == "duration" else float(number)

    def text(self, number: float, digits: int = 6) -> str:
        """An encoded value as a reader would write it."""
        value = self.decode(number)
        if self.kind == "number":
            return (
                f"{value:.0f}" if 1e3 <= abs(value) < 1e15 and value.is_integer() else f"{value:.{digits}g}"
            )
        return str(value).removesuffix(" 00:00:00")


NUMBER = ColumnType()


def _unpacked(values: pd.Series) -> pd.Series:
    """An Arrow dictionary as pandas' own categories."""
    if hasattr(getattr(values.dtype, "pyarrow_dtype", None), "index_type"):
        return values.array.__arrow_array__().to_pandas().set_axis(values.index).rename(values.name)
    return values


def _kind_of(values: pd.Series) -> Kind:
    if values.dtype.kind in "iuf":
        return "number"
    inferred = pd.api.types.infer_dtype(values.dropna() if values.dtype == object else values)
    if inferred in _KINDS:
        return _KINDS[inferred]
    if inferred == "complex":
        raise ValueError(f"Complex data not supported: column {values.name!r} holds complex numbers.")
    examples = {type(value): value for value in values.dropna()}
    raise TypeError(
        f"Column {values.name!r} holds {listing(examples.values(), 3)}. Each argument must be all strings, "
        "all numbers, all booleans or all dates: convert the column to one of these."
    )
