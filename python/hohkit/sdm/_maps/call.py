"""Predicts onto layers, window by window."""

import warnings
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hohkit._base.checks import listing
from hohkit._base.files import PathLike
from hohkit._base.parallel import progress_bar
from hohkit._data.columns import Columns
from hohkit._data.labels import positive_position
from hohkit.sdm._evaluation.result import Evaluation
from hohkit.sdm._glm.domain import Domain, has_levels, without_unused_levels
from hohkit.sdm._layers.files import LayerSource
from hohkit.sdm._layers.stack import Layers, NoData, open_layers

from .file import NO_DATA, require_map_name, write_map
from .mapped import mapped
from .result import SuitabilityMap

_BANDS = ("suitability", "spread", "outside_range")


def predict_map(
    model: Any,
    layers: LayerSource,
    path: PathLike,
    *,
    training: Any = None,
    no_data: NoData = None,
    progress: bool = True,
) -> SuitabilityMap:
    """Write a GeoTIFF of suitability on the layers' grid, in memory that does not grow with the grid.

    Its bands are `suitability`, the `spread` across models, and `outside_range`: the number of layers whose
    value is beyond the training range or a new class. A cell with no data in any layer has none in the map.

    Parameters
    ----------
    model : Evaluation, BaggedGLM, or another fitted classifier of two classes
        Fitted to a frame whose columns have the names of the layers. An `Evaluation` maps its `best_model`.
        Only a `BaggedGLM` has a spread.
    layers : folder, file, list of files, or dict of name to file
        As for `site_table`. Layers that the model does not use are ignored.
    path : str or path
        The file to write, whole or not at all.
    training : frame, optional
        The training sites, which a model other than `BaggedGLM` needs for its range.
    no_data : number, list of numbers or False, optional
        As for `site_table`.
    progress : bool, default True

    Returns
    -------
    SuitabilityMap
    """
    model = mapped(model.best_model, model.model.domain_) if isinstance(model, Evaluation) else model
    domain = _domain_of(model, training)
    require_map_name(path)
    model = copy(model)
    if hasattr(model, "progress"):
        model.progress = False
    classes = [name for feature, name in enumerate(domain.schema.names) if has_levels(domain.schema, feature)]
    with open_layers(layers, domain.schema.names, classes, no_data) as stack:
        sources = [Path(name) for layer in stack.layers.values() for name in layer.file.files]
        if Path(path).exists() and any(source.exists() and source.samefile(path) for source in sources):
            raise ValueError(f"{path} is one of the layers. Write the map to another file.")
        counts = np.zeros(2 + len(stack.names), np.int64)
        with progress_bar(progress, "Cells", stack.grid.width * stack.grid.height) as report:
            parts = _predicted(stack, model, domain, counts, report)
            write_map(path, stack.grid, _BANDS, parts, tiled=stack.tiled, maker=type(model).__name__)
    for note in stack.notes:
        warnings.warn(note, stacklevel=2)
    n_cells, n_outside, *by_layer = counts.tolist()
    return SuitabilityMap(Path(path), n_cells, n_outside, dict(zip(stack.names, by_layer, strict=True)))


def _domain_of(model: Any, training: Any) -> Domain:
    check_is_fitted(model)
    if hasattr(model, "domain_"):
        domain = model.domain_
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


def _predicted(
    stack: Layers, model: Any, domain: Domain, counts: np.ndarray, report: Any
) -> Iterator[tuple[Any, np.ndarray]]:
    """Each window and its bands. `counts` gains the cells with data, those outside, and those by layer."""
    done = 0
    for window in stack.windows():
        usable, values = stack.read(window)
        bands = np.full((len(_BANDS), len(usable)), NO_DATA, np.float32)
        if len(values):
            cells = pd.DataFrame(values, columns=stack.names, copy=False)
            bands[:2, usable] = suitability_of(model, cells).fillna(NO_DATA).to_numpy().T
            outside = domain.outside(cells).to_numpy()
            bands[2, usable] = outside.sum(axis=1)
            counts += [len(values), outside.any(axis=1).sum(), *outside.sum(axis=0)]
        yield window, bands.reshape(-1, window.height, window.width)
        done += len(usable)
        if report:
            report(done)
    if not counts[0]:
        raise ValueError(f"No cell has data in all of the layers {listing(stack.names)}.")


def suitability_of(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """The columns `suitability` and `spread`. Only a `BaggedGLM` has a spread."""
    if hasattr(model, "predict_suitability"):
        return model.predict_suitability(X)
    chances = model.predict_proba(X)[:, positive_position(model.classes_)]
    return pd.DataFrame({"suitability": chances, "spread": np.nan}, index=X.index)
