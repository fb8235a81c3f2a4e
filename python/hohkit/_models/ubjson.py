"""Decodes Universal Binary JSON (ubjson.org), in which XGBoost saves its models.

XGBoost's own reader runs past the end of a truncated file, and takes the interpreter with it.
"""

from struct import Struct
from typing import Any

import numpy as np

_NUMBERS = {ord(marker): Struct(f">{code}") for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
_TEXT, _LIST, _LIST_END, _MAP, _MAP_END, _TYPE, _COUNT = b"S[]{}$#"


def decode(content: bytes | bytearray) -> Any:
    """Lists of one stated type become arrays."""
    reader = _Reader(memoryview(content))
    return reader.value(reader.take(1)[0])


class _Reader:
    def __init__(self, content: memoryview) -> None:
        self.content, self.position = content, 0

    def take(self, count: int) -> memoryview:
        start, self.position = self.position, self.position + count
        if self.position > len(self.content):
            raise ValueError("it is cut short")
        return self.content[start : self.position]

    def skips(self, marker: int) -> bool:
        found = self.take(1)[0] == marker
        self.position -= not found
        return found

    def value(self, marker: int) -> Any:
        if number := _NUMBERS.get(marker):
            return number.unpack(self.take(number.size))[0]
        if marker == _TEXT:
            return self.text()
        if marker == _LIST:
            return self.items()
        if marker == _MAP:
            entries = {}
            while not self.skips(_MAP_END):
                key = self.text()
                entries[key] = self.value(self.take(1)[0])
            return entries
        if marker not in _CONSTANTS:
            raise self.damage()
        return _CONSTANTS[marker]

    def count(self) -> int:
        count = self.value(self.take(1)[0])
        if not isinstance(count, int) or count < 0:
            raise self.damage()
        return count

    def text(self) -> str:
        return str(self.take(self.count()), "utf-8")

    def items(self) -> list[Any] | np.ndarray:
        if self.skips(_TYPE):
            number = _NUMBERS.get(self.take(1)[0])
            if not number or not self.skips(_COUNT):
                raise self.damage()
            return np.frombuffer(self.take(self.count() * number.size), number.format)
        if self.skips(_COUNT):
            return [self.value(self.take(1)[0]) for _ in range(self.count())]
        items = []
        while not self.skips(_LIST_END):
            items.append(self.value(self.take(1)[0]))
        return items

    def damage(self) -> ValueError:
        return ValueError(f"it is damaged near byte {self.position:,}")
