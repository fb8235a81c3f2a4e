"""What a command is given."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Task:
    """One analysis: one response, in one group."""

    #: The rows to analyse, all with a response, numbered from 0. It keeps identifiers and ROLE columns.
    table: pd.DataFrame
    #: None only under `analysis(needs_response=False)`.
    response: str | None
    #: The columns to learn from: no response, identifier, ROLE, --by or excluded column.
    predictors: list[str]
    #: The level of the response that --positive names, in the column's own type.
    positive: Any = None
    #: The lineage of each column that is a taxon, if any is known.
    taxonomy: pd.Series | None = None
    #: This task's value of each --by column.
    group: dict[str, str] = field(default_factory=dict)
    #: What sets it apart in a batch, and empty otherwise.
    name: str = ""
    seed: int = 0
    jobs: int = -1
    #: The predictors that the user asked for by name.
    kept: list[str] = field(default_factory=list)
    #: The columns that describe the samples of an abundance table.
    metadata: tuple[str, ...] = ()
    #: The options with which FILE was read.
    reader: dict[str, Any] = field(default_factory=dict)
    #: The columns that the command says it uses. Others may be unclear, and are then in `table` as text.
    used: frozenset[str] = frozenset()
    #: FILE before rows were chosen, where a blank cell may mean "as above", and this task's positions in it.
    whole: tuple[pd.DataFrame, np.ndarray] | None = None
    #: One dict for all tasks of a request, for what a command has worked out from the whole.
    shared: dict[Any, Any] = field(default_factory=dict)
    #: The options with which FILE was read as abundances, or None if it is a plain table.
    abundance: dict[str, Any] | None = None
    #: The names that such a file gives the rows of `table`.
    samples: pd.Index | None = None

    @property
    def X(self) -> pd.DataFrame:
        if not self.predictors:
            raise ValueError("No column is left to serve as a predictor.")
        return self.table[self.predictors]

    @property
    def y(self) -> pd.Series:
        return self.table[self.response]

    @property
    def run_options(self) -> dict[str, int]:
        """The keywords that every long call takes."""
        return {"random_state": self.seed, "n_jobs": self.jobs}

    def read_alike(self, path: Path) -> pd.DataFrame:
        """A further table, with FILE's conventions, and with text wherever FILE has text."""
        from hohkit._io import UnclearColumnsError, read_leniently

        own = "sheet", "header_row", "text"
        reading = read_leniently(path, **{key: value for key, value in self.reader.items() if key not in own})
        table = reading.table
        text = [name for name in table if name in self.table and self.table[name].dtype.kind == "O"]
        needed = self.used.difference(text) | self.used.intersection(reading.twins)
        if unclear := {name: reason for name, reason in reading.unclear.items() if name in needed}:
            raise UnclearColumnsError(unclear, path.name)
        if typed := [name for name in text if table[name].dtype.kind != "O"]:
            table[typed] = reading.written(typed).where(table[typed].notna())
        return table

    def column(self, name: str | None) -> pd.Series | None:
        """The column that an option names, if it was given."""
        return None if name is None else self.table[name]
