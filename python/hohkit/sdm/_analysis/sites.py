"""Turns a user's table, of a survey or of records, into the sites that models are fitted to."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._data.design import Design, Partition
from hohkit._data.sites import Sites
from hohkit.sdm._layers.stack import layer_names
from hohkit.sdm._places.coordinates import at_null_island, coordinate_pairs, is_longitude, split_coordinates
from hohkit.sdm._records import SiteTable, site_table
from hohkit.sdm._records.absences import is_named_for_it
from hohkit.sdm._records.downloads import FIELDS
from hohkit.sdm._records.presence import presence_of
from hohkit.sdm._records.tables import Records, species_column


@dataclass(frozen=True, eq=False)
class Training:
    X: pd.DataFrame
    present: np.ndarray
    coordinates: pd.DataFrame | None
    #: For `evaluate`.
    groups: Any
    has_background: bool
    #: Where the predictors came from layers.
    table: SiteTable | None = None
    target_group: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """The user's table, and what was said about it."""

    table: pd.DataFrame
    response: Any
    positive: Any
    predictors: Sequence[Hashable]
    keep: Collection[Hashable]
    categorical: Sequence[str]
    coordinates: Any
    groups: Any
    background: pd.DataFrame | None
    target_group: pd.DataFrame | None
    layers: Any
    #: Further arguments of `site_table`.
    reading: dict[str, Any]
    #: Those that are for the training sites alone.
    bias: dict[str, Any]

    @property
    def is_survey(self) -> bool:
        return self.response is not None and self.response is not False

    @property
    def axes(self) -> Any:
        found = next(iter(coordinate_pairs(self.table.columns)), None)
        return found if isinstance(self.coordinates, str) else self.coordinates

    @cached_property
    def is_on_layers(self) -> bool:
        """Whether the predictors come from the layers, which may otherwise serve only for the map."""
        if not self.layers or self.background is None:
            return bool(self.layers and (self.axes or not self.is_survey))
        shared = [
            name for name in self.predictors if name in self.background and name not in (self.axes or ())
        ]
        return bool(self.axes) and not layer_names(self.layers, shared)

    def training(self) -> Training:
        table, pairs, axes = self.table, coordinate_pairs(self.table.columns), self.axes
        # Identifiers and excluded columns are no predictors, but they may still name the sites.
        ignored = [name for name in table if name not in (*self.predictors, *(axes or ()))]
        if self.is_on_layers:
            return self._on_layers(ignored)
        for argument, given in self.bias.items():
            if given is not None:
                raise ValueError(f"{argument}= needs coordinates, and layers= that give the predictors.")
        if (
            axes
            and axes[0] in table
            and is_longitude(axes[0])
            and (unknown := at_null_island(table[[*axes]])).any()
        ):
            note(f"Left out {unknown.sum():,} of {len(table):,} records at (0, 0).")
            groups = (
                self.groups[~unknown]
                if np.ndim(self.groups) == 1 and len(self.groups) == len(table)
                else self.groups
            )
            return replace(self, table=table[~unknown], groups=groups).training()

        if barred := list(dict.fromkeys(name for pair in [*pairs, axes or ()] for name in pair)):
            note(f"Coordinates, and so no predictors: {listing(barred)}.")
        ignored += [name for name in barred if name not in (axes or ())]
        if self.background is not None:
            # A background of other species' records would be told apart by their names.
            if (named := species_column(table)) in self.background and named not in self.keep:
                ignored.append(named)
            X, present, units = self._with_background(self.background, ignored, axes or ())
            axes = axes if axes and axes[0] in X else None
        else:
            X, present = table.drop(columns=ignored), presence_of(table[self.response], self.positive)
            candidates = table.drop(columns=[self.response, *barred])
            units = False if self.groups is False else Sites.of(candidates, present, self.groups, self.keep)
        X, coordinates = split_coordinates(X, axes)
        if X.columns.empty:
            raise ValueError("No column is left to serve as a predictor.")
        for name in self.categorical:
            require_known(name, X.columns, "predictor")
        X = X.astype(dict.fromkeys(self.categorical, "category"))
        return Training(X, present, coordinates, units, self.background is not None, None, self.target_group)

    def test_sites(
        self, table: pd.DataFrame, response: Any, training: Training
    ) -> tuple[pd.DataFrame, np.ndarray]:
        evident = [name for name in table if is_named_for_it(name)]
        response = evident[0] if not response and len(evident) == 1 else response
        try:
            require_known(response, table.columns)
        except ValueError as error:
            raise ValueError(f"In the test sites: {error} Name their response with test_response=.") from None
        if n_missing := table[response].isna().sum():
            note(f"Left out {n_missing:,} test sites with no value of {response!r}.")
            table = table[table[response].notna()]
        if training.table is None:
            return table, presence_of(table[response], self.positive)
        sites = self._read_layers(table, response, False)
        return sites.X, sites.y.to_numpy(bool)

    def _on_layers(self, ignored: list[Hashable]) -> Training:
        codes = Sites.of(self.table, np.ones(len(self.table), bool), self.groups, by_name=True).codes
        unused = [
            name
            for name in ignored
            if name not in (self.response, *codes, *FIELDS) and not is_named_for_it(name)
        ]
        further = {"target_group": self.target_group, "background": self.background, **self.bias}
        sites = self._read_layers(self.table.drop(columns=unused), self.response, self.groups, **further)
        units = self._as_units(sites.groups)
        return Training(
            sites.X,
            sites.y.to_numpy(bool),
            sites.coordinates,
            units,
            bool(sites.has_background),
            sites,
            sites.target_group,
        )

    def _read_layers(self, records: pd.DataFrame, response: Any, groups: Any, **further: Any) -> SiteTable:
        return site_table(
            records,
            self.layers,
            coordinates=self.coordinates,
            response=response,
            positive=self.positive,
            groups=groups,
            categorical=self.categorical,
            **self.reading,
            **further,
        )

    def _with_background(
        self, background: pd.DataFrame, ignored: list[Hashable], axes: Sequence[Hashable]
    ) -> tuple[pd.DataFrame, np.ndarray, Any]:
        records = Records.of(
            self.table, background, self.response, self.positive, self.groups, self.keep, ignored
        )
        for text in records.notes:
            note(text)
        if unshared := [name for name in records.table if name not in background]:
            note(f"Left out, as the background lacks them: {listing(unshared)}.")
        if not set(unshared).isdisjoint(axes):
            unshared += axes
        records = replace(records, table=records.table.drop(columns=unshared, errors="ignore"))
        X, present, units = records.with_background(background)
        return X, present, self._as_units(units)

    def _as_units(self, numbers: pd.Series | None) -> Any:
        """For `evaluate`, which says how to override the sites that were found."""
        if numbers is None:
            return False if self.groups is False else None
        return Sites(Design(Partition.of(numbers), guessed=("groups",) if self.groups is None else ()), ())


def note(text: str) -> None:
    warnings.warn(text, stacklevel=1)
