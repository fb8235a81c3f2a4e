"""Everything that reaches the terminal: results, warnings and errors."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

from .flags import in_flags

#: What the package raises for input that it cannot use, or for an extra that is not installed.
BAD_INPUT = (ValueError, TypeError, OSError, ImportError, MemoryError)

# Escape sequences could rewrite the screen, and direction marks could reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str, *, err: bool = False) -> bool:
    """Returns false when a pipe turns out closed. That is no error: the files are still wanted."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        click.echo(harmless(text).encode(encoding, "replace").decode(encoding), err=err)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return False
    return True


def message_of(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return str(error) if "memory" in str(error) else f"There is not enough memory. {error}".strip()
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return in_flags(str(error)) if isinstance(error, BAD_INPUT) else f"{type(error).__name__}: {error}"


@contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except BAD_INPUT as error:
        raise click.ClickException(harmless(message_of(error))) from error


@contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """Yields a list that gathers each warning's text, once. Those meant for programmers are dropped."""
    notes: list[str] = []

    def gather(message: Warning | str, *_: object, **__: object) -> None:
        if (note := in_flags(str(message))) not in notes:
            notes.append(note)

    with warnings.catch_warnings():
        warnings.simplefilter("always")
        for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.showwarning = gather
        yield notes
