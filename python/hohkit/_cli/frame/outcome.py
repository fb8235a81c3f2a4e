"""What remains of an analysis once it has run."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Outcome:
    """An analysis in every form that is still needed. All of it can be stored as JSON."""

    name: str
    #: Its response and group, which set its rows apart in a table of the whole batch.
    labels: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    text: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    article: str = ""
    #: The key of its main table in `data`, and that table's columns.
    table: str | None = None
    columns: list[str] = field(default_factory=list)
    #: The files that were written for it alone, each with the digest of what was written.
    files: dict[str, str] = field(default_factory=dict)

    def rows(self) -> pd.DataFrame:
        return pd.DataFrame(self.data.get(self.table or "", []), columns=self.columns, dtype=object)
