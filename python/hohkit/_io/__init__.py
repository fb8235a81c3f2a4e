"""Reads users' files. Abundances are in `abundance`, which a plain table does not load."""

from .errors import UnclearColumnsError
from .table import read_leniently, read_table

__all__ = ["UnclearColumnsError", "read_leniently", "read_table"]
