"""What every format of table is told, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from .layout import Layout
from .values import Conventions


@dataclass(frozen=True)
class Options:
    """Those of `read_table`. A `header_row` of 0 means that there is none."""

    sheet: str | None = None
    header_row: int | None = None
    separator: str | None = None
    encoding: str | None = None
    conventions: Conventions = Conventions()  # noqa: RUF009


@dataclass(frozen=True, eq=False)
class Cells:
    """A table that has been found and split. Its columns are labelled by position."""

    layout: Layout
    #: Columns of plain numbers, dates and truth values have their type, and all others are text.
    parsed: pd.DataFrame
    #: Gives some columns again, as text in which only empty cells are missing.
    written: Callable[[list[int]], pd.DataFrame]
    #: How to settle the text. None where the format has types of its own.
    conventions: Conventions | None
