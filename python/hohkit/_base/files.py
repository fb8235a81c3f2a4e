"""Writes output files whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

PathLike = str | os.PathLike[str]


@dataclass
class Writes:
    """What was written while `recording` was on."""

    #: The digest of each file as it was written, whatever has become of it since.
    digests: dict[Path, str] = field(default_factory=dict)
    failed: bool = False


_writes: ContextVar[Writes | None] = ContextVar("writes", default=None)


@contextmanager
def recording() -> Iterator[Writes]:
    token = _writes.set(writes := Writes())
    try:
        yield writes
    finally:
        _writes.reset(token)


@contextmanager
def written_whole(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path of the same name, which replaces `path` if the block succeeds.

    A failure to write is an OSError that names `path`.
    """
    path, writes = Path(path), _writes.get()
    # A pipe or a device, such as /dev/stdout, is written to and not replaced.
    is_stream = path.exists() and not path.is_file()
    target = path if is_stream else path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    try:
        with TemporaryDirectory(prefix=".hohkit-", dir=None if is_stream else target.parent) as folder:
            scratch = Path(folder, path.name)
            yield scratch
            if is_stream:
                target.write_bytes(scratch.read_bytes())
                return
            digest = digest_of(scratch) if writes else ""
            _put_in_place(scratch, target)
    except OSError as error:
        if error.filename and ".hohkit-" not in str(error.filename) and str(error.filename) != str(path):
            raise
        if writes:
            writes.failed = True
        raise OSError(error.errno or errno.EIO, error.strerror or str(error), str(path)) from error
    if writes:
        writes.digests[path] = digest


def _put_in_place(scratch: Path, target: Path) -> None:
    # Network disks and quotas may refuse the bytes only when they are flushed.
    with scratch.open("r+b") as file:
        os.fsync(file.fileno())
    # A file that was private stays so. There may be none yet, and some disks keep no permissions.
    with suppress(OSError):
        shutil.copymode(target, scratch)
    scratch.replace(target)


def digest_of(path: PathLike) -> str:
    with open(path, "rb") as file:
        return file_digest(file, "sha256").hexdigest()


def write_text(text: str, path: PathLike) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def as_spreadsheet_text(table: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        return (
            f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
        )

    return table.astype(object).map(as_text).rename(columns=as_text)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    with written_whole(path) as scratch:
        as_spreadsheet_text(table).to_csv(scratch, index=False, encoding="utf-8-sig", errors="replace")
