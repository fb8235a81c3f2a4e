"""Pictures of maps."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from hohkit._base.files import PathLike
from hohkit._render.figures import INK, VERMILION, Picture, finish, styled
from hohkit.sdm._places.axes import as_map, stretch_at


@styled
def plot_map(
    suitability: np.ma.MaskedArray,
    outside: np.ma.MaskedArray | None,
    extent: tuple[float, float, float, float],
    geographic: bool,
    path: PathLike | None,
) -> Picture:
    left, right, bottom, top = extent
    stretch = stretch_at(geographic, (bottom + top) / 2)
    shape = np.clip(abs((top - bottom) / (right - left)) * stretch, 0.3, 1.3)
    figure = Picture(figsize=(7, 0.9 + 5.5 * shape), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(suitability, vmin=0, vmax=1, cmap="viridis", extent=extent, interpolation="nearest")
    figure.colorbar(image, cax=axes.inset_axes((1.02, 0, 0.03, 1)), label="Suitability")
    if outside is not None and outside.filled(0).any():
        marks = np.ma.masked_equal(outside.filled(0), 0)
        axes.imshow(marks, cmap=ListedColormap([VERMILION]), extent=extent, interpolation="nearest")
        key = Patch(color=VERMILION, label="Outside the training range")
        figure.legend(handles=[key], loc="outside lower left", labelcolor=INK)
    as_map(axes, stretch)
    return finish(figure, path)
