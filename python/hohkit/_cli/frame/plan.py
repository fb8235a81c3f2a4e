"""From a request to its tasks: reads the table, and chooses rows, groups, responses and predictors."""

import re
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import pandas as pd

from hohkit._base.checks import require_known
from hohkit._data.identifiers import identifier_columns, left_out_note
from hohkit._io import UnclearColumnsError
from hohkit._render.report.cells import setting_text

from .request import COLUMN, ROLE, Request
from .selection import columns_named, in_one_spelling, level_named, rows_where
from .source import Source, abundance_options, holds_abundances, read_source
from .task import Task

_MOST_ANALYSES = 10_000


@dataclass(frozen=True, eq=False)
class Group:
    """The rows with one value of each --by column, or all rows."""

    values: dict[str, str]
    table: pd.DataFrame

    @cached_property
    def digests(self) -> dict[str, str]:
        """A digest of each column's cells."""
        return {
            name: sha256(pd.util.hash_pandas_object(values, index=False).to_numpy().tobytes()).hexdigest()
            for name, values in self.table.items()
        }


class Plan:
    """The analyses that a request asks for. What is wrong for all of them is raised here."""

    def __init__(self, request: Request) -> None:
        source = read_source(request)
        table, self.taxonomy = source.table, source.taxonomy
        columns, self.metadata = list(table.columns), source.metadata_columns
        #: The request, in which a list with commas has become a repeated option.
        self.request = replace(
            request, exclude=_apart(request.exclude, table), keep=_apart(request.keep, table)
        )
        named, roles = request.values_of(COLUMN), request.values_of(ROLE)
        for name in named + roles:
            require_known(name, columns)
        self.responses = columns_named(request.responses, columns)
        by = columns_named(request.by, columns)
        if both := [name for name in self.responses if name in by + roles + named]:
            raise ValueError(f"Column {both[0]!r} cannot be the response and serve another option too.")
        self.is_batch = bool(by) or len(self.responses) > 1 or self.responses != list(request.responses)

        kept = {*columns_named(request.keep, columns), *named}
        excluded = {
            twin for name in columns_named(request.exclude, columns) for twin in source.twins_of(name)
        }
        barred = {*self.responses, *by, *roles, *excluded, *(set(source.metadata_columns) - kept)}
        # Before rows are chosen, while a running number still has no gaps.
        spared = barred | kept
        identifiers = identifier_columns(_as_meant(source, [name for name in columns if name not in spared]))
        # A command that searches no columns misses none.
        if identifiers and (
            not request.uses
            or identifiers.keys() & {*request.uses(columns, [*map(str, identifiers)], request.own)}
        ):
            warnings.warn(f"{left_out_note(identifiers)} --keep brings a column back.", stacklevel=1)
        barred.update(map(str, identifiers))
        self.predictors = [name for name in columns if name not in barred]
        self.kept = [name for name in self.predictors if name in kept]
        analysed = request.uses(columns, self.predictors, request.own) if request.uses else self.predictors
        self.used = frozenset({*analysed, *self.responses, *by, *roles, *named})
        if unclear := {
            name: reason
            for name, reason in source.unclear.items()
            if name in self.used or any(_is_about(condition, name) for condition in request.where)
        }:
            raise UnclearColumnsError(unclear, source.name)

        self._unchosen, self._samples = table, source.samples
        self._shared: dict[Any, Any] = {}
        table = _chosen_rows(table, request.where)
        self.groups = _groups(table, by)
        self._whole = table
        if (count := len(self.groups) * len(self.responses)) > _MOST_ANALYSES:
            raise ValueError(f"That makes {count:,} analyses. One call runs at most {_MOST_ANALYSES:,}.")

    def analyses(self) -> list[tuple[str | None, Group]]:
        responses: list[str | None] = [*self.responses] or [None]
        return [(response, group) for response in responses for group in self.groups]

    def name(self, response: str | None, group: Group) -> str:
        if not self.is_batch:
            return ""
        named = response and (len(self.responses) > 1 or not group.values)
        return ", ".join([*([str(response)] if named else []), *group.values.values()])

    def task(self, response: str | None, group: Group) -> Task:
        others = [name for name in self.responses if name != response]
        table, positive = group.table.drop(columns=others), None
        if response is not None:
            absent = table[response].isna()
            if absent.all():
                raise ValueError(f"Column {response!r} has no values.")
            if absent.any():
                warnings.warn(_left_out(absent.sum(), response), stacklevel=1)
                table = table[~absent]
            if self.request.positive is not None:
                positive = level_named(self.request.positive, self._whole[response])
        return Task(
            table.reset_index(drop=True),
            response,
            list(self.predictors),
            positive,
            self.taxonomy,
            group.values,
            self.name(response, group),
            self.request.seed,
            self.request.jobs,
            self.kept,
            self.metadata,
            self.request.reader,
            self.used,
            whole=(self._unchosen, self._unchosen.index.get_indexer(table.index)),
            shared=self._shared,
            abundance=abundance_options(self.request) if holds_abundances(self.request) else None,
            samples=None if self._samples is None else self._samples[table.index],
        )


def _apart(words: tuple[str, ...], table: pd.DataFrame) -> tuple[str, ...]:
    return tuple(part.strip() for word in words for part in ([word] if word in table else word.split(",")))


def _as_meant(source: Source, names: list[str]) -> pd.DataFrame:
    """These columns, with only the numbers of the unclear ones, which as text would pass for identifiers."""
    table = source.table[names]
    unclear = [name for name in source.unclear if name in table and len(source.twins_of(name)) == 1]
    return table.assign(**{name: pd.to_numeric(table[name], errors="coerce") for name in unclear})


def _is_about(condition: str, column: str) -> bool:
    return bool(re.match(rf"""[ '"`]*{re.escape(column)}[ '"`]*[=!<>]""", condition))


def _chosen_rows(table: pd.DataFrame, conditions: tuple[str, ...]) -> pd.DataFrame:
    if not conditions:
        return table
    chosen = table[pd.DataFrame([rows_where(condition, table) for condition in conditions]).all().to_numpy()]
    if chosen.empty:
        raise ValueError(f"No row has {' and '.join(conditions)}.")
    warnings.warn(f"{len(chosen):,} of {len(table):,} rows have {' and '.join(conditions)}.", stacklevel=1)
    return chosen


def _groups(table: pd.DataFrame, by: list[str]) -> list[Group]:
    if not by:
        return [Group({}, table)]
    for name in by:
        if table[name].isna().all():
            raise ValueError(f"Column {name!r} has no values.")
        if absent := table[name].isna().sum():
            warnings.warn(_left_out(absent, name), stacklevel=1)
    grouped = table.groupby([in_one_spelling(table[name]) for name in by], observed=True)
    if grouped.ngroups > min(_MOST_ANALYSES, max(len(table) / 2, 1)):
        raise ValueError(f"--by {', '.join(by)} makes {grouped.ngroups:,} groups of {len(table):,} rows.")
    return [
        Group(
            {name: setting_text(value).removesuffix(".0") for name, value in zip(by, key, strict=True)}, rows
        )
        for key, rows in grouped
    ]


def _left_out(count: int, column: str) -> str:
    return f"Left out {count:,} {'row' if count == 1 else 'rows'} with no value of {column!r}."
