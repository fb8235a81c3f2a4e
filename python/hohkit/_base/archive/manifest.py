"""Turns a graph of objects into JSON and a list of arrays, and back."""

from typing import Any

import numpy as np

from . import transformers, values
from .kinds import ROWS, class_of, fields_of, is_built, kind_of
from .saved import Saved


class Writer:
    def __init__(self, with_data: bool) -> None:
        self.with_data = with_data
        #: Each object comes after those that it refers to.
        self.objects: list[dict[str, Any]] = []
        self.arrays: list[np.ndarray] = []
        # The value stays beside its reference, lest its id be used again.
        self._written: dict[int, tuple[Any, dict[str, int]]] = {}

    def written(self, value: Any) -> Any:
        if values.is_plain(value):
            return value
        if type(value) is list:
            return [self.written(item) for item in value]
        if type(value) is dict and all(type(key) is str for key in value):
            return {"dict": self._fields(value)}
        if id(value) in self._written:
            return self._written[id(value)][1]
        if reference := self._stored(value):
            self._written[id(value)] = value, reference
            return reference
        if parts := values.tagged(value):
            return {parts[0]: self.written(parts[1])}
        if transformers.is_step(value):
            return {"step": [type(value).__name__, self.written(value.__getstate__())]}
        if name := transformers.name_of(value):
            return {"name": name}
        name = getattr(value, "__name__", type(value).__name__)
        raise TypeError(f"An archive holds no code, so it cannot hold {name}. Use pickle for this model.")

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self.written(value) for name, value in fields.items()}

    def _stored(self, value: Any) -> dict[str, int] | None:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if (kind := kind_of(type(value))) is None:
            return None
        if kind in ROWS and not self.with_data:
            raise ValueError(
                f"{type(value).__name__} is made of rows of data. To save them, pass with_data=True."
            )
        fields = fields_of(value.for_archive(self.with_data) if isinstance(value, Saved) else value)
        entry = (
            {"fields": self._fields(fields)}
            if isinstance(fields, dict)
            else {"arguments": self.written([*fields])}
        )
        self.objects.append({"kind": kind, **entry})
        return {"object": len(self.objects) - 1}


class Reader:
    def __init__(self, objects: list[dict[str, Any]], arrays: list[np.ndarray]) -> None:
        self._arrays, self._objects = arrays, list[Any]()
        for entry in objects:
            kind = class_of(entry["kind"])
            if "arguments" in entry:
                if not is_built(kind):
                    raise KeyError("fields")
                made = kind(*self.read(entry["arguments"]))
            else:
                made = object.__new__(kind)
                vars(made).update(self.read({"dict": entry["fields"]}))
            self._objects.append(made)

    def read(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.read(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        match tag:
            case "dict":
                return {name: self.read(item) for name, item in content.items()}
            case "array":
                return self._arrays[content]
            case "object":
                return self._objects[content]
            case "step":
                return transformers.step_from(content[0], self.read(content[1]))
            case "name":
                return transformers.named(content)
        return values.untagged(tag, self.read(content))
