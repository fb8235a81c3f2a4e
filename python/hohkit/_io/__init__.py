"""Reads users' files."""

from .abundance import Abundance, read_abundance
from .table import read_table

__all__ = ["Abundance", "read_abundance", "read_table"]
