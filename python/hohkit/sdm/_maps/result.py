"""A map that was written."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hohkit._base.archive.saved import Saved
from hohkit._base.files import PathLike
from hohkit.sdm._layers.layer import using_rasterio

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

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
        from .plots import plot_map

        with using_rasterio() as rasterio, rasterio.open(self.path) as file:
            shrink = max(1, max(file.shape) / _MOST_PIXELS_A_SIDE)
            shape = [max(1, round(side / shrink)) for side in file.shape]
            suitability, outside = file.read([1, 3], out_shape=(2, *shape), masked=True)
            left, bottom, right, top = file.bounds
            geographic = bool(file.crs and file.crs.is_geographic)
        return plot_map(
            suitability, outside if mark_outside else None, (left, right, bottom, top), geographic, path
        )
