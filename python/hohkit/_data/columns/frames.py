"""Brings frames, arrays and lists to pandas."""

from typing import Any

import numpy as np
import pandas as pd


def is_frame(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) or (_is_polars(table) and type(table).__name__ == "DataFrame")


def as_frame(table: Any, name: str = "X") -> pd.DataFrame:
    """A pandas or polars frame, an array or a list of rows, as a pandas frame."""
    if isinstance(table, pd.DataFrame):
        return table
    if is_frame(table):
        return pd.DataFrame({column.name: as_series(column) for column in table})
    return pd.DataFrame(as_matrix(table, name), copy=False)


def as_matrix(table: Any, name: str = "X") -> np.ndarray:
    matrix = _as_array(table)
    if matrix.ndim == 0:
        raise TypeError(
            f"{name} must be a data frame, an array or a sparse matrix, not {type(table).__name__}."
        )
    if matrix.ndim != 2:
        raise ValueError(
            f"{name} must have rows and columns, but its shape is {matrix.shape}. Reshape your data: "
            "array.reshape(-1, 1) makes one column, and array.reshape(1, -1) one row."
        )
    return matrix


def as_series(values: Any, name: str = "y", n_rows: int | None = None) -> pd.Series:
    """One value a row, as a pandas series that keeps its own name or else takes `name`."""
    if isinstance(values, pd.Series):
        series = values
    elif isinstance(values, pd.api.extensions.ExtensionArray | pd.Index):
        series = pd.Series(values)
    elif is_frame(values) and values.shape[1] == 1:
        series = as_frame(values).iloc[:, 0]
    elif _is_polars(values) and not is_frame(values):
        series = pd.Series(values.to_numpy(), name=values.name or None)
        if type(values.dtype).__name__ == "Enum":
            series = series.astype(pd.CategoricalDtype(values.dtype.categories.to_list(), ordered=True))
    else:
        array = _as_array(values)
        if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
            raise ValueError(f"{name} must hold one value a row, but its shape is {array.shape}.")
        series = pd.Series(array.reshape(-1), copy=False)
    if n_rows is not None and len(series) != n_rows:
        raise ValueError(f"{name} has {len(series):,} values, but X has {n_rows:,} rows: lengths must match.")
    return series if series.name is not None else series.rename(name)


def _as_array(values: Any) -> np.ndarray:
    if type(values).__name__ == "LazyFrame":
        raise TypeError("A polars LazyFrame holds no data yet. Call its collect() first.")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), None, values.data.astype(object))  # type: ignore[call-overload]
    array = np.asarray(values)
    # NumPy would turn the numbers of a list that also holds text into text.
    return np.asarray(values, dtype=object) if array.dtype.kind == "U" else array


def _is_polars(value: Any) -> bool:
    return type(value).__module__.startswith("polars.")
