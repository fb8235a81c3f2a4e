"""The one conversion from a user's table to the typed columns that the core reads."""

from .frames import as_frame, as_series
from .kinds import NUMBER, ColumnType
from .table import Columns, Schema

__all__ = ["NUMBER", "ColumnType", "Columns", "Schema", "as_frame", "as_series"]
