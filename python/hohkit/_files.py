"""Writes output files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

PathLike = str | os.PathLike[str]


@contextmanager
def written_whole(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path of the same name, which replaces `path` if the block succeeds."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
    with TemporaryDirectory(prefix=".hohkit-", dir=target.parent) as folder:
        scratch = Path(folder, target.name)
        yield scratch
        scratch.replace(target)


def write_text(text: str, path: PathLike) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table for a spreadsheet. Text that it would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        return (
            f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
        )

    with written_whole(path) as scratch:
        table.astype(object).map(as_text).rename(columns=as_text).to_csv(
            scratch, index=False, encoding="utf-8-sig"
        )
