"""One map of suitability."""

import warnings
from pathlib import Path
from typing import Any

from hohkit._base.files import PathLike
from hohkit.sdm._layers.files import LayerSource
from hohkit.sdm._layers.stack import NoData

from .file import require_map_name
from .mapper import Mapper
from .result import SuitabilityMap


def predict_map(
    model: Any,
    layers: LayerSource,
    path: PathLike,
    *,
    training: Any = None,
    clamp: bool = False,
    area: Any = None,
    crs: Any = None,
    no_data: NoData = None,
    progress: bool = True,
) -> SuitabilityMap:
    """Write a GeoTIFF of suitability on the layers' grid, in memory that does not grow with the grid.

    Its bands are `suitability`, the `spread` across models, and `outside_range`: the number of layers whose
    value is beyond the training range or a new class. A cell with no data in any layer has none in the map.

    Parameters
    ----------
    model : Evaluation, SpeciesEnsemble, BaggedGLM, or another fitted classifier of two classes
        Fitted to a frame whose columns have the names of the layers. An `Evaluation` maps its `best_model`.
        The spread is between an ensemble's learners or a `BaggedGLM`'s models. Others have none.
    layers : folder, file, list of files, or dict of name to file
        As for `site_table`. Layers that the model does not use are ignored.
    path : str or path
        The file to write, whole or not at all.
    training : frame, optional
        The training sites, which another library's model or a forest needs for its range.
    clamp : bool, default False
        Hold each layer within its training range, so that no trend is carried beyond it.
    area : file of polygons, GeoDataFrame or geometry, optional
        Map only the cells within it.
    crs : str, optional
        The coordinate system of layers that name none.
    no_data : number, list of numbers or False, optional
        As for `site_table`.
    progress : bool, default True

    Returns
    -------
    SuitabilityMap
        Each of its `cautions` is also a warning.
    """
    mapper = Mapper.of(model, training, no_data=no_data, clamp=clamp, area=area, crs=crs, progress=progress)
    require_map_name(path)
    drawn, _ = mapper.write(layers, Path(path))
    for caution in drawn.cautions:
        warnings.warn(caution, stacklevel=2)
    return drawn
