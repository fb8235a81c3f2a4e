"""What every estimator and result inherits so that it can be saved."""

import io
import pickle
from importlib import import_module
from typing import Any, Self, SupportsIndex
from zlib import crc32

from .kinds import FORMAT_VERSION, class_of, fields_of, kind_of

_PROTOCOL = 5


class Saved:
    """It comes before scikit-learn's classes among the bases.

    A pickle names kinds and not classes, so that it outlives a move. The fields are pickled apart, so that
    none is unpacked before the version and the checksum pass.
    """

    def without_rows(self) -> Self:
        """A copy that holds nothing about any single training row. This is what `save` writes by default."""
        return self

    def for_archive(self, with_data: bool) -> Self:
        """What `save` writes."""
        return self if with_data else self.without_rows()

    def _replaced(self, **fields: Any) -> Self:
        copy = self.__copy__()
        vars(copy).update(fields)
        return copy

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(fields_of(self))
        return copy

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        kind = kind_of(type(self))
        return super().__reduce_ex__(protocol) if kind is None else (blank, (kind,), self.__getstate__())

    def __getstate__(self) -> dict[str, Any]:
        _Pickler(buffer := io.BytesIO(), _PROTOCOL).dump(fields_of(self))
        sealed = buffer.getvalue()
        return {"format_version": FORMAT_VERSION, "checksum": crc32(sealed), "attributes": sealed}

    def __setstate__(self, state: Any) -> None:
        name = type(self).__name__
        match state:
            case {"format_version": int(version)} if version > FORMAT_VERSION:
                raise ValueError(
                    f"This {name} was saved in format version {version} by a newer hohkit. Please upgrade."
                )
            case {"format_version": int(version), "checksum": int(total), "attributes": bytes(sealed)} if (
                crc32(sealed) == total
            ):
                # The migration knows every package, so it stands above them all and is called by name.
                old = import_module("hohkit._format1") if version == 1 else None
                vars(self).update(old.fields_from(type(self), sealed) if old else pickle.loads(sealed))
            case _:
                raise ValueError(f"This saved {name} is damaged: its checksum does not match.")


def needs_rows(what: str, holder: str) -> ValueError:
    """The error for a call that `without_rows` has made impossible."""
    return ValueError(
        f"{what} needs the training rows, and this {holder} was saved without them. "
        "Save it with with_data=True, or run it again."
    )


def blank(kind: str) -> Any:
    """An object without its fields. Every pickle names this function, so it must never move."""
    return object.__new__(class_of(kind))


def built(kind: str, *arguments: Any) -> Any:
    """The same for an object that is made from arguments."""
    return class_of(kind)(*arguments)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        kind = None if isinstance(value, type | Saved) else kind_of(type(value))
        if kind is None:
            return NotImplemented
        fields = fields_of(value)
        return (blank, (kind,), fields) if isinstance(fields, dict) else (built, (kind, *fields))
