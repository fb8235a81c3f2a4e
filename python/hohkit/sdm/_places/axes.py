"""Axes that show a part of the earth."""

from math import cos, radians

from matplotlib.axes import Axes

from hohkit._render.figures import GREY


def stretch_at(geographic: bool, latitude: float) -> float:
    """How much longer a unit is northwards than eastwards."""
    return 1 / cos(radians(latitude)) if geographic and abs(latitude) < 85 else 1


def as_map(axes: Axes, stretch: float) -> None:
    axes.set_aspect(stretch)
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(nbins=4)
    axes.tick_params(labelsize=7, colors=GREY)
