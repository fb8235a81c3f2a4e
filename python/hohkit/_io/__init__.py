"""Reads users' files."""

from .table import read_table

__all__ = ["read_table"]
