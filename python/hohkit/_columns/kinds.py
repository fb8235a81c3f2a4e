"""The type of one column, and how its values become numbers and back."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from hohkit._checks import listing

Kind = Literal["number", "date", "duration", "boolean", "ordered", "category"]

UNSEEN = -1.0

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

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        if isinstance((values := _unpacked(values)).dtype, pd.CategoricalDtype):
            return cls("ordered" if values.cat.ordered else "category", tuple(values.cat.categories))
        kind = _kind_of(values)
        if kind == "category":
            return cls(kind, tuple(sorted(values.dropna().unique())))
        return cls(kind, (False, True) if kind == "boolean" else (), getattr(values.dtype, "tz", None))

    def encode(self, values: pd.Series) -> np.ndarray:
        """Floats, with NaN for missing. A new level is `UNSEEN`, or missing where levels have an order."""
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
        codes, present = pd.factorize(values)
        known = {level: position for position, level in enumerate(self.levels)}
        unseen = UNSEEN if self.kind == "category" else np.nan
        if self.kind == "category" and (new := [level for level in present if level not in known]):
            spelt = {level_text(level): position for level, position in known.items()}
            known |= {level: spelt.get(level_text(level), unseen) for level in new}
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
