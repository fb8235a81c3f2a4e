"""Predicts onto layers, window by window."""

import warnings
from collections.abc import Hashable
from contextlib import AbstractContextManager, ExitStack
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hohkit._base.checks import listing
from hohkit._base.parallel import progress_bar
from hohkit._data.columns import Columns
from hohkit.sdm._ensemble.estimator import SpeciesEnsemble, combined
from hohkit.sdm._ensemble.members import FOREST
from hohkit.sdm._evaluation import Evaluation
from hohkit.sdm._evaluation.learners import BAGGED, ENSEMBLE, LEARNERS
from hohkit.sdm._glm import BaggedGLM
from hohkit.sdm._glm.domain import Domain, has_levels, without_unused_levels
from hohkit.sdm._layers.files import LayerSource
from hohkit.sdm._layers.stack import Layers, NoData, open_layers
from hohkit.sdm._places.area import Area
from hohkit.sdm._places.grid import crs_of

from .file import map_writer, require_no_layer
from .mapped import RangedModel, mapped, suitability_of
from .novelty import Novelty, similarity
from .result import SuitabilityMap

_LEARNER_OF = {SpeciesEnsemble: ENSEMBLE, BaggedGLM: BAGGED, RangedModel: FOREST}
_BANDS = "suitability", "spread", "outside_range"
_SIMILARITY_BANDS = "similarity", "limiting_layer"


@dataclass(frozen=True, eq=False)
class Companions:
    """The further maps of a period."""

    range: Path
    similarity: Path
    #: The model's, and then those of an ensemble's learners, by name.
    thresholds: dict[str, float]


@dataclass(frozen=True, eq=False)
class Mapper:
    model: Any
    domain: Domain
    name: str
    species: Hashable | None
    records: np.ndarray | None
    no_data: NoData
    clamp: bool
    area: Any
    crs: Any
    progress: bool

    @classmethod
    def of(cls, model: Any, training: Any, learner: str | None = None, **options: Any) -> Self:
        """`learner` chooses among the models of an evaluation."""
        name, species, records = _LEARNER_OF.get(type(model), type(model).__name__), None, None
        if isinstance(model, Evaluation):
            name, species, rows = learner or model.best, model.species, model.rows
            if rows and rows.coordinates is not None:
                records = rows.coordinates.to_numpy()[rows.present]
            model = mapped(model.models[name], model.model.domain_)
        domain, model = _domain_of(model, training), copy(model)
        if hasattr(model, "progress"):
            model.progress = False
        return cls(model, domain, name, species, records, **options)

    def open(self, layers: LayerSource) -> AbstractContextManager[Layers]:
        schema = self.domain.schema
        classes = [name for feature, name in enumerate(schema.names) if has_levels(schema, feature)]
        return open_layers(layers, schema.names, classes, self.no_data)

    def write(
        self, layers: LayerSource, path: Path, period: str = "", more: Companions | None = None
    ) -> tuple[SuitabilityMap, float]:
        """Also gives the km² of the range, if `more` asks for that."""
        novelty, suitable, done, has_spread = Novelty(self.domain), 0.0, 0, False
        with self.open(layers) as stack, ExitStack() as files:
            require_no_layer([path], stack.files)
            grid = replace(stack.grid, crs=stack.grid.crs or crs_of(self.crs))
            ground = grid.assumed()
            area = None if self.area is None else Area.of(self.area, ground)
            storage: dict[str, Any] = {"tiled": stack.tiled, "maker": self.name}
            write = files.enter_context(map_writer(path, grid, _BANDS, **storage))
            if more:
                write_range, write_similarity = (
                    files.enter_context(map_writer(target, grid, bands, classes=classes, **storage))
                    for target, bands, classes in (
                        (more.range, [*more.thresholds], True),
                        (more.similarity, _SIMILARITY_BANDS, False),
                    )
                )
            report = files.enter_context(progress_bar(self.progress, "Cells", grid.width * grid.height))
            for window in stack.windows():
                usable, values = _cells_within(stack, window, area)
                found, outside = self._predicted(values)
                novelty.add(values, outside)
                has_spread |= bool((found["spread"] > 0).any())
                write(window, usable, np.array([found["suitability"], found["spread"], outside.sum(axis=1)]))
                if more:
                    scores = found.drop(columns="spread").to_numpy()[:, : len(more.thresholds)]
                    ranges = (scores > [*more.thresholds.values()]).T if len(values) else np.empty(0)
                    write_range(window, usable, ranges)
                    write_similarity(window, usable, similarity(self.domain, values, outside))
                    if len(values):
                        suitable += ground.square_kilometres(grid.cells_in(window)[usable][ranges[0]]).sum()
                done += len(usable)
                if report:
                    report(done)
            if not novelty.n_cells:
                where = " of the study area" if area else ""
                raise ValueError(f"No cell{where} has data in all of the layers {listing(stack.names)}.")
        for note in stack.notes:
            warnings.warn(note, stacklevel=3)
        cautions = novelty.cautions(f"the layers of {period}" if period else "these layers")
        counts = novelty.n_cells, novelty.n_outside, novelty.by_layer
        return SuitabilityMap(
            path, *counts, cautions, self._title(period), has_spread, self.records
        ), suitable

    def _predicted(self, values: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """`suitability`, `spread` and any learners' columns, and which values are outside the range."""
        if not len(values):
            return pd.DataFrame(columns=_BANDS[:2], dtype=float), np.empty(values.shape, bool)
        cells = pd.DataFrame(values, columns=list(self.domain.schema.names), copy=False)
        outside = self.domain.outside(cells).to_numpy()
        cells = self.domain.clamped(cells) if self.clamp else cells
        if not hasattr(self.model, "predict_members"):
            return suitability_of(self.model, cells), outside
        members = self.model.predict_members(cells)
        return combined(members).join(members), outside

    def _title(self, period: str) -> str:
        called = LEARNERS[self.name].called if self.name in LEARNERS else self.name
        subject = f"Suitability for {self.species}" if self.species else "Suitability"
        return f"{subject}{f', {period}' if period else ''} ({called}{', clamped' * self.clamp})"


def _cells_within(stack: Layers, window: Any, area: Area | None) -> tuple[np.ndarray, np.ndarray]:
    if not area:
        return stack.read(window)
    if not (inside := area.covers(window)).any():
        return inside, np.empty((0, len(stack.names)))
    usable, values = stack.read(window)
    return usable & inside, values[inside[usable]]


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
