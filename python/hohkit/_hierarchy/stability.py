"""How often a hierarchy's attributes and splits return when it is regrown on part of the evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._base.checks import require_integer, require_number, seed_of
from hohkit._base.files import PathLike
from hohkit._base.words import series
from hohkit._core import Trees
from hohkit._render.report import Figure, Report, Reportable, Section, Table, as_text
from hohkit._trees.tree.engine import TreeOptions

from .attributes import Attribute, Listed
from .growth import Growth
from .nodes import Node
from .selection import Selection

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

    from .result import Hierarchy

# Two cuts of one attribute are the same split if they send this share of a node's tests the same way.
_SAME_SPLIT = 0.9

SAMPLE_FRACTION = 0.632
_MOST_RESAMPLES = 100_000
_MOST_TESTS_COMPARED = 500
_MOST_LEVELS, _MOST_QUOTED = 4, 8
_CAVEAT = (
    "A subsample holds less evidence than the whole, so even a real split may return in a minority of them. "
    "With verdicts that are pure noise, about one subsample in twenty splits under the default settings."
)


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Saved, Reportable):
    """How often each attribute and split returns in subsamples.

    Attributes
    ----------
    attributes : DataFrame
        For each column, most frequent first: ``attribute``, the ``frequency`` of subsamples that it splits
        anywhere, ``first_frequency`` for the first split, and whether it is ``in_hierarchy``.
    values : DataFrame
        The same for each ``value`` of the columns whose cells list several.
    splits : DataFrame
        For each of the machine's splits: ``node``, ``attribute``, ``split`` (its smaller branch), and the
        ``frequency`` of subsamples that somewhere cut the attribute so that at least 90% of the node's tests
        go the same way, and most of its smaller branch.
    split_frequency : float
        The share of subsamples with any split.
    """

    attributes: pd.DataFrame
    values: pd.DataFrame
    splits: pd.DataFrame
    split_frequency: float
    resamples: int
    sample_fraction: float
    #: "tests" or "articles".
    unit: str
    seed: int
    of_expert: bool

    def plot(self, path: PathLike | None = None) -> "Picture":
        """Draw the frequencies, and write them to a .png, .svg or .pdf file if a path is given."""
        from .pictures.frequencies import plot_stability

        return plot_stability(self, path)

    def methods(self) -> str:
        """A sentence for a manuscript."""
        grew = (
            "grew a conditional inference tree over the attributes of the hierarchy"
            if self.of_expert
            else "regrew the hierarchy"
        )
        return (
            f"To judge stability, we {grew} on {self._draws()}, drawn without replacement "
            f"(seed {self.seed}), and counted how often each attribute and split returned."
        )

    def report(self) -> Report:
        """The findings, figure and tables from which every display is made."""
        given = ", given only the expert's attributes" * self.of_expert
        found = [f"The machine splits {self.split_frequency:.0%} of {self._draws()}{given}."]
        used = self.attributes[self.attributes["in_hierarchy"]].head(_MOST_QUOTED)
        if len(used):
            shares = series(f"{row.attribute} in {row.frequency:.0%}" for row in used.itertuples())
            found[0] += f" It splits by {shares}."
        for row in self.splits.head(_MOST_QUOTED).itertuples():
            found.append(
                f"The split of [{row.node}] returns in {row.frequency:.0%}: {row.split!r} against the rest."
            )
        formats = dict.fromkeys(["frequency", "first_frequency"], ".0%")
        headings = {"first_frequency": "as first split", "in_hierarchy": "in the hierarchy"}
        tables = [
            Table(table, title, key=key, printed=printed, formats=formats, headings=headings)
            for table, title, key, printed in [
                (self.attributes, "Stability of attributes", "attribute_stability", 5),
                (self.splits, "Stability of splits", "split_stability", 0),
                (self.values, "Stability of listed values", "value_stability", 0),
            ]
            if len(table)
        ]
        settings = {"resamples": self.resamples, "sample_fraction": self.sample_fraction, "seed": self.seed}
        return Report(
            "Stability", found, [_CAVEAT], [Section("Stability", [Figure(self.plot), *tables])], settings
        )

    def __repr__(self) -> str:
        return as_text(self.report())

    def _draws(self) -> str:
        return f"{self.resamples:,} subsamples of {100 * self.sample_fraction:g}% of the {self.unit}"


@dataclass(frozen=True)
class _Cuts:
    """Every split of the regrown trees, each with the number of its subsample."""

    #: The trees, in parts, each with the positions of its splits.
    parts: list[tuple[Trees, np.ndarray]]
    feature: np.ndarray
    subsample: np.ndarray
    is_first: np.ndarray

    @classmethod
    def of(cls, parts: Iterable[Trees], resamples: int) -> "_Cuts":
        """`parts` run through the subsamples in order, once for each node that the machine grows from."""
        each = [(part, part.arrays()) for part in parts]
        sizes, feature = (
            np.concatenate([np.empty(0, int), *(arrays[name] for _, arrays in each)])
            for name in ("tree_sizes", "feature")
        )
        inner, tree = feature >= 0, np.repeat(np.arange(len(sizes)), sizes)
        is_first = np.arange(len(tree)) == (sizes.cumsum() - sizes)[tree]
        splits = [(part, np.flatnonzero(arrays["feature"] >= 0)) for part, arrays in each]
        return cls(splits, feature[inner], tree[inner] % resamples, is_first[inner])

    def frequency(self, chosen: np.ndarray, resamples: int) -> float:
        return len(np.unique(self.subsample[chosen])) / resamples

    def send_left(self, chosen: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Values by the chosen splits."""
        sides, ends = [], np.cumsum([len(splits) for _, splits in self.parts])
        for (trees, splits), own in zip(self.parts, np.split(chosen, ends), strict=False):
            sides.append(trees.goes_left(splits[own], np.tile(values[:, None].astype(float), own.sum())))
        return np.hstack(sides)


def stability_of(
    hierarchy: "Hierarchy",
    resamples: int,
    fraction: float,
    random_state: Any,
    n_jobs: int | None,
    progress: bool,
    growth: Growth | None,
) -> Stability:
    nodes, evidence = hierarchy._nodes, hierarchy._evidence
    used = dict.fromkeys(node.attribute for node in nodes if node.attribute and (node.split or not growth))
    # An expert's levels never change, so the question is how often the machine would split by them.
    growth = growth or Growth(Selection(list(used), {}), TreeOptions(), 0)
    resamples = require_integer("resamples", resamples, 1, _MOST_RESAMPLES)
    if require_number("sample_fraction", fraction, 0, 1, above=True) == 1:
        raise ValueError("sample_fraction must be below 1, or every subsample is the whole evidence.")
    seed, attributes = seed_of(random_state), growth.selection.attributes
    cuts = _Cuts.of(growth.regrow(evidence, fraction, resamples, seed, n_jobs, progress), resamples)

    def frequencies(group: list[Attribute]) -> tuple[float, float, bool]:
        chosen = np.isin(cuts.feature, [attributes.index(each) for each in group])
        anywhere, first = (cuts.frequency(each, resamples) for each in (chosen, chosen & cuts.is_first))
        return anywhere, first, any(each in used for each in group)

    by_column = [
        (name, *frequencies([a for a in attributes if a.column == name])) for name in growth.selection.columns
    ]
    by_value = [
        (each.column, each.value, *frequencies([each])) for each in attributes if isinstance(each, Listed)
    ]
    splits = []
    for number, node in enumerate(nodes):
        if node.split:
            children = [child for child in nodes if child.parent == number]
            same = _same_cuts(cuts, attributes.index(node.split.attribute), node.split.attribute, children)
            label = min(children, key=lambda child: len(child.rows)).label(_MOST_LEVELS)
            splits.append((number, node.split.attribute.column, label, cuts.frequency(same, resamples)))
    return Stability(
        _ranked(by_column, ["attribute"]),
        _ranked(by_value, ["attribute", "value"]),
        pd.DataFrame(splits, columns=["node", "attribute", "split", "frequency"]),
        cuts.frequency(cuts.is_first, resamples),
        resamples,
        float(fraction),
        "tests" if evidence.articles is None else "articles",
        seed,
        of_expert=hierarchy._growth is None,
    )


def _ranked(rows: Sequence[tuple[Any, ...]], names: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*names, "frequency", "first_frequency", "in_hierarchy"])
    return table.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)


def _same_cuts(cuts: _Cuts, feature: int, attribute: Attribute, children: list[Node]) -> np.ndarray:
    """Which regrown splits divide a node's tests as its own split does, whichever side is the left."""
    same = cuts.feature == feature
    values = attribute.values[np.concatenate([child.rows for child in children])]
    goes_left = np.arange(len(values)) < len(children[0].rows)
    known = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    known = known[:: -(-len(known) // _MOST_TESTS_COMPARED)]
    if same.any():
        left = cuts.send_left(same, values[known])
        agrees = left == goes_left[known, None]
        agrees ^= agrees.mean(axis=0) < 0.5
        # Without the second test, a small branch would match any cut that sets a few other tests apart.
        small = goes_left[known] == (goes_left[known].mean() < 0.5)
        same[same] = (agrees.mean(axis=0) >= _SAME_SPLIT) & (2 * agrees[small].sum(axis=0) > small.sum())
    return same
