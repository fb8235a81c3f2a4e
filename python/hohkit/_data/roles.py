"""The one place where a column's role is guessed: from the data where it can be, and else from its name.

The articles of a table of tests are guessed in `articles`, by the same rules.
"""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hohkit._data.columns import as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._data.identifiers import words_of
from hohkit._data.taxonomy import is_taxon_name

from .agreement import Agreement, response_scores
from .design import Design, Partition
from .labels import polarity
from .pairing import metadata_of

_FILLERS = frozenset({"id", "identifier", "name", "code", "no", "nr", "number", "accession", "label", "key"})
_UNITS = frozenset(
    {"subject", "participant", "patient", "person", "individual", "donor", "volunteer", "host"}
    | {"animal", "mouse", "cage", "household", "litter", "subjectid", "patientid", "participantid"}
)
# In order of precedence.
_BLOCKS = (
    frozenset({"study", "studies", "studyid", "cohort", "dataset", "project", "bioproject", "trial"}),
    frozenset({"batch", "batchid", "plate", "run"}),
)
_BLOCK_WORD = re.compile("|".join(sorted(_BLOCKS[0] | _BLOCKS[1])), re.IGNORECASE)
_BLOCK_QUALIFIERS = frozenset({"sequencing", "seq", "extraction", "library", "pcr", "dna", "source", "sra"})
# Among predictors, a site may be the very thing under study.
_SITES = frozenset({"site", "center", "centre", "clinic", "hospital"})
# No outcome causes these, so adjusting for them hides no effect. The others count only as predictors.
_ALWAYS_COVARIATES = frozenset({"age", "sex", "gender"})
_HOST_TRAITS = _ALWAYS_COVARIATES | {"bmi", "country", "ethnicity", "smoking", "smoker"}
_TRAIT_WORD = re.compile("|".join(sorted(_HOST_TRAITS)))
_TRAIT_QUALIFIERS = frozenset({"host", "subject", "patient", "years", "year", "yrs", "months", "days", "in"})

# What a reviewer codes about a study. However the verdicts go with it, it is a context to report.
_CONTEXTS = frozenset(
    {"age", "altitude", "area", "biome", "class", "climate", "continent", "country", "crop", "date", "day"}
    | {"depth", "distance", "dose", "duration", "ecosystem", "elevation", "family", "genus", "habitat"}
    | {"latitude", "longitude", "method", "month", "order", "organism", "precipitation", "rainfall", "region"}
    | {"replicate", "salinity", "species", "taxa", "taxon", "temperature", "time", "treatment", "type"}
    | {"week", "year"}
)

_FAR_BEYOND_CHANCE = 1e-3
_FEWEST_GROUPS, _FEWEST_GROUPS_OF_A_PREDICTOR = 10, 20
_SMALLEST_MEAN_BLOCK = 8


def find_design(
    X: Any,
    y: pd.Series,
    groups: Any = None,
    blocks: Any = None,
    covariates: Any = None,
    *,
    metadata: pd.DataFrame | None = None,
    in_predictors: bool = True,
    taxa: Collection[Hashable] = (),
) -> Design:
    """The given design, with each part that is None looked for in the metadata and among X's columns.

    `metadata` is by default X's own. `taxa` names columns of X that are known to be abundances. `groups`
    may be a whole design, which is then final.
    """
    if isinstance(groups, Design):
        return groups
    design = Design.of(X, len(y), groups, blocks, covariates)
    metadata = metadata_of(X) if metadata is None else metadata
    predictors = as_frame(X) if is_frame(X) and in_predictors else pd.DataFrame()
    taken = {y.name, design.groups and design.groups.name, design.blocks and design.blocks.name}
    taken.update(() if design.covariates is None else design.covariates.columns)
    columns = [column for column in _columns(metadata, predictors, taxa) if column.name not in taken]
    scores, guessed = response_scores(y), []
    if blocks is None and (found := _find_blocks(columns, scores)):
        design, guessed = replace(design, blocks=found), ["blocks"]
    if groups is None and (found := _find_groups(columns, scores, design.blocks)):
        design, guessed = replace(design, groups=found), ["groups", *guessed]
    taken |= {column.name for column in columns if _holds(design, column.name)}
    if covariates is None:
        # What X holds is to be tested, unless the caller can tell its columns apart.
        taken.update(X.columns if is_frame(X) and not in_predictors else ())
        if known := _find_covariates(metadata, predictors, taxa, y, taken):
            table = pd.concat([column.reset_index(drop=True) for column in known], axis=1)
            design, guessed = replace(design, covariates=table), [*guessed, "covariates"]
    elif design.covariates is not None and metadata is not None:
        kept = predictors[[name for name in predictors if name in metadata and name not in taken]]
        design = replace(design, covariates=design.covariates.join(kept.reset_index(drop=True)))
    return replace(design, guessed=tuple(guessed))


def split_off_design(
    X: Any,
    y: pd.Series,
    groups: Any,
    blocks: Any,
    covariates: Any,
    *,
    keep: Collection[Hashable] = (),
    **where: Any,
) -> tuple[Any, Design]:
    """`find_design`, and X without the columns that serve as groups or blocks, unless they are to be kept."""
    design = find_design(X, y, groups, blocks, covariates, **where)
    if not is_frame(X) or isinstance(groups, Design):
        return X, design
    # Values that were passed may bear a predictor's name by chance.
    given = {"groups": groups, "blocks": blocks}
    serving = [
        getattr(design, role) for role in given if role in design.guessed or isinstance(given[role], str)
    ]
    names = [
        name for partition in serving for name in partition.columns if name in X.columns and name not in keep
    ]
    return as_frame(X).drop(columns=names) if names else X, design


def is_context(name: Hashable) -> bool:
    """Whether a name says where, when, how or on what a test was done."""
    return any(word in _CONTEXTS or word.removesuffix("s") in _CONTEXTS for word in words_of(name))


def is_host_trait(name: Hashable) -> bool:
    """Whether a name says age, sex, BMI or the like."""
    return _is_trait(name, _HOST_TRAITS)


def is_unit(values: pd.Series, groups: Partition, scores: np.ndarray, n_columns: int) -> bool:
    """Whether one of so many predictors holds small groups whose response agrees far beyond chance."""
    return _unit_agreement(_Column(values, is_predictor=True), groups, scores, n_columns) is not None


def _holds(design: Design, name: Hashable) -> bool:
    return any(name in partition.columns for partition in (design.groups, design.blocks) if partition)


@dataclass(frozen=True, eq=False)
class _Column:
    """A column of labels or whole numbers."""

    values: pd.Series
    is_predictor: bool

    @property
    def name(self) -> Hashable:
        return self.values.name

    @property
    def words(self) -> set[str]:
        return words_of(self.name) - _FILLERS

    def partition(self) -> Partition:
        return Partition.of(self.values, mend=True)


def _columns(
    metadata: pd.DataFrame | None, predictors: pd.DataFrame, taxa: Collection[Hashable]
) -> list[_Column]:
    found: dict[Hashable, _Column] = {}
    for table, is_predictor in ((metadata, False), (predictors, True)):
        if table is None or table.columns.empty:
            continue
        kinds = np.array([dtype.kind for dtype in table.dtypes], dtype="U1")
        numeric = np.flatnonzero(np.isin(kinds, list("iuf")))
        # A look at some rows rules out nearly every column of a wide table of measurements or counts.
        some = table.iloc[:: max(1, len(table) // 50), numeric].to_numpy(float, na_value=np.nan)
        whole = ~(np.floor(some) < some).any(axis=0)
        sparse = set(numeric[(some == 0).mean(axis=0) > 0.5].tolist())
        names = table.columns.tolist()
        for at in sorted([*numeric[whole], *np.flatnonzero(np.isin(kinds, list("OU")))]):
            name = names[at]
            if at in sparse and not _BLOCK_WORD.search(str(name)):
                continue
            if name not in found and name not in taxa and not is_taxon_name(name):
                values = table.iloc[:, at]
                if values.notna().any() and not isinstance(
                    values.dropna().iloc[0], list | tuple | dict | set
                ):
                    found[name] = _Column(values, is_predictor)
    return list(found.values())


def _find_blocks(columns: list[_Column], scores: np.ndarray) -> Partition | None:
    """Columns named as a study, cohort or batch. Several are crossed while the blocks stay large enough."""
    blocks = None
    for names in (*_BLOCKS, _SITES):
        for column in columns:
            words = column.words - _BLOCK_QUALIFIERS
            if not (words and words <= names) or (names is _SITES and (column.is_predictor or blocks)):
                continue
            found = column.partition()
            finer = found if blocks is None or found.lies_within(blocks) else blocks.crossed(found)
            if len(finer) > len(blocks or "1") and len(scores) >= _SMALLEST_MEAN_BLOCK * len(finer):
                varies = Agreement.of(scores, finer).correlation < 1
                # A "cohort" of cases and controls is the response. Many one-sided studies are units.
                restates = any(polarity(label) < 0 for label in found.labels if len(str(label)) > 2)
                if varies or not (restates or blocks or len(finer) >= _FEWEST_GROUPS or names is _SITES):
                    blocks = finer
    return blocks


def _find_groups(columns: list[_Column], scores: np.ndarray, blocks: Partition | None) -> Partition | None:
    """The column whose groups agree most clearly, or a coarser one in which those groups agree in turn."""
    if blocks:
        scores = scores - blocks.means(scores)[blocks.codes]
    units = [
        (agreement, partition)
        for column in columns
        if not (blocks and column.name in blocks.columns)
        for partition in _possible_units(column)
        if (agreement := _unit_agreement(column, partition, scores, len(columns)))
    ]
    if not units:
        return None
    best = max(units, key=lambda unit: unit[0].gain)[1]
    for _, other in sorted(units, key=lambda unit: -len(unit[1])):
        coarser = len(other) < len(best) and best.lies_within(other)
        if (
            coarser
            and Agreement.of(best.means(scores), other.take(best.first_rows)).p_value < _FAR_BEYOND_CHANCE
        ):
            best = other
    return best


def _possible_units(column: _Column) -> list[Partition]:
    n_known, n_values = int(column.values.notna().sum()), column.values.nunique()
    if n_values < 2 or n_values == len(column.values):
        return []
    partition = column.partition()
    # Labels for a few rows, which never repeat, are remarks.
    return [partition] if partition.repeats and (n_values < n_known or n_values == len(partition)) else []


def _unit_agreement(
    column: _Column, groups: Partition, scores: np.ndarray, n_columns: int
) -> Agreement | None:
    """How far the response agrees within the column's groups, if they may be the units that were sampled."""
    n_rows, sizes = len(scores), groups.sizes
    named = bool(column.words) and column.words <= _UNITS
    if named and not column.is_predictor and column.words != {"host"} and len(groups) >= 4:
        return Agreement.of(scores, groups)
    fewest = _FEWEST_GROUPS_OF_A_PREDICTOR if column.is_predictor and not named else _FEWEST_GROUPS
    if len(groups) < fewest or sizes.max() > n_rows / 4:
        return None
    agreement = Agreement.of(scores, groups)
    if named and column.words != {"host"}:
        return agreement
    small = sizes.mean() <= len(groups) * (1 if column.is_predictor else 3) or agreement.correlation > 0.8
    if not small or agreement.p_value * n_columns > _FAR_BEYOND_CHANCE or agreement.correlation < 0.03:
        return None
    if column.values.dtype.kind not in "iuf" or "id" in words_of(column.name):
        return agreement
    # A measurement, such as age in years, makes its neighbouring values agree as well. An identifier does
    # so only if the cases were numbered before the controls.
    if Agreement.beyond_trend(scores, groups).p_value * n_columns < _FAR_BEYOND_CHANCE:
        return agreement
    numbered_by_class = agreement.correlation == 1 and not column.words & _HOST_TRAITS
    return agreement if numbered_by_class and not column.is_predictor else None


def _find_covariates(
    metadata: pd.DataFrame | None,
    predictors: pd.DataFrame,
    taxa: Collection[Hashable],
    y: pd.Series,
    taken: set[Hashable],
) -> list[pd.Series]:
    """Age and sex wherever they stand, and what else the predictors say about the host beside its taxa."""
    names = predictors.columns.tolist()
    is_taxon = [name in taxa or is_taxon_name(name) for name in names]
    is_number = [dtype.kind in "iuf" for dtype in predictors.dtypes]
    of_taxa = 2 * sum(is_taxon) > len(names) or _mostly_abundances(predictors, is_number)
    found = {
        name: predictors[name]
        for name, taxon, number in zip(names, is_taxon, is_number, strict=True)
        if (metadata is not None and name in metadata.columns)
        or (of_taxa and not taxon and (not number or _is_trait(name, _HOST_TRAITS)))
        or _is_trait(name, _ALWAYS_COVARIATES)
    }
    for name in () if metadata is None else metadata.columns:
        if metadata is not None and _is_trait(name, _ALWAYS_COVARIATES):
            found.setdefault(name, metadata[name])
    # The response may be the trait itself, as "age group" is.
    return [
        column
        for name, column in found.items()
        if name not in taken
        and not words_of(name) & words_of(y.name) & _HOST_TRAITS
        and column.nunique() > 1
        and (column.dtype.kind in "iufM" or column.nunique() <= max(2, len(column) / 20))
    ]


def _is_trait(name: Hashable, traits: frozenset[str]) -> bool:
    # The search alone rules out nearly every name of a wide table.
    words = _TRAIT_WORD.search(str(name).lower()) and words_of(name) - _TRAIT_QUALIFIERS
    return bool(words and words <= traits)


def _mostly_abundances(predictors: pd.DataFrame, is_number: list[bool]) -> bool:
    """Many columns, most of which are never negative and often zero."""
    if sum(is_number) < 10:
        return False
    some = predictors.iloc[:: max(1, len(predictors) // 50), np.flatnonzero(is_number)]
    values = some.to_numpy(float, na_value=np.nan)
    return 2 * ((values == 0).any(axis=0) & ~(values < 0).any(axis=0)).sum() > predictors.shape[1]
