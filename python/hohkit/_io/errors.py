"""Errors that name the file, and the columns, at fault."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hohkit._base.checks import listing

_MOST_REASONS, _MOST_NAMES = 20, 200


class UnclearColumnsError(ValueError):
    """Names every column that is needed, and could mean more than one thing."""

    def __init__(self, reasons: Mapping[str, str], file: str = "") -> None:
        super().__init__(reasons, file)
        self.reasons, self.file = reasons, file

    def __str__(self) -> str:
        alike: dict[str, list[str]] = {}
        for name, reason in self.reasons.items():
            alike.setdefault(
                reason if reason in alike or len(alike) < _MOST_REASONS else "Also unclear.", []
            ).append(name)
        lines = [f"Column {listing(names, _MOST_NAMES)}: {reason}" for reason, names in alike.items()]
        advice = (
            "Correct the file, name what means a missing value with missing=, read a column as categories "
            "with text=, or keep it out of the way with strict=False."
        )
        return (" " if len(lines) == 1 else "\n").join([f"Cannot read {self.file}.", *lines, advice])


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before the message of a ValueError."""
    try:
        yield
    except UnclearColumnsError as error:
        raise UnclearColumnsError(error.reasons, path.name) from None
    except ValueError as error:
        raise ValueError(f"Cannot read {path.name}. {error}") from None
