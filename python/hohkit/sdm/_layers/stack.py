"""Layers on one grid, read window by window, whatever grids their files have."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hohkit._base.checks import listing, require_known
from hohkit._base.files import PathLike
from hohkit.sdm._places.grid import TOLERANCE, Grid

from .files import LayerSource, find_layers
from .layer import WINDOW_VALUES, Layer, using_rasterio, windows_of

NoData = float | Sequence[float] | Literal[False] | None

_METHODS = {
    "nearest": "from the nearest cell, as classes",
    "average": "by averaging",
    "bilinear": "by bilinear interpolation",
}


class Layers:
    """Open layers by name, on the `grid` that most of them have, where all overlap."""

    def __init__(
        self,
        layers: dict[Hashable, Layer],
        classes: Collection[Hashable],
        notes: list[str],
        aside: Layer | None = None,
    ) -> None:
        self.layers, self.names = layers, list(layers)
        #: A further layer, which shapes neither the grid nor its gaps.
        self.aside = aside
        #: What was done to read them, in sentences.
        self.notes = notes
        self._settle_systems()
        main = self._main_layer()
        self.grid = self._overlap(main)
        self.tiled = all(layer.tiled for layer in layers.values() if layer.grid.offset_in(main.grid))
        self._methods = {name: self._method(layer, name in classes) for name, layer in layers.items()}
        self._say_alignment(main)

    def windows(self) -> Iterator[Any]:
        return windows_of(self.grid, self.tiled, len(self.names))

    def read(self, window: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which cells of the window have data in every layer, and the layers' values at those."""
        values = np.full((len(self.names), window.height, window.width), np.nan)
        target = self.grid.part(window)
        for (name, layer), out in zip(self.layers.items(), values, strict=True):
            _read_onto(layer, target, self._methods[name], out)
        cells = values.reshape(len(values), -1)
        usable: np.ndarray = np.logical_not(np.isnan(cells).any(axis=0))
        return usable, (cells if usable.all() else cells.compress(usable, axis=1)).T

    def read_aside(self, window: Any) -> np.ndarray:
        assert self.aside
        layer, values = self.aside, np.full((window.height, window.width), np.nan)
        if not layer.grid.crs or not self.grid.crs:
            layer.grid = replace(layer.grid, crs=self.grid.crs)
        method = "average" if _metres(layer.grid) < _metres(self.grid) else "nearest"
        _read_onto(
            layer, self.grid.part(window), None if _coincide(layer.grid, self.grid) else method, values
        )
        return values.ravel()

    @property
    def files(self) -> list[Path]:
        return [Path(name) for layer in self.layers.values() for name in layer.file.files]

    def _settle_systems(self) -> None:
        """Gives one system to the layers that spell it differently, and to those that name none."""
        known = [layer for layer in self.layers.values() if layer.grid.crs]
        for position, layer in enumerate(known):
            first = next(other for other in known[: position + 1] if layer.grid.has_system_of(other.grid))
            layer.grid = replace(layer.grid, crs=first.grid.crs)
        if known and (unknown := [layer for layer in self.layers.values() if not layer.grid.crs]):
            for layer in unknown:
                layer.grid = replace(layer.grid, crs=known[0].grid.crs)
            self.notes.append(
                f"Taken to be in {known[0].grid.system} like {known[0].name!r}, as they name no coordinate "
                f"system: {listing(layer.name for layer in unknown)}."
            )

    def _main_layer(self) -> Layer:
        """One of the most layers whose cells coincide. The finest cells settle a tie."""
        families: list[list[Layer]] = []
        for layer in self.layers.values():
            if family := next((found for found in families if _coincide(layer.grid, found[0].grid)), None):
                family.append(layer)
            else:
                families.append([layer])
        return max(families, key=lambda family: (len(family), -round(_metres(family[0].grid), 6)))[0]

    def _overlap(self, main: Layer) -> Grid:
        from rasterio.windows import union

        grid = main.grid
        for layer in self.layers.values():
            if layer.grid.crs == grid.crs:
                windows = [window for turned in layer.grid.turned() if (window := grid.window_over(turned))]
                if windows:
                    grid = grid.part(union(*windows))
                    continue
            elif layer.grid.meets(grid):
                continue
            raise ValueError(
                f"The layer {layer.name!r} does not overlap the others. It spans {layer.grid}, and they "
                f"share {grid}. Check their coordinate systems."
            )
        return grid

    def _method(self, layer: Layer, is_classes: bool) -> str | None:
        """How the layer is resampled, or None if its cells are the grid's."""
        if _coincide(layer.grid, self.grid):
            return None
        if is_classes or layer.looks_like_classes:
            return "nearest"
        return "average" if _metres(layer.grid) < _metres(self.grid) / 1.2 else "bilinear"

    def _say_alignment(self, main: Layer) -> None:
        grid, resampled = self.grid, defaultdict(list)
        for name, method in self._methods.items():
            if method:
                source = self.layers[name].grid
                moved = "" if source.crs == grid.crs else f"reprojected from {source.system} and "
                resampled[f"{moved}resampled {_METHODS[method]}"].append(name)
        if resampled:
            done = "; ".join(f"{listing(names)} {how}" for how, names in resampled.items())
            self.notes.append(
                f"The layers were aligned on the grid of {main.name!r}, with cells of side "
                f"{grid.cell_size:.4g}: {done}."
            )
        spans = [layer.grid.bounds for layer in self.layers.values() if layer.grid.crs == grid.crs]
        if not np.allclose(spans, grid.bounds, rtol=0, atol=TOLERANCE * grid.cell_size):
            self.notes.append(
                f"The layers' extents differ, so they were aligned and cropped to their overlap: {grid}."
            )


@contextmanager
def open_layers(
    source: LayerSource,
    names: Sequence[Hashable] | None = None,
    classes: Collection[Hashable] = (),
    no_data: NoData = None,
    aside: PathLike | None = None,
) -> Iterator[Layers]:
    """All the layers, or only those with these names, which may differ from the files' in case.

    `aside` is the name of one among them, or a file.
    """
    codes: Any = no_data if no_data is False else tuple(np.ravel(() if no_data is None else no_data).tolist())
    if codes and not all(type(code) in (int, float) for code in codes):
        raise TypeError(f"no_data must be a number, several numbers, None or False, not {no_data!r}.")
    with using_rasterio(), ExitStack() as stack:
        notes: list[str] = []
        found = find_layers(source, stack, notes)
        extra = None if aside is None else replace(_set_aside(aside, found, stack), no_data=codes)
        wanted = found if names is None else [names] if isinstance(names, str) else names
        if not len(wanted):
            raise ValueError("names must name at least one layer.")
        layers: dict[Hashable, Layer] = {name: replace(_named(name, found), no_data=codes) for name in wanted}
        for name in classes:
            require_known(name, layers, "layer")
        yield Layers(layers, classes, notes, extra)


def layer_names(source: LayerSource, wanted: Sequence[Hashable] | None = None) -> list[Any]:
    """The names of all the layers, or those of the wanted ones that are among them."""
    with using_rasterio(), ExitStack() as stack:
        found = find_layers(source, stack, [])
    return list(found) if wanted is None else [name for name in wanted if _find(name, found)]


def _set_aside(given: PathLike, layers: dict[str, Layer], stack: ExitStack) -> Layer:
    """Finds it, and takes it out of `layers`."""
    found = (
        [layers[given]]
        if isinstance(given, str) and given in layers
        else [*find_layers(given, stack, []).values()]
    )
    if len(found) > 1:
        raise ValueError(f"{given} must hold one layer, but holds {listing(layer.name for layer in found)}.")
    for name, layer in list(layers.items()):
        if (layer.file.name, layer.band) == (found[0].file.name, found[0].band):
            del layers[name]
    return found[0]


def _named(name: Any, layers: dict[str, Layer]) -> Layer:
    if not (layer := _find(name, layers)):
        require_known(name, layers, "layer")
    return layer or layers[name]


def _find(name: Any, layers: dict[str, Layer]) -> Layer | None:
    word = str(name).casefold()
    alike = [layer for other, layer in layers.items() if str(other).casefold() == word]
    alike = alike or [layer for layer in layers.values() if layer.alias and layer.alias.casefold() == word]
    return alike[0] if name not in layers and len(alike) == 1 else layers.get(name)


def _coincide(first: Grid, second: Grid) -> bool:
    return first.offset_in(second) is not None


def _metres(grid: Grid) -> float:
    """About how long the side of a cell is."""
    if grid.in_degrees:
        return grid.cell_size * 111_195 * float(np.cos(np.radians(np.mean(grid.bounds[1::2])))) ** 0.5
    return grid.cell_size * grid.unit_kilometres * 1000


def _read_onto(layer: Layer, target: Grid, method: str | None, out: np.ndarray) -> None:
    """Fills the cells of `out`, on the grid `target`, that the layer covers."""
    from rasterio.enums import Resampling
    from rasterio.warp import reproject
    from rasterio.windows import Window

    for source in layer.grid.turned()[::-1]:
        if not (window := source.window_over(target, margin=2 if method else 0)):
            continue
        part = source.part(window)
        if method is None and (offset := part.offset_in(target)):
            out[Window(*offset, window.width, window.height).toslices()] = layer.read(window)
        elif window.width * window.height > 2 * WINDOW_VALUES and out.size > 1:
            # A much finer layer is read in pieces.
            for half in _halves(target):
                _read_onto(layer, target.part(half), method, out[half.toslices()])
            return
        else:
            # GDAL wants a system even where nothing is reprojected.
            unknown, cells = 'LOCAL_CS["unknown"]', np.empty_like(out, order="C")
            systems = {"src_crs": part.crs or unknown, "dst_crs": target.crs or unknown}
            systems |= {"src_transform": part.transform, "dst_transform": target.transform}
            options = {
                "src_nodata": np.nan,
                "dst_nodata": np.nan,
                "resampling": Resampling[method or "nearest"],
            }
            # Unless it is given a scale, GDAL takes one from the shape of each window.
            scale = {"XSCALE": 1, "YSCALE": 1} if method == "bilinear" else {}
            reproject(layer.read(window), cells, **systems, **options, **scale)
            np.copyto(out, cells, where=~np.isnan(cells))


def _halves(grid: Grid) -> list[Any]:
    from rasterio.windows import Window

    height, width = grid.height, grid.width
    if height > 1:
        return [Window(0, 0, width, height // 2), Window(0, height // 2, width, height - height // 2)]
    return [Window(0, 0, width // 2, 1), Window(width // 2, 0, width - width // 2, 1)]
