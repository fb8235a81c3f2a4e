"""Checks scenarios before any work, and names their files."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hohkit._base.checks import listing
from hohkit._base.files import PathLike
from hohkit.sdm._layers.files import LayerSource
from hohkit.sdm._layers.stack import layer_names
from hohkit.sdm._maps.file import is_map_name

PRESENT = "present"
MOST_SCENARIOS = 100

Scenarios = dict[str, LayerSource]

#: A scenario with at least so many layers, but under half of the present's, is a choice and no oversight.
_FEWEST_CHOSEN = 3


def scenarios_of(given: Any) -> Scenarios:
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f"scenarios must be a dict of a name to its layers, not {given!r}.")
    if len(given := given or {}) > MOST_SCENARIOS:
        raise ValueError(f"There are {len(given):,} scenarios, and the limit is {MOST_SCENARIOS}.")
    if PRESENT in map(str, given):
        raise ValueError(f"No scenario may be named {PRESENT!r}, as the layers of training are.")
    return {str(name): layers for name, layers in given.items()}


def require_layers(scenarios: Scenarios, names: Sequence[Hashable]) -> None:
    for scenario, layers in scenarios.items():
        found = layer_names(layers, names)
        if lacking := [name for name in names if name not in found]:
            raise ValueError(
                f"The scenario {scenario!r} lacks the layer {listing(lacking)}, and has "
                f"{listing(layer_names(layers))}. Add what it lacks, also if that does not change, or model "
                "with only the shared layers, with names=."
            )


def chosen_by(scenarios: Scenarios, names: Sequence[Hashable]) -> list[Hashable] | None:
    """The few layers that every scenario has, if they are evidently a selection."""
    first, *others = (layer_names(layers, names) for layers in scenarios.values())
    return (
        first
        if _FEWEST_CHOSEN <= len(first) < len(names) / 2 and others.count(first) == len(others)
        else None
    )


@dataclass(frozen=True)
class Files:
    """In a folder, or named after the GeoTIFF of the present."""

    target: Path

    @classmethod
    def of(cls, target: PathLike, scenarios: Scenarios) -> Self:
        files, path = cls(Path(target)), Path(target)
        if path.suffix and not (is_map_name(path) or path.is_dir()):
            raise ValueError(
                f"Cannot write a map to {path}: the name must end in .tif or .tiff, or be a folder's."
            )
        if path.exists() and path.is_dir() == is_map_name(path):
            raise ValueError(
                f"Cannot write maps to {path}: a {'folder' if path.is_dir() else 'file'} has that name."
            )
        if not os.access(files.folder if files.folder.is_dir() else path.parent, os.W_OK):
            raise ValueError(
                f"Cannot write {path}: the folder {path.parent} does not exist, or is read-only."
            )
        counts = Counter(file.name.casefold() for file in files.all_maps(scenarios))
        if twice := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"Two scenarios would both write {twice[0]}. Rename one.")
        return files

    @property
    def folder(self) -> Path:
        return self.target.parent if is_map_name(self.target) else self.target

    def named(self, *words: str, suffix: str = ".tif") -> Path:
        if is_map_name(self.target):
            words = self.target.stem, *(word for word in words if word not in (PRESENT, ""))
            if len(words) == 1 and suffix == ".tif":
                return self.target
        stem = re.sub(r"[^\w.-]+", "_", "_".join(filter(None, words))).lstrip(".")
        return self.folder / f"{stem or '_'}{suffix}"

    def all_maps(self, scenarios: Scenarios) -> list[Path]:
        kinds = "", "range", "similarity", "change"
        return [self.named(period, kind) for period in (PRESENT, *scenarios) for kind in kinds]
