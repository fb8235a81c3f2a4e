"""The sites along which a response curve is drawn: only combinations of predictors that occur."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hohkit._base.checks import listing, require_known
from hohkit._data.columns import Columns

from .collinearity import Collinearity, sample_of
from .domain import Domain, has_levels, known_values, typical_value

_POINTS = 64
_KNOTS = [0.005, 0.25, 0.5, 0.75, 0.995]
#: How many times as much variance a straight line must leave as a broken one, for the broken one to be used.
_BENT = 2


@dataclass(frozen=True, eq=False)
class Transects:
    """Each starts from a typical presence, and varies one predictor. Those linked to it move along."""

    typical: np.ndarray
    #: By predictor: those that move, itself included, and their values at a few points along it.
    paths: dict[int, tuple[list[int], np.ndarray]]
    two_valued: frozenset[int]
    #: The sets in which one predictor follows from the others.
    exact: list[list[int]]
    #: The sets whose importance cannot be told apart.
    correlated: list[list[int]]

    @classmethod
    def of(cls, columns: Columns, present: np.ndarray, domain: Domain) -> Self:
        presences = columns.take(np.flatnonzero(present))
        typical = np.array(
            [
                typical_value(known_values(presences, feature), levels=has_levels(columns.schema, feature))
                for feature in range(len(columns.names))
            ]
        )
        found = Collinearity.of(columns, domain)
        paths: dict[int, tuple[list[int], np.ndarray]] = {}
        for members in (linked := found.linked()):
            sites, occupied = (
                sample_of(columns, members),
                sample_of(columns, members, np.flatnonzero(present)),
            )
            # Medians do not keep a relation such as bio7 = bio5 − bio6, and means do.
            typical[members] = occupied.mean(axis=0)
            paths |= {feature: (members, _path(sites, occupied, at)) for at, feature in enumerate(members)}
        two_valued = frozenset(
            feature
            for feature in domain.numbers
            if np.isin(known_values(columns, feature), [domain.lows[feature], domain.highs[feature]]).all()
        )
        return cls(typical, paths, two_valued, found.exact(), found.correlated() if linked else [])

    def notes(self, names: Sequence[Hashable]) -> list[str]:
        return [
            f"Among {listing((names[member] for member in members), 30)}, some follow from the others, so "
            "their effects cannot be told apart. They move together in the response curves."
            for members in self.exact
        ]

    def along(
        self, domain: Domain, names: Sequence[Hashable] | None
    ) -> Iterator[tuple[dict[str, object], Columns]]:
        """For each named predictor, or each that varies: the first columns of its curve, and its sites."""
        schema = domain.schema
        names = [names] if isinstance(names, str) else names
        for name in () if names is None else names:
            require_known(name, schema.names, "predictor")
        varying = np.flatnonzero(domain.lows < domain.highs).tolist()
        for feature in varying if names is None else map(schema.names.index, names):
            sites = self._sites(domain, feature)
            others = [str(schema.names[at]) for at in self.paths.get(feature, [()])[0] if at != feature]
            values = [*map(schema.type(feature).decode, sites[:, feature])]
            head = {"feature": [schema.names[feature]] * len(sites), "value": values}
            yield head | {"moves_with": ", ".join(others)}, Columns(schema, sites)

    def _sites(self, domain: Domain, feature: int) -> np.ndarray:
        low, high = domain.lows[feature], domain.highs[feature]
        if np.isnan(low):
            raise ValueError(f"Column {domain.schema.names[feature]!r} had no values in training.")
        members, path = self.paths.get(feature, ([feature], np.array([[low], [high]])))
        knots = path[:, members.index(feature)]
        grid = np.linspace(knots[0], knots[-1], 2 if feature in self.two_valued else _POINTS)
        grid = np.arange(low, high + 1) if domain.schema.type(feature).levels else grid
        sites = np.tile(self.typical, (len(grid), 1))
        sites[:, members] = np.transpose([np.interp(grid, knots, values) for values in path.T])
        sites[:, feature] = grid
        margin = 0.01 * (domain.highs[members] - domain.lows[members])
        moved = sites[:, members]
        within = ((moved >= domain.lows[members] - margin) & (moved <= domain.highs[members] + margin)).all(
            axis=1
        )
        return sites[within] if within.sum() > 1 else sites


def _path(sites: np.ndarray, occupied: np.ndarray, along: int) -> np.ndarray:
    """How all columns change with one over the sites, as a line through the mean of the presences.

    It bends only where the sites clearly do, since each bend puts a kink in the curve. Every column gets the
    same linear smoother, so any linear relation among them holds along the line.
    """
    bends = np.unique(np.quantile(sites[:, along], _KNOTS, method="inverted_cdf"))
    sites, inside = (
        rows[(rows[:, along] >= bends[0]) & (rows[:, along] <= bends[-1])] for rows in (sites, occupied)
    )

    def hats(rows: np.ndarray, knots: np.ndarray) -> np.ndarray:
        return np.transpose([np.interp(rows[:, along], knots, unit) for unit in np.eye(len(knots))])

    def fit(knots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        line = np.linalg.lstsq(hats(sites, knots), sites)[0]
        return knots, line, (sites - hats(sites, knots) @ line).var(axis=0)

    straight, broken = fit(np.unique(bends[[0, -1]])), fit(bends)
    is_bent = (straight[2] - 1e-6 * sites.var(axis=0) > _BENT * broken[2]).any()
    knots, line, _ = broken if is_bent else straight
    line += (inside - hats(inside, knots) @ line).mean(axis=0) if len(inside) else 0
    line[:, along] = knots
    return line
