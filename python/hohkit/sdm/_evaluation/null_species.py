"""Tests a species against null species that have its records' spatial pattern, but lie elsewhere."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.parallel import Runner, spread
from hohkit._data.columns import Columns
from hohkit._data.metrics import auc
from hohkit.sdm._glm.terms import fitted, precisions_of, smooth_terms
from hohkit.sdm._places.coordinates import on_a_plane

from .sample import Sample, some_of_each

MOST_NULL_SPECIES = 9_999
#: With fewer, no p-value could reach 0.05.
FEWEST_NULL_SPECIES = 19

_MOST_SITES, _MOST_TERMS = (500, 1000), 100
#: A move must leave this share of the presences in the study area. One in so many tries has to.
_INSIDE, _TRIES = 0.8, 10
_PROBES = 50
_REGIONS_A_SIDE = 5


@dataclass(frozen=True, eq=False)
class NullTest:
    p_value: float
    #: The held-out AUC overall and within regions. The first row is the species', and the rest the nulls'.
    areas: np.ndarray

    @property
    def count(self) -> int:
        return len(self.areas) - 1

    @classmethod
    def of(
        cls,
        sample: Sample,
        columns: Columns,
        land: Sample,
        folds: np.ndarray,
        count: int,
        running: dict[str, Any],
    ) -> Self | None:
        """`land` covers the study area, as `sample` may not. None if too few sites have a place."""
        assert sample.places is not None
        assert land.places is not None
        terms, places = smooth_terms(columns, _MOST_TERMS), sample.places
        if land.X is not sample.X:
            places = pd.concat([places, land.places], ignore_index=True)
            columns = Columns(columns.schema, np.r_[columns.values, _dense(columns.schema.encode(land.X))])
        points, random = on_a_plane(places), np.random.default_rng(running["random_state"])
        located = np.flatnonzero(~np.isnan(points[: len(folds)]).any(axis=1))
        sites = located[some_of_each(sample.present[located], _MOST_SITES, random)]
        present, folds = sample.present[sites], folds[sites]
        if min(len(np.unique(folds[side])) for side in (present, ~present)) < 2:
            return None
        area = _StudyArea(points)
        moved = area.arrangements(sites, present, located[~sample.present[located]], count, random)
        arrangements = np.array([sites, *moved])
        work = columns, fitted(terms), precisions_of(terms), present.tolist(), folds.tolist(), arrangements
        options = {"n_jobs": running["n_jobs"], "progress": running["progress"], "label": "Null species"}
        scores = np.concatenate(spread(_score_part, work, count + 1, **options)).reshape(count + 1, -1)

        strata = folds, folds + (folds.max() + 1) * area.regions(sites)
        areas = np.array([[_area(present, each, within) for within in strata] for each in scores])
        # Any compact range scores well as a whole. One that follows the predictors also does so locally.
        skill = (areas / np.maximum(areas.std(axis=0), 1e-9)).sum(axis=1)
        return cls(float((skill >= skill[0]).mean()), areas)


def _score_part(work: tuple[Any, ...], start: int, stop: int, runner: Runner) -> np.ndarray:
    columns, terms, precisions, present, folds, arrangements = work
    rows = arrangements[start:stop].astype(np.int64).ravel()
    return _core.glm_held_out(columns, terms, precisions, present, folds, rows, runner)


def _area(present: np.ndarray, scores: np.ndarray, strata: np.ndarray) -> float:
    known = ~np.isnan(scores)
    return float(np.nan_to_num(auc(present[known], scores[known], strata[known]), nan=0.5))


def _dense(columns: Columns) -> np.ndarray:
    return columns.values if isinstance(columns.values, np.ndarray) else columns.values.toarray()


class _StudyArea:
    """All that is near a site. A place has the predictors of the nearest."""

    def __init__(self, points: np.ndarray) -> None:
        from scipy.spatial import KDTree

        self.points, known = points, np.flatnonzero(~np.isnan(points).any(axis=1))
        self.rows = known[~pd.Index(points[known] @ np.array([1, 1j])).duplicated()]
        self.tree = KDTree(distinct := points[self.rows])
        spacings = self.tree.query(distinct[:: 1 + len(distinct) // 2000], [min(3, len(distinct))])[0]
        self.reach = 1.5 * np.quantile(spacings, 0.75)
        self.corner, self.extent = distinct.min(axis=0), np.maximum(np.ptp(distinct, axis=0), 1e-9)

    def regions(self, sites: np.ndarray) -> np.ndarray:
        squares = (self.points[sites] - self.corner) // (1.001 * self.extent.max() / _REGIONS_A_SIDE)
        return squares.astype(int) @ np.array([1, _REGIONS_A_SIDE])

    def rows_at(self, places: np.ndarray) -> np.ndarray:
        """The row that describes each place, or −1 outside the area."""
        return np.r_[self.rows, -1][self.tree.query(places, distance_upper_bound=self.reach)[1]]

    def arrangements(
        self,
        sites: np.ndarray,
        present: np.ndarray,
        others: np.ndarray,
        count: int,
        random: np.random.Generator,
    ) -> list[np.ndarray]:
        """The rows on which the sites land when all are turned, mirrored and shifted together."""
        centre = self.points[sites[present]].mean(axis=0)
        offsets, tries = self.points[sites] - centre, _TRIES * count
        angles, sides = random.uniform(0, 2 * np.pi, tries), random.choice([-1, 1], tries)
        cosines, sines = np.cos(angles), np.sin(angles)
        turns = np.array([[cosines, sines], [-sides * sines, sides * cosines]]).transpose(2, 0, 1)
        targets = self.points[random.choice(others, tries)]
        probes = offsets[present][:_PROBES] @ turns + targets[:, None]
        fitting = np.flatnonzero((self.rows_at(probes) >= 0).mean(axis=1) >= _INSIDE)
        if len(fitting) < count:
            # A pattern that fills the area fits nowhere else, so it is folded back at the edges.
            shares = (self.rows_at(self._folded(probes)) >= 0).mean(axis=1).clip(max=_INSIDE)
            moves = np.argsort(-shares, kind="stable")[:count]
            return [self.rows_at(self._folded(offsets @ turns[move] + targets[move])) for move in moves]

        found, others = [], random.permutation(others)[: 2 * len(sites)]
        for move in fitting[:count]:
            rows = self.rows_at(offsets @ turns[move] + targets[move])
            # The background that left the area comes back in the part of it that the move laid bare.
            bare = others[self.rows_at((self.points[others] - targets[move]) @ turns[move].T + centre) < 0]
            if len(bare):
                lost = (rows < 0) & ~present
                rows[lost] = np.resize(bare, lost.sum())
            found.append(rows)
        return found

    def _folded(self, places: np.ndarray) -> np.ndarray:
        return self.corner + self.extent - abs((places - self.corner) % (2 * self.extent) - self.extent)
