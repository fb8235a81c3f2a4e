"""Reads the files of a request into one table."""

from dataclasses import dataclass

import pandas as pd

from hohkit._io import read_table

from .options import Request


@dataclass(frozen=True, eq=False)
class Source:
    table: pd.DataFrame
    taxonomy: pd.Series | None = None
    #: These become predictors only where the user names them.
    metadata_columns: tuple[str, ...] = ()


def read_source(request: Request) -> Source:
    return Source(read_table(request.file, **request.reader))
