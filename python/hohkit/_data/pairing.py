"""Pairs the rows of X with what is known about them."""

from typing import Any

import pandas as pd

from hohkit._data.columns import as_series


def require_same_order(X: Any, values: Any, name: str, table: str = "X") -> None:
    """Refuse values whose index names X's rows in another order: pairing by position would scramble them."""
    pandas = pd.Series, pd.DataFrame
    if not (isinstance(X, pandas) and isinstance(values, pandas)) or len(X) != len(values):
        return
    own, other = X.index, values.index
    if own.equals(other) or own.nlevels != other.nlevels:
        return
    shared = other.isin(own)
    # Row numbers overlap by chance, as after a filter, so only a full match tells. Names do not.
    if own.dtype.kind in "iu" and not (shared.all() and own.isin(other).all()):
        return
    if shared.mean() > 0.5 and (own.to_numpy() != other.to_numpy())[shared].any():
        raise ValueError(
            f"The index of {name} holds the labels of {table}'s rows in another order. To pair them by "
            f"label, pass {name}.loc[{table}.index]. To pair them by position, pass {name}.to_numpy()."
        )


def paired(X: Any, values: Any, name: str, n_rows: int) -> pd.Series:
    """One value for each of X's rows."""
    require_same_order(X, values, name)
    return as_series(values, name, n_rows)


def notes_of(X: Any) -> list[str]:
    """What `read_abundance` did to a frame's values."""
    notes = vars(X).get("notes") if isinstance(X, pd.DataFrame) else None
    return list(notes) if isinstance(notes, tuple) else []


def metadata_of(X: Any) -> pd.DataFrame | None:
    """What a frame from `read_abundance` knows about its samples, in the order of its rows."""
    # A column of that name is an attribute too, but no frame.
    metadata = getattr(X, "metadata", None) if isinstance(X, pd.DataFrame) else None
    if not isinstance(metadata, pd.DataFrame) or metadata.columns.empty:
        return None
    if metadata.index.equals(X.index):
        return metadata
    return metadata.loc[X.index] if metadata.index.is_unique and X.index.isin(metadata.index).all() else None
