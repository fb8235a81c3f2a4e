"""Reads one table."""

import pandas as pd

from hohkit._files import PathLike


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a CSV file."""
    return pd.read_csv(path)
