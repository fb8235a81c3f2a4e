"""From records of a species to a table of sites."""

from .call import site_table
from .table import SiteTable

__all__ = ["SiteTable", "site_table"]
