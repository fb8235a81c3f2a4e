"""From a table of records, or of a survey, to scores, maps and predictions."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hohkit._base.checks import as_list, listing, require_choice, require_known
from hohkit._base.files import PathLike, write_csv
from hohkit._data.identifiers import identifier_columns, left_out_note
from hohkit.sdm._evaluation import evaluate
from hohkit.sdm._evaluation.learners import LEARNERS, MAPPED
from hohkit.sdm._layers.files import LayerSource
from hohkit.sdm._layers.stack import NoData, layer_names
from hohkit.sdm._maps.file import is_map_name
from hohkit.sdm._maps.mapped import mapped, suitability_of
from hohkit.sdm._maps.mapper import Mapper
from hohkit.sdm._projection import project
from hohkit.sdm._projection.call import require_threshold
from hohkit.sdm._projection.scenarios import (
    PRESENT,
    Files,
    Scenarios,
    chosen_by,
    require_layers,
    scenarios_of,
)
from hohkit.sdm._records.placing import as_records
from hohkit.sdm._records.tables import possible_class_codes, species_column

from .methods import data_methods
from .result import SpeciesAnalysis
from .sites import Source, Training, note

#: One for each of the usual folds.
_FEWEST_RECORDS = 5


def analyse(
    records: Any,
    layers: LayerSource | None = None,
    *,
    response: Any = None,
    positive: Any = None,
    background: Any = None,
    target_group: Any = None,
    effort: PathLike | None = None,
    area: Any = None,
    buffer: float | None = None,
    thin: float | None = None,
    predictors: Sequence[Hashable] | None = None,
    keep: Collection[Hashable] = (),
    categorical: Sequence[str] = (),
    coordinates: Any = "auto",
    groups: Any = None,
    crs: Any = None,
    n_background: int = 10_000,
    names: Sequence[str] | None = None,
    no_data: NoData = None,
    test: Any = None,
    test_response: Hashable | None = None,
    map: PathLike | None = None,
    map_model: str = "best",
    scenarios: Any = None,
    threshold: str | float = "tss",
    clamp: bool = False,
    predict: Any = None,
    predictions: PathLike | None = None,
    name: str | None = None,
    random_state: Any = 0,
    **options: Any,
) -> SpeciesAnalysis:
    """All that `hohkit sdm` does: `site_table`, `evaluate`, and `predict_map` or `project`.

    The arguments are theirs, and `options` are for `evaluate`. `map` is one GeoTIFF, or a folder for all the
    maps of `project` and their pictures.
    """
    require_choice("map_model", map_model, ("best", *MAPPED))
    require_threshold(threshold)
    if map_model not in ("best", "glm"):
        options["forest"] = True
    scenarios = scenarios_of(scenarios)
    if map:
        Files.of(map, scenarios)
    elif scenarios or clamp:
        raise ValueError(f"{'scenarios' if scenarios else 'clamp'}= needs map=, to say where the maps go.")
    for argument, given in {"map": map, "names": names, "no_data": no_data is not None}.items():
        if given and not layers:
            raise ValueError(f"{argument}= needs layers=.")
    if (predict is None) != (predictions is None):
        raise ValueError("predict= and predictions= go together.")
    if test_response and test is None:
        raise ValueError("test_response= needs test=.")
    table = as_records(records, "records")
    if response is not None and response is not False:
        require_known(response, table.columns)
    elif not layers and background is None:
        raise ValueError(
            "Name the column of presence and absence with response=. For presence-only records, give layers= "
            "or background=."
        )

    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        predictors = _predictors(table, response, keep) if predictors is None else predictors
        reading = {"crs": crs, "n_background": n_background, "names": names, "no_data": no_data}
        reading["random_state"] = random_state
        bias = {"effort": effort, "area": area, "buffer": buffer, "thin": thin}
        tables = [
            None if each is None else as_records(each, "a table") for each in (background, target_group)
        ]
        source = Source(
            table,
            response,
            positive,
            predictors,
            keep,
            categorical,
            coordinates,
            groups,
            tables[0],
            tables[1],
            layers,
            reading,
            bias,
        )
        source, choice = _with_projectable_layers(source, scenarios)
        # In a survey's own table, a column of species may be a predictor, such as the host tree.
        species = _only_species(source) if layers or background is not None else None
        training = source.training()
        _require_enough(training)
        if test is not None:
            test = source.test_sites(test, test_response or response or name, training)
        evaluation = evaluate(
            training.X,
            pd.Series(training.present, training.X.index, name=name or species or response or None),
            coordinates=training.coordinates,
            target_group=training.target_group,
            background=training.has_background,
            groups=training.groups,
            keep=keep,
            test=test,
            random_state=random_state,
            **options,
        )
        _describe_predictors(training.X[evaluation.model.feature_names_in_], training.has_background)
        chosen = MAPPED.get(map_model, evaluation.best)
        model, predicted = mapped(evaluation.models[chosen], evaluation.model.domain_), None
        if predictions:
            outside = model.domain_.outside(predict).sum(axis=1)
            found = suitability_of(model, predict).assign(outside_range=outside)
            write_csv(predict.join(found, rsuffix="_predicted"), predictions)
            predicted = str(predictions), len(predict)
        drawn = projection = None
        mapping = {"clamp": clamp, "area": area, "crs": crs, "no_data": no_data}
        mapping["progress"] = options.get("progress", True)
        if map and layers and (scenarios or not is_map_name(map)):
            word = LEARNERS[chosen].word
            projection = project(
                evaluation, layers, scenarios, map, threshold=threshold, map_model=word, **mapping
            )
            projection.save_pictures()
            drawn = projection.maps[PRESENT]
        elif map and layers:
            drawn, _ = Mapper.of(evaluation, None, chosen, **mapping).write(layers, Path(map))
    left_out = None
    if training.table and len(reasons := training.table.left_out["left_out"]):
        # In full, so that each record can be found again.
        left_out = table.loc[reasons.index].assign(left_out=reasons)
    notes = dict.fromkeys(str(each.message) for each in caught if each.category is UserWarning)
    said = projection.cautions if projection else ()
    return SpeciesAnalysis(
        evaluation,
        model,
        chosen,
        drawn,
        projection,
        predicted,
        choice,
        data_methods(source, training),
        [text for text in notes if text not in said],
        left_out,
    )


def _with_projectable_layers(source: Source, scenarios: Scenarios) -> tuple[Source, str]:
    """Raises if a scenario lacks a layer, unless the scenarios choose a few. The sentence then says so."""
    if not scenarios or not source.is_on_layers:
        return source, ""
    given = as_list(source.reading["names"])
    effort = source.bias["effort"]
    names = given or [name for name in layer_names(source.layers) if not effort or name != Path(effort).stem]
    if given or not (few := chosen_by(scenarios, names)):
        require_layers(scenarios, names)
        return source, ""
    classes = [name for name in as_list(source.categorical) if name in few or name not in names]
    return replace(source, reading=source.reading | {"names": few}, categorical=classes), (
        f"The models use only the {len(few)} of the {len(names)} layers that can be projected: "
        f"{listing(few, 12)}."
    )


def _require_enough(training: Training) -> None:
    if training.has_background and (count := training.present.sum()) < _FEWEST_RECORDS:
        lost = (
            [text for text in training.table.notes if text.startswith("Left out")] if training.table else []
        )
        raise ValueError(
            " ".join([f"Too few records: a model needs at least {_FEWEST_RECORDS}, and has {count}.", *lost])
        )


def _predictors(table: pd.DataFrame, response: Any, keep: Collection[Hashable]) -> list[Hashable]:
    if identifiers := identifier_columns(table[[name for name in table if name not in (response, *keep)]]):
        note(f"{left_out_note(identifiers)} keep= brings a column back.")
    return [name for name in table if name != response and name not in identifiers]


def _describe_predictors(X: pd.DataFrame, has_background: bool) -> None:
    note(f"The predictors are {listing(X.columns, 30)}.")
    if codes := possible_class_codes(X):
        note(f"Taken as amounts: {listing(codes)}. If these are class codes, name them with categorical=.")
    if has_background:
        note(
            "The species may well occur at background sites. So suitability ranks places, and is no "
            "probability of presence."
        )


def _only_species(source: Source) -> Any:
    """The name of the species, if the records give it. Records of several are never pooled unasked."""
    table = source.table.drop(columns=[source.response] if source.is_survey else [])
    if (name := species_column(table)) is None:
        return None
    if len(found := table[name].dropna().unique()) > 1:
        raise ValueError(
            f"Column {name!r} names several species: {listing(found, 4)}. "
            "Model each with by=, choose one with where=, or rename the column to pool them. "
            "The same table as target_group= then corrects for where people looked."
        )
    return found[0]
