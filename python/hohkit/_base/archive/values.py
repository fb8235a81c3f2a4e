"""Plain values, arrays and frames as JSON and back. What JSON lacks is an object with one key, its tag."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from math import isfinite
from pathlib import Path, PurePath
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

_CONSTANTS = {"NA": pd.NA, "NaT": pd.NaT}
_GENERATORS = {"MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"}


def tagged(value: Any) -> tuple[str, Any] | None:
    """A value's tag, and the simpler values that it is made of. None if it has no tag."""
    if isinstance(value, np.generic):
        return "scalar", [
            value.dtype.str,
            value.astype(np.int64).item() if value.dtype.kind in "mM" else value.item(),
        ]
    for name, constant in _CONSTANTS.items():
        if value is constant:
            return "constant", name
    if hasattr(value, "tocsc"):
        table = value.tocsc()
        return "sparse", [table.data, table.indices, table.indptr, list(table.shape)]
    return next(
        ((tag, split(value)) for tag, (kind, split, _) in _TAGS.items() if isinstance(value, kind)), None
    )


def untagged(tag: str, parts: Any) -> Any:
    if tag == "scalar":
        dtype = np.dtype(parts[0])
        return np.array(parts[1], np.int64 if dtype.kind in "mM" else dtype).astype(dtype)[()]
    if tag == "constant":
        return _CONSTANTS[parts]
    if tag == "sparse":
        from scipy.sparse import csc_array

        (table := csc_array(tuple(parts[:3]), tuple(parts[3]))).check_format()
        return table
    return _TAGS[tag][2](parts)


def is_plain(value: Any) -> bool:
    """Whether JSON holds it as it is."""
    return value is None or type(value) in (bool, int, str) or (type(value) is float and isfinite(value))


def _objects(cells: list[Any]) -> np.ndarray:
    return np.fromiter(cells, object, len(cells))


def _cells(values: pd.Series | pd.Index) -> Any:
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


def _split_frame(frame: pd.DataFrame) -> dict[str, Any]:
    dtypes = set(frame.dtypes)
    alike = len(dtypes) == 1 and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
    cells = frame.to_numpy().T if alike else [_cells(column) for _, column in frame.items()]
    return {"columns": frame.columns, "index": frame.index, "cells": cells}


def _frame(parts: dict[str, Any]) -> pd.DataFrame:
    cells = parts["cells"]
    if isinstance(cells, np.ndarray):
        return pd.DataFrame(cells.T, parts["index"], parts["columns"])
    columns = {at: pd.Series(column, dtype=column.dtype) for at, column in enumerate(cells)}
    frame = pd.DataFrame(columns, pd.RangeIndex(len(parts["index"])))
    return frame.set_axis(parts["index"]).set_axis(parts["columns"], axis=1)


def _split_cells(cells: Any) -> list[Any]:
    """Arrow's types become NumPy's or pandas' own, so that opening needs no pyarrow."""
    if isinstance(cells.dtype, pd.StringDtype):
        name: str | None = "string" if cells.dtype.na_value is pd.NA else "str"
    else:
        name = None if isinstance(cells.dtype, pd.ArrowDtype | pd.SparseDtype) else str(cells.dtype)
    return [name, [None if gap else cell for cell, gap in zip(cells.tolist(), pd.isna(cells), strict=True)]]


def _extension_cells(parts: list[Any]) -> Any:
    name, cells = parts
    # Before pandas 3, "str" would turn a gap into the text "None".
    return _cells(pd.Series(cells, dtype=None if name == "str" and any(cells) else name))


def _split_time(value: pd.Timestamp) -> list[Any]:
    return [value.to_datetime64(), value.tz]


def _time(parts: list[Any]) -> pd.Timestamp:
    return (
        pd.Timestamp(parts[0]) if parts[1] is None else pd.Timestamp(parts[0], tz="UTC").tz_convert(parts[1])
    )


def _generator(state: dict[str, Any]) -> np.random.Generator:
    if state["bit_generator"] not in _GENERATORS:
        raise KeyError(state["bit_generator"])
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    return np.random.Generator(bits)


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    (generator := np.random.RandomState()).set_state(state)
    return generator


def _zone(name: str | float) -> datetime.tzinfo:
    return ZoneInfo(name) if isinstance(name, str) else datetime.timezone(datetime.timedelta(seconds=name))


def _zone_name(zone: Any) -> str | float:
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or zone.utcoffset(None).total_seconds()


# By tag: the type, how to split a value of it, and how to join the parts. A subtype comes before its base.
_TAGS: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "tuple": (tuple, list, tuple),
    "pairs": (dict, lambda value: [list(pair) for pair in value.items()], dict),
    "set": (set, lambda value: sorted(value, key=repr), set),
    "frozenset": (frozenset, lambda value: sorted(value, key=repr), frozenset),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "range": (range, lambda value: [value.start, value.stop, value.step], lambda parts: range(*parts)),
    "slice": (slice, lambda value: [value.start, value.stop, value.step], lambda parts: slice(*parts)),
    "decimal": (Decimal, str, Decimal),
    "path": (PurePath, str, Path),
    "objects": (
        np.ndarray,
        lambda value: [list(value.shape), list(value.ravel())],
        lambda parts: _objects(parts[1]).reshape(parts[0]),
    ),
    "dtype": (np.dtype, lambda value: value.str, np.dtype),
    "generator": (np.random.Generator, lambda value: value.bit_generator.state, _generator),
    "random_state": (np.random.RandomState, lambda value: value.get_state(legacy=False), _random_state),
    "frame": (pd.DataFrame, _split_frame, _frame),
    "series": (
        pd.Series,
        lambda value: [_cells(value), value.index, value.name],
        lambda parts: pd.Series(parts[0], parts[1], parts[0].dtype, parts[2]),
    ),
    "range_index": (
        pd.RangeIndex,
        lambda value: [value.start, value.stop, value.step, value.name],
        lambda parts: pd.RangeIndex(*parts[:3], name=parts[3]),
    ),
    "multi_index": (
        pd.MultiIndex,
        lambda value: [value.get_level_values(level) for level in range(value.nlevels)],
        pd.MultiIndex.from_arrays,
    ),
    "index": (
        pd.Index,
        lambda value: [_cells(value), value.name],
        lambda parts: pd.Index(parts[0], parts[0].dtype, name=parts[1], tupleize_cols=False),
    ),
    "categorical": (
        pd.Categorical,
        lambda value: [value.codes, value.categories, value.ordered],
        lambda parts: pd.Categorical.from_codes(*parts),
    ),
    "cells": (pd.api.extensions.ExtensionArray, _split_cells, _extension_cells),
    "timestamp": (pd.Timestamp, _split_time, _time),
    "datetime": (
        datetime.datetime,
        lambda value: _split_time(pd.Timestamp(value)),
        lambda parts: _time(parts).to_pydatetime(),
    ),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, lambda value: pd.Timedelta(value).to_timedelta64(), pd.Timedelta),
    "timezone": (datetime.tzinfo, _zone_name, _zone),
    "interval": (
        pd.Interval,
        lambda value: [value.left, value.right, value.closed],
        lambda parts: pd.Interval(*parts),
    ),
    "period": (pd.Period, lambda value: [str(value), value.freqstr], lambda parts: pd.Period(*parts)),
}
