"""Many species in one call."""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from hohkit._base.archive.saved import Saved
from hohkit._base.checks import listing, require_known, seed_of
from hohkit._base.parallel import progress_bar
from hohkit._data.columns import as_frame, as_series
from hohkit._data.design import Partition
from hohkit._data.pairing import require_same_order
from hohkit._data.sites import Sites
from hohkit.sdm._ensemble.target_group import Contrast
from hohkit.sdm._glm import BaggedGLM
from hohkit.sdm._glm.notes import code_notes
from hohkit.sdm._places.coordinates import split_coordinates
from hohkit.sdm._records.presence import presence_of
from hohkit.sdm._records.tables import Records, restating_columns


class SpeciesModels(Saved, Mapping[Hashable, BaggedGLM]):
    """One `BaggedGLM` a species, by name.

    Attributes
    ----------
    failed : dict
        Why each species without a model has none.
    """

    def __init__(self, models: dict[Hashable, BaggedGLM], failed: dict[Hashable, str]) -> None:
        self._models, self.failed = models, failed

    def __getitem__(self, species: Hashable) -> BaggedGLM:
        return self._models[species]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __repr__(self) -> str:
        return f"SpeciesModels of {listing(self)}" + (
            f"; {listing(self.failed)} failed" if self.failed else ""
        )

    def without_rows(self) -> Self:
        return self._replaced(_models={name: model.without_rows() for name, model in self.items()})

    def predict(self, X: Any) -> pd.DataFrame:
        """The suitability of each row, one column a species."""
        return pd.DataFrame(
            {name: model.predict_suitability(X)["suitability"] for name, model in self.items()}
        )

    def summary(self) -> pd.DataFrame:
        """Every model's `summary()`, with a first column `species`."""
        summaries = {name: model.summary() for name, model in self.items()}
        return pd.concat(summaries, names=["species"]).reset_index("species").reset_index(drop=True)


def fit_species(
    X: Any,
    species: Any,
    *,
    background: Any = None,
    target_group: bool = False,
    coordinates: Any = "auto",
    groups: Any = None,
    response: Any = None,
    **options: Any,
) -> SpeciesModels:
    """Fit a Bagging GLM for each of many species. One that fails does not stop the rest.

    Each model is the one that `BaggedGLM(**options)` gives for that species alone.

    Parameters
    ----------
    X : frame or array
        The predictors at the sites of a survey or, with `background`, at the records.
    species : frame, list of column names, column name or series
        For a survey: one column of presence and absence a species, with NaN where it was not looked for.
        With `background`: the species of each record. Columns of X that are named here are no predictors.
    background : frame or array, optional
        The predictors at background sites, which all species share.
    target_group : bool, default False
        With `background`: correct for where people looked, with the records of all the species.
    coordinates : "auto", None or two column names
        Columns that are no predictors. "auto" looks for names such as x and y.
    groups : values, column name, None or False
        The site of each row of X, as for `BaggedGLM.fit`.
    response : column name, None or False
        With `background`: the column that marks absences among the records, which are left out. None looks
        for it, and False says that every record is a presence.
    **options
        For `BaggedGLM`.

    Returns
    -------
    SpeciesModels
    """
    template = BaggedGLM(**options)
    require_same_order(X, species, "species")
    X, _ = split_coordinates(as_frame(X), coordinates)
    X, labels = _split_species(X, species, one_column=background is not None)
    names = list(labels.columns if background is None else labels.dropna().unique())
    if background is not None:
        background = as_frame(background, "background")
        records = Records.of(X, background, response, groups=groups)
        messages = records.notes + ([records.sites.design.sentence()] if records.sites.design.guessed else [])
    elif response is not None or target_group:
        raise ValueError(
            "response= and target_group= are for records with a background. In a survey, `species` holds the "
            "responses."
        )
    else:
        # A code that is no predictor for one species is none for any.
        sites = Sites.of(X, np.zeros(len(X), bool), groups)
        X, design = sites.predictors(X), sites.design
        messages = [*([design.sentence()] if design.guessed else []), *code_notes(design, sites.codes)]

    def sites_of(name: Hashable) -> tuple[pd.DataFrame, np.ndarray, Any]:
        """The predictors, the response and the groups."""
        if background is not None:
            table, present, units = records.with_background(
                background, (labels == name).to_numpy(bool, na_value=False)
            )
            if target_group:
                known = None if units is None else Partition.of(units)
                found = Contrast.of(table, present, known, records.table, seed_of(template.random_state))
                table, present, units = found.X, found.present, found.groups and found.groups.codes
        else:
            surveyed = labels[name].notna().to_numpy()
            table, present = X[surveyed], presence_of(labels[name][surveyed])
            units = design.groups and design.groups.codes[surveyed]
        if leaks := restating_columns(table, present):
            messages.append(f"Left out for {name!r}, as they restate its response: {listing(leaks)}.")
        return table.drop(columns=leaks), present.astype(int), False if groups is False else units

    models, failed = {}, {}
    with progress_bar(template.progress, "Species", len(names)) as report:
        for done, name in enumerate(names, 1):
            try:
                models[name] = clone(template).set_params(progress=False).fit_quietly(*sites_of(name))
            except ValueError as error:
                failed[name] = str(error)
            if report:
                report(done)
    if not models:
        raise ValueError(f"No species could be fitted. {next(iter(failed.values()), 'There are none.')}")
    messages += [f"No model for {listing(failed)}: see .failed."] if failed else []
    if noted := [name for name, model in models.items() if model.notes_]:
        messages.append(
            f"The fits of {listing(noted)} needed a guess or a penalty, or left out terms: see their .notes_."
        )
    if messages:
        warnings.warn(" ".join(messages), stacklevel=2)
    return SpeciesModels(models, failed)


def _split_species(X: pd.DataFrame, species: Any, *, one_column: bool) -> tuple[pd.DataFrame, Any]:
    """The predictors, and a series of names or a frame of responses."""
    if isinstance(species, str) or (not one_column and isinstance(species, list | tuple | pd.Index)):
        names = [species] if isinstance(species, str) else list(species)
        for name in names:
            require_known(name, X.columns)
        species = X[names]
    labels = as_series(species, "species", len(X)) if one_column else as_frame(species, "species")
    if len(labels) != len(X):
        raise ValueError(f"species has {len(labels):,} rows, but X has {len(X):,}.")
    own = [labels.name] if one_column else labels.columns
    return X.drop(columns=[name for name in own if isinstance(name, str) and name in X]), labels
