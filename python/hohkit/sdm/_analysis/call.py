"""From a table of records, or of a survey, to scores, maps and predictions."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import pandas as pd

from hohkit._base.checks import listing, require_choice, require_known
from hohkit._base.files import PathLike, write_csv
from hohkit._data.columns import as_frame
from hohkit._data.identifiers import identifier_columns, left_out_note
from hohkit.sdm._evaluation import evaluate
from hohkit.sdm._evaluation.learners import BAGGED, FOREST, LEARNERS
from hohkit.sdm._layers.files import LayerSource
from hohkit.sdm._layers.stack import NoData
from hohkit.sdm._maps import predict_map
from hohkit.sdm._maps.call import suitability_of
from hohkit.sdm._maps.file import require_map_name
from hohkit.sdm._maps.mapped import mapped
from hohkit.sdm._records.tables import possible_class_codes, species_column

from .result import SpeciesAnalysis
from .sites import Source, note

_MAP_MODELS = {"glm": BAGGED, "forest": FOREST}


def analyse(
    records: Any,
    layers: LayerSource | None = None,
    *,
    response: Any = None,
    positive: Any = None,
    background: Any = None,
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
    predict: Any = None,
    predictions: PathLike | None = None,
    name: str | None = None,
    random_state: Any = 0,
    **options: Any,
) -> SpeciesAnalysis:
    """All that `hohkit sdm` does. `options` are for `evaluate`."""
    require_choice("map_model", map_model, ("best", *_MAP_MODELS))
    if map:
        require_map_name(map)
    for argument, given in {"map": map, "names": names, "no_data": no_data is not None}.items():
        if given and not layers:
            raise ValueError(f"{argument}= needs layers=.")
    if (predict is None) != (predictions is None):
        raise ValueError("predict= and predictions= go together.")
    if test_response and test is None:
        raise ValueError("test_response= needs test=.")
    table = as_frame(records, "records")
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
        source = Source(
            table,
            response,
            positive,
            predictors,
            keep,
            categorical,
            coordinates,
            groups,
            background,
            layers,
            reading,
        )
        # In a survey's own table, a column of species may be a predictor, such as the host tree.
        species = _only_species(source) if layers or background is not None else None
        training = source.training()
        if test is not None:
            test = source.test_sites(test, test_response or response or name, training)
        evaluation = evaluate(
            training.X,
            pd.Series(training.present, training.X.index, name=name or species or response or None),
            coordinates=training.coordinates,
            groups=training.groups,
            keep=keep,
            test=test,
            random_state=random_state,
            **options,
        )
        X = training.X[evaluation.model.feature_names_in_]
        _describe_predictors(X, training.has_background)
        chosen = _MAP_MODELS.get(map_model, evaluation.best)
        model = evaluation.models.get(chosen) or LEARNERS[chosen].fit(evaluation.model, X, evaluation.present)
        model, predicted = mapped(model, evaluation.model.domain_), None
        if predictions:
            outside = model.domain_.outside(predict).sum(axis=1)
            found = suitability_of(model, predict).assign(outside_range=outside)
            write_csv(predict.join(found, rsuffix="_predicted"), predictions)
            predicted = str(predictions), len(predict)
        drawn = predict_map(model, layers, map, no_data=no_data) if map and layers else None
    left_out = None
    if training.table and len(reasons := training.table.left_out["left_out"]):
        # In full, so that each record can be found again.
        left_out = table.loc[reasons.index].assign(left_out=reasons)
    notes = list(dict.fromkeys(str(each.message) for each in caught if each.category is UserWarning))
    return SpeciesAnalysis(evaluation, model, chosen, map_model == "best", drawn, predicted, notes, left_out)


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
            "The absences are background sites, where the species may well occur. Suitability ranks places, "
            "and is no probability of presence."
        )


def _only_species(source: Source) -> Any:
    """The name of the species, if the records give it. Records of several are never pooled unasked."""
    table = source.table.drop(columns=[source.response] if source.is_survey else [])
    if (name := species_column(table)) is None:
        return None
    if len(found := table[name].dropna().unique()) > 1:
        raise ValueError(
            f"Column {name!r} names several species: {listing(found, 4)}. "
            "Model each with by=, choose one with where=, or rename the column to pool them."
        )
    return found[0]
