"""Reads users' files. Abundances are in `abundance`, which a plain table does not load."""

from .errors import UnclearColumnsError
from .table import holds_only_abundances, read_leniently, read_table

__all__ = ["UnclearColumnsError", "holds_only_abundances", "read_leniently", "read_table"]
