"""An expert's plan: which attribute splits which branch, from Python or from a TOML file."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import as_list, require_integer, require_known
from hohkit._base.files import PathLike
from hohkit._data.identifiers import source_of
from hohkit._data.spelling import level_keys, tidy

from .attributes import Attribute, Binned, Listed, Named, Ticked, listed_spellings, read_attribute
from .cells import NOT_REPORTED, Cells, alphabetical, look_up
from .evidence import column_of
from .lists import ListReader
from .nodes import MISSING

_FILE_KEYS = (
    *("response", "variance", "standard_error", "measure", "raw_columns", "weights", "verdicts"),
    *("study", "blocks", "covariates", "merge", "levels"),
)
_LEVEL_KEYS = ("attribute", "merge", "bins", "labels", "includes", "under")
_MOST_UNBINNED_NUMBERS = 12
_DEFAULT_BINS = 3


@dataclass(frozen=True)
class Step:
    """One level of a plan. Its attribute has a branch for each of its levels."""

    attribute: Attribute
    #: By branch, the steps that take the place of the plan's later ones.
    under: dict[int, tuple["Step", ...]] = field(default_factory=dict)


def steps_below(steps: Sequence[Step], branch: int) -> Sequence[Step]:
    return steps[0].under.get(branch, steps[1:])


def read_plan(path: PathLike) -> dict[str, Any]:
    """The arguments of `expert_hoh` that a TOML file states."""
    import tomllib

    try:
        plan = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text, as TOML must be. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}.") from None
    for name in plan:
        require_known(name, _FILE_KEYS, "plan setting")
    if "levels" not in plan:
        raise ValueError(
            f'{path} states no levels. Write a line such as levels = ["Habitat", "Method"] above any [table].'
        )
    return plan


def steps_of(levels: Any, table: pd.DataFrame, response: Hashable, merge: Any = None) -> tuple[Step, ...]:
    """`merge` holds, by column, what applies to each level that does not say otherwise."""
    entries = [levels] if isinstance(levels, Mapping) else as_list(levels)
    return tuple(_step(entry, table, response, merges_of(merge, table)) for entry in entries)


def merges_of(merge: Any, table: pd.DataFrame) -> Mapping[Hashable, Any]:
    if not isinstance(merge := merge or {}, Mapping) or not all(
        isinstance(each, Mapping) for each in merge.values()
    ):
        raise TypeError(
            "merge must give each column's new levels, as in {'Habitat': {'water': ['lake', 'sea']}}."
        )
    for name in merge:
        require_known(name, table.columns)
    return merge


def context_columns(levels: Any) -> list[Hashable]:
    """The columns that the levels name as contexts. A column of articles stays one, though it is a level."""
    names = []
    for entry in [levels] if isinstance(levels, Mapping) else as_list(levels):
        level = entry if isinstance(entry, Mapping) else {"attribute": entry}
        names += [name] if source_of(name := level.get("attribute")) is None else []
        if isinstance(under := level.get("under"), Mapping):
            names += [name for below in under.values() for name in context_columns(below)]
    return names


def _step(entry: Any, table: pd.DataFrame, response: Hashable, merge: Mapping[Hashable, Any]) -> Step:
    level = entry if isinstance(entry, Mapping) else {"attribute": entry}
    for name in level:
        require_known(name, _LEVEL_KEYS, "level setting")
    if "attribute" not in level:
        raise ValueError(f"The level {dict(level)!r} does not name its attribute.")
    column = column_of(table, level["attribute"])
    if column.name == response:
        raise ValueError(f"Column {response!r} holds the verdicts or effects, so it cannot also be a level.")
    if column.name in merge and not {"merge", "bins", "includes"} & {*level}:
        level = {**level, "merge": merge[column.name]}
    attribute = attribute_of(column, level)
    branches = {str(name): code for code, name in enumerate(attribute.type.levels)}
    branches[NOT_REPORTED] = len(branches) - 1 if isinstance(attribute, Ticked) else MISSING
    under = {}
    for name, below in _mapping(level, "under", "the levels below it").items():
        if (branch := look_up([name], branches)[0]) is None:
            require_known(name, branches, f"{column.name} branch")
        under[branch or 0] = steps_of(below, table, response, merge)
    return Step(attribute, under)


def attribute_of(column: pd.Series, level: Mapping[str, Any]) -> Attribute:
    if len({"merge", "bins", "includes"} & {*level}) > 1:
        raise ValueError(f"The level {column.name!r} can have only one of merge, bins and includes.")
    if "labels" in level and "bins" not in level:
        raise ValueError(f"The level {column.name!r} has labels but no bins.")
    if "includes" in level:
        return _listed(column, level["includes"])
    attribute = read_attribute(column)
    if "bins" in level:
        return _binned(attribute, level["bins"], level.get("labels"))
    if not isinstance(attribute, Named):
        if "merge" not in level and column.nunique() > _MOST_UNBINNED_NUMBERS:
            return _binned(attribute, _DEFAULT_BINS, None)
        attribute = _each_value(column, attribute)
    groups = _mapping(level, "merge", "the levels that it joins")
    return attribute.merging(groups) if groups else attribute


def _each_value(column: pd.Series, measured: Attribute) -> Named:
    """Numbers as levels, in their own order."""
    return Named.of(column, Cells.of(column), order=column.iloc[np.argsort(measured.values)])


def _listed(column: pd.Series, value: Any) -> Listed:
    cells = Cells.of(column)
    reader = ListReader(column.name)
    usual = listed_spellings(cells, reader)
    if (found := look_up([value], usual)[0]) is None:
        require_known(tidy(value), alphabetical(usual.values()), f"{column.name} value")
    return next(Listed.each_of(cells, reader, usual, [str(found)]))


def _binned(attribute: Attribute, bins: Any, labels: Any) -> Binned:
    name, known = attribute.column, attribute.values[~np.isnan(attribute.values)]
    if attribute.type.levels or not len(known):
        raise TypeError(f"Column {name!r} cannot be binned, because it does not hold numbers or dates.")
    if np.iterable(bins) and not isinstance(bins, str):
        try:
            cuts = attribute.type.encode(pd.Series(list(bins), name=name))
        except TypeError:
            raise TypeError(
                f"The bins of {name!r} must each be a {attribute.type.kind}, not {bins!r}."
            ) from None
        if not len(cuts) or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise ValueError(f"The bins of {name!r} must be finite cut points in rising order, not {bins!r}.")
    else:
        count = require_integer(f"The number of bins of {name!r}", bins, 2, 100)
        cuts = np.unique(np.quantile(known, np.arange(1, count) / count, method="inverted_cdf"))
        cuts = cuts[:-1] if len(cuts) > 1 and cuts[-1] == known.max() else cuts
    if labels is not None:
        labels = [tidy(label) for label in as_list(labels)]
        if not len(labels) == len({*level_keys(labels)}) == len(cuts) + 1:
            raise ValueError(f"{name!r} has {len(cuts) + 1} bins, so it needs as many different labels.")
    return Binned.of(attribute, cuts, labels)


def _mapping(level: Mapping[str, Any], setting: str, target: str) -> Mapping[Any, Any]:
    if not isinstance(value := level.get(setting, {}), Mapping):
        raise TypeError(f"In the level {level['attribute']!r}, {setting} must map each name to {target}.")
    return value
