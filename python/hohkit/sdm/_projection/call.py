"""Maps a model's range today and under scenarios."""

import warnings
from dataclasses import replace
from typing import Any

import pandas as pd

from hohkit._base.checks import require_choice, require_number
from hohkit._base.files import PathLike, write_csv
from hohkit.sdm._evaluation import Evaluation
from hohkit.sdm._evaluation.learners import MAPPED
from hohkit.sdm._evaluation.thresholds import RULES, RULES_CALLED
from hohkit.sdm._layers.files import LayerSource
from hohkit.sdm._layers.stack import NoData
from hohkit.sdm._maps.file import require_no_layer
from hohkit.sdm._maps.mapper import Companions, Mapper
from hohkit.sdm._places.area import Area

from .change import COLUMNS, write_change
from .result import Projection
from .scenarios import PRESENT, Files, require_layers, scenarios_of


def project(
    model: Any,
    layers: LayerSource,
    scenarios: Any,
    path: PathLike,
    *,
    threshold: str | float = "tss",
    map_model: str | None = None,
    clamp: bool = False,
    area: Any = None,
    crs: Any = None,
    training: Any = None,
    no_data: NoData = None,
    progress: bool = True,
) -> Projection:
    """Map the suitability, the range and the similarity (MESS) in each period, and each scenario's change.

    Memory does not grow with the grid.

    Parameters
    ----------
    model : Evaluation, or a fitted model
        As for `predict_map`.
    layers : folder, file, list of files, or dict of name to file
        Those of the present.
    scenarios : dict or None
        Each scenario's name and its layers, at most 100. They may lie on another grid.
    path : str or path
        A folder for the files, which is made if need be, or the present's GeoTIFF, beside which they go.
    threshold : "tss", "omission" or float, default "tss"
        Where the range ends. The two rules need an `Evaluation`.
    map_model : {"ensemble", "forest", "smooth", "glm"}, optional
        One of an evaluation's models, if not its best.
    clamp, area, crs, training, no_data, progress
        As for `predict_map`.

    Returns
    -------
    Projection
    """
    require_threshold(threshold)
    require_choice("map_model", map_model, (None, *MAPPED))
    if map_model and MAPPED[map_model] not in getattr(model, "models", ()):
        raise ValueError(f"map_model= chooses among an evaluation's models, and there is no {map_model!r}.")
    options = {"no_data": no_data, "clamp": clamp, "area": area, "crs": crs, "progress": progress}
    mapper = Mapper.of(model, training, map_model and MAPPED[map_model], **options)
    if mapper.domain.percentiles is None:
        raise ValueError(
            "This model was saved by hohkit 0.1.0, without what a projection needs. Fit it again."
        )
    thresholds, scenarios = _thresholds(model, mapper, threshold), scenarios_of(scenarios)
    files, periods = Files.of(path, scenarios), {PRESENT: layers, **scenarios}
    require_layers(scenarios, mapper.domain.schema.names)
    notes = []
    for source in periods.values():
        with mapper.open(source) as stack:
            require_no_layer(files.all_maps(scenarios), stack.files)
            grid = stack.grid if crs else stack.grid.assumed()
            if not (crs or stack.grid.crs):
                unit = "degrees" if grid.crs else "metres"
                notes = [f"The layers name no coordinate system, so areas take them to be in {unit}."]
            if area is not None and not crs:
                Area.of(area, grid)

    files.folder.mkdir(exist_ok=True)
    maps, suitable, changes = {}, {}, []
    for period, source in periods.items():
        more = Companions(files.named(period, "range"), files.named(period, "similarity"), thresholds)
        drawn, suitable[period] = mapper.write(source, files.named(period), period, more)
        maps[period] = drawn if period == PRESENT else replace(drawn, records=None)
        if period != PRESENT:
            change = files.named(period, "change")
            if (found := write_change(files.named(PRESENT, "range"), more.range, change)) is None:
                change.unlink(missing_ok=True)
            else:
                changes.append(found.assign(scenario=period)[COLUMNS])
    areas = pd.concat(changes, ignore_index=True) if changes else pd.DataFrame(columns=COLUMNS)
    if changes:
        write_csv(areas, files.named("areas", suffix=".csv"))
    rule = RULES_CALLED[threshold] if isinstance(threshold, str) else ""
    result = Projection(files, maps, suitable, areas, mapper.name, thresholds[mapper.name], rule, clamp)
    for note in [*notes, *result.cautions]:
        warnings.warn(note, stacklevel=2)
    return result


def require_threshold(threshold: Any) -> None:
    if isinstance(threshold, str):
        require_choice("threshold", threshold, tuple(RULES))
    else:
        require_number("threshold", threshold, 0, 1)


def _thresholds(model: Any, mapper: Mapper, threshold: str | float) -> dict[str, float]:
    names = [mapper.name, *getattr(mapper.model, "members_", ())]
    if not isinstance(threshold, str):
        return dict.fromkeys(names, float(threshold))
    if not isinstance(model, Evaluation):
        raise ValueError("A rule for the threshold needs held-out sites. Give an Evaluation, or a number.")
    return {name: model.threshold(threshold, name) for name in names}
