"""Predicts onto GeoTIFF layers, window by window."""

from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hohkit._columns import Columns
from hohkit._files import PathLike, written_whole
from hohkit._glm import BaggedGLM
from hohkit._glm.domain import Domain, without_unused_levels
from hohkit._glm.labels import presence_position
from hohkit._parallel import progress_bar
from hohkit._saved import Saved

from ._layers import OWN_TAG, Layers, LayerSource, open_layers, using_rasterio

if TYPE_CHECKING:
    from hohkit._figures import Picture

NO_DATA = -9999.0
_BANDS = ("suitability", "spread", "outside_range")
_MOST_PIXELS_A_SIDE = 1000


@dataclass(frozen=True, eq=False)
class SuitabilityMap(Saved):
    """A map that was written.

    Attributes
    ----------
    path : Path
    n_cells : int
        The cells with data in every layer.
    n_outside : int
        Those among them that are outside the training range.
    outside_by_layer : dict
        How many cells each layer puts outside the range.
    """

    path: Path
    n_cells: int
    n_outside: int
    outside_by_layer: dict[Any, int]

    def plot(self, path: PathLike | None = None, *, mark_outside: bool = True) -> "Picture":
        """Draw the suitability and mark the cells outside the training range. Save it if `path` is given."""
        from ._plots import plot_map

        with using_rasterio() as rasterio, rasterio.open(self.path) as file:
            shrink = max(1, max(file.shape) / _MOST_PIXELS_A_SIDE)
            shape = [max(1, round(side / shrink)) for side in file.shape]
            suitability, outside = file.read([1, 3], out_shape=(2, *shape), masked=True)
            left, bottom, right, top = file.bounds
            geographic = bool(file.crs and file.crs.is_geographic)
        return plot_map(
            suitability, outside if mark_outside else None, (left, right, bottom, top), geographic, path
        )


def predict_map(
    model: Any, layers: LayerSource, path: PathLike, *, training: Any = None, progress: bool = True
) -> SuitabilityMap:
    """Write a GeoTIFF of suitability on the layers' grid, in memory that does not grow with the grid.

    Its bands are `suitability`, the `spread` across models, and `outside_range`: the number of layers whose
    value is beyond the training range or a new class. A cell with no data in any layer has none in the map.

    Parameters
    ----------
    model : BaggedGLM, or another fitted classifier of two classes
        Fitted to a frame whose columns have the names of the layers. Only a `BaggedGLM` has a spread.
    layers : folder, file, list of files, or dict of name to file
        As for `site_table`. Layers that the model does not use are ignored.
    path : str or path
        The file to write, whole or not at all.
    training : frame, optional
        The training sites, which a model other than `BaggedGLM` needs for its range.
    progress : bool, default True

    Returns
    -------
    SuitabilityMap
    """
    domain = _domain_of(model, training)
    require_map_name(path)
    model = copy(model)
    if hasattr(model, "progress"):
        model.progress = False
    with using_rasterio() as rasterio, open_layers(layers, domain.schema.names) as stack:
        if Path(path).exists() and any(
            Path(path).samefile(layer.file.name) for layer in stack.layers.values()
        ):
            raise ValueError(f"{path} is one of the layers. Write the map to another file.")
        with written_whole(path) as scratch, rasterio.open(scratch, "w", **_profile(stack)) as out:
            out.descriptions = _BANDS
            out.update_tags(**{OWN_TAG: type(model).__name__})
            counts = _fill(out, stack, model, domain, progress)
    n_cells, n_outside, *by_layer = counts.tolist()
    return SuitabilityMap(Path(path), n_cells, n_outside, dict(zip(stack.names, by_layer, strict=True)))


def require_map_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        raise ValueError(f"Cannot write a map to {path}: the name must end in .tif or .tiff.")


def _domain_of(model: Any, training: Any) -> Domain:
    check_is_fitted(model)
    if isinstance(model, BaggedGLM):
        domain = model._domain
    elif training is None:
        raise ValueError(f"Pass the sites that this {type(model).__name__} was fitted to as training=.")
    elif len(getattr(model, "classes_", ())) != 2:
        raise ValueError("A map needs a classifier of two classes, absence and presence.")
    else:
        domain = Domain.of(without_unused_levels(Columns.of(training), training))
    if not domain.schema.named:
        raise ValueError("Layers are matched by name, so the model must be fitted to a frame, not an array.")
    for feature, type_ in domain.schema.types.items():
        if type_.kind in ("date", "duration") or any(isinstance(level, str) for level in type_.levels):
            raise ValueError(
                f"The predictor {domain.schema.names[feature]!r} held text or times in training, but a layer "
                "holds numbers. Fit the model to the layer's own codes."
            )
    return domain


def _profile(stack: Layers) -> dict[str, Any]:
    grid = {name: getattr(stack.grid, name) for name in ("width", "height", "crs", "transform")}
    storage = {
        "compress": "deflate",
        "zlevel": 1,
        "interleave": "band",
        "tiled": stack.tiled,
        "bigtiff": "if_safer",
    }
    return {"driver": "GTiff", "count": len(_BANDS), "dtype": "float32", "nodata": NO_DATA, **grid, **storage}


def _fill(out: Any, stack: Layers, model: Any, domain: Domain, progress: bool) -> np.ndarray:
    """Writes every window. Returns the cells with data, those outside the range, and those by layer."""
    counts, done = np.zeros(2 + len(stack.names), np.int64), 0
    with progress_bar(progress, "Cells", out.width * out.height) as report:
        for window in stack.windows():
            usable, values = stack.read(window)
            bands = np.full((len(_BANDS), len(usable)), NO_DATA, np.float32)
            if len(values):
                cells = pd.DataFrame(values, columns=stack.names, copy=False)
                if isinstance(model, BaggedGLM):
                    bands[:2, usable] = model.predict_suitability(cells).to_numpy().T
                else:
                    bands[0, usable] = model.predict_proba(cells)[:, presence_position(model.classes_)]
                outside = domain.outside(cells).to_numpy()
                bands[2, usable] = outside.sum(axis=1)
                counts += [len(values), outside.any(axis=1).sum(), *outside.sum(axis=0)]
            out.write(bands.reshape(-1, window.height, window.width), window=window)
            done += len(usable)
            if report:
                report(done)
    return counts
