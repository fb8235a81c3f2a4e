"""What was typed, and the types of option that tell what a value means."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click


class _ColumnName(click.types.StringParamType):
    name = "column"


COLUMN, ROLE = _ColumnName(), _ColumnName()
INPUT = click.Path(exists=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)


class FileOrFolder(click.Option):
    """An option of the type OUTPUT that may also name a folder."""

    def type_cast_value(self, ctx: click.Context, value: Any) -> Path | None:
        return None if value is None else Path(value)


class Labelled(click.Option):
    """A repeatable option whose values are `NAME=PATH`. The command gets each name's paths."""

    def type_cast_value(self, ctx: click.Context, value: Any) -> dict[str, tuple[Any, ...]]:
        found: dict[str, tuple[Any, ...]] = {}
        for text in value or ():
            name, _, path = text.partition("=")
            if not (name and path) or Path(text).exists():
                name, path = Path(text).stem, text
            found[name] = (*found.get(name, ()), self.type.convert(path, self, ctx))
        return found


#: From the table's columns, its predictors and the command's own options: the columns that are analysed.
Uses = Callable[[Sequence[str], Sequence[str], dict[str, Any]], Iterable[str]]


@dataclass(frozen=True)
class Request:
    """What was typed."""

    command: str
    file: Path
    #: The command's own options, and the type of each.
    own: dict[str, Any] = field(default_factory=dict)
    types: dict[str, click.ParamType] = field(default_factory=dict)
    uses: Uses | None = None
    #: Keywords for `read_table` and for `read_abundance`, where they were given.
    reader: dict[str, Any] = field(default_factory=dict)
    abundance: dict[str, Any] = field(default_factory=dict)
    responses: tuple[str, ...] = ()
    positive: str | None = None
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    taxonomy: Path | None = None
    seed: int = 0
    jobs: int = -1
    scheduler: str | None = None
    as_json: bool = False
    out: tuple[Path, ...] = ()
    fresh: bool = False

    def values_of(self, kind: click.ParamType) -> list[Any]:
        """All that was given to the command's own options of one type."""
        given = [value for name, value in self.own.items() if self.types[name] is kind and value is not None]
        given = [sum(value.values(), ()) if isinstance(value, dict) else value for value in given]
        return [item for value in given for item in (value if isinstance(value, tuple) else [value])]

    def inputs(self) -> list[Path]:
        paths = [self.file, self.abundance.get("metadata"), self.taxonomy, *self.values_of(INPUT)]
        return [path for path in paths if path]
