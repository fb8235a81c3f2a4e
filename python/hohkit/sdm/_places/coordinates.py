"""Finds the columns that say where a site is."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._data.columns import as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._data.design import Partition
from hohkit._data.pairing import require_same_order

KILOMETRES_A_DEGREE = 111.195
#: In the `attrs` of a frame of coordinates: the length of their unit.
KILOMETRES = "kilometres"

_LONGITUDES = ("longitude", "lon", "long", "lng")
_EAST = dict.fromkeys(_LONGITUDES, "degrees") | dict.fromkeys(("easting", "eastings"), "grid")
_NORTH = dict.fromkeys(("latitude", "lat"), "degrees") | dict.fromkeys(("northing", "northings"), "grid")
# These name an axis only alone, or beside a word for a place.
_SHORT_EAST, _SHORT_NORTH = (
    ("x", "xcoord", "e", "east", "utmx", "utme"),
    ("y", "ycoord", "n", "north", "utmy", "utmn"),
)
_PLACE_WORDS = frozenset(
    {"centroid", "coord", "coordinate", "coords", "etrs", "gps", "grid", "km", "loc", "lv", "m"}
    | {"point", "pos", "position", "proj", "site", "utm", "wgs"}
)


def coordinate_pairs(names: Iterable[Hashable]) -> list[tuple[Hashable, Hashable]]:
    """The pairs of names such as x and y, or decimalLongitude and decimalLatitude."""
    names = list(names)
    norths = {key: name for name in names if (key := _axis(name, _NORTH, _SHORT_NORTH))}
    return [(name, norths[key]) for name in names if (key := _axis(name, _EAST, _SHORT_EAST)) in norths]


def _axis(name: Hashable, long: dict[str, str], short: tuple[str, ...]) -> tuple[str, ...] | None:
    """What the name has in common with its partner's, if it names this axis."""
    words = _words(name)
    for position, word in enumerate(words):
        rest = words[:position] + words[position + 1 :]
        if word in long:
            # "Longitude (E)" goes with "Latitude (N)".
            return long[word], *(other for other in rest if len(other) > 1)
        places = [other for other in rest if not other.isdecimal()]
        # Alone, x1 and y1 are variables, and E and N may be anything.
        if word in short and _PLACE_WORDS.issuperset(places) and (places or (not rest and word not in "en")):
            return str(short.index(word)), *rest
    return None


def _words(name: Hashable) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(name))]


def is_longitude(name: Hashable) -> bool:
    return any(word in _LONGITUDES for word in _words(name))


def in_one_piece(coordinates: pd.DataFrame) -> pd.DataFrame:
    """Longitudes on both sides of 180°, or of 0° on a scale to 360°, are made to run on."""
    east = coordinates.iloc[:, 0]
    turns = np.unique(east.dropna() % 360)
    if (
        not is_longitude(east.name)
        or not len(turns)
        or east.abs().max() > 360
        or east.max() - east.min() <= 180
    ):
        return coordinates
    gaps = np.diff(turns, append=turns[0] + 360)
    if gaps.max() < 90 + max(0, 360 - (east.max() - east.min())):
        return coordinates
    west = (turns[(gaps.argmax() + 1) % len(turns)] + 180) % 360 - 180
    return pd.concat([east - 360 * np.floor((east - west) / 360 + 1e-12), coordinates.iloc[:, 1]], axis=1)


def on_a_plane(coordinates: pd.DataFrame) -> np.ndarray:
    """The points, with about one scale eastwards and northwards."""
    points = in_one_piece(coordinates).to_numpy(float, copy=True)
    if is_longitude(coordinates.columns[0]) and np.nanmax(abs(points[:, 1]), initial=0) <= 90:
        points[:, 0] *= np.cos(np.radians(coordinates.iloc[:, 1].mean()))
    return points


def at_null_island(coordinates: pd.DataFrame) -> np.ndarray:
    """Databases write 0, 0 for a place that they do not know."""
    return (coordinates == 0).all(axis=1).to_numpy()


def length_text(length: float, coordinates: pd.DataFrame) -> str:
    """A length along the axes, with its unit."""

    def rounded(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    if is_longitude(coordinates.columns[0]) and not (coordinates.abs() > 360).any(axis=None):
        return f"{rounded(length)}°, about {rounded(float(f'{length * KILOMETRES_A_DEGREE:.2g}'))} km"
    if unit := coordinates.attrs.get(KILOMETRES):
        return f"{rounded(length * unit)} km"
    return "{} in the units of {} and {}".format(rounded(length), *coordinates.columns)


def split_coordinates(X: Any, coordinates: Any) -> tuple[Any, pd.DataFrame | None]:
    """The predictors, and the two coordinates if there are any.

    `coordinates` is "auto", None, the names of two columns of X, or a table with two columns.
    """
    X = as_frame(X) if is_frame(X) else X
    if coordinates is None:
        return X, None
    columns = list(X.columns) if is_frame(X) else []
    pairs = coordinate_pairs(columns)
    if isinstance(coordinates, str) and coordinates == "auto":
        found = X[list(pairs[0])] if pairs else None
    elif np.shape(coordinates) == (2,):
        for name in coordinates:
            require_known(name, columns)
        found = X[list(coordinates)]
    elif np.shape(coordinates) == (np.shape(X)[0], 2):
        require_same_order(X, coordinates, "coordinates")
        found = (
            as_frame(coordinates) if is_frame(coordinates) else pd.DataFrame(coordinates, columns=["x", "y"])
        )
    else:
        raise ValueError("coordinates must be 'auto', None, two column names, or two numbers for each row.")
    if found is None:
        return X, None
    barred = {*found.columns, *(name for pair in pairs for name in pair)}
    return X[[name for name in columns if name not in barred]] if columns else X, _as_numbers(found)


def _as_numbers(coordinates: pd.DataFrame) -> pd.DataFrame:
    numbers = coordinates.apply(pd.to_numeric, errors="coerce").astype(float)
    for name, values in coordinates.items():
        if len(words := values[values.notna() & numbers[name].isna()]):
            raise ValueError(f"The coordinate {name!r} must hold decimal numbers, not {listing(words, 3)}.")
    numbers = numbers.where(np.isfinite(numbers))
    numbers.attrs = coordinates.attrs
    return numbers


def are_compact(groups: Partition, coordinates: pd.DataFrame) -> bool:
    """Whether each group is one place, as plot 1 is not if every site has a plot 1."""
    places = in_one_piece(coordinates)
    scatter = (places - places.groupby(groups.codes).transform("mean")).var().sum()
    return bool(scatter <= places.var().sum() / 4)
