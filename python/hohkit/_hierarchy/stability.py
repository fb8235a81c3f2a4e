"""How often a hierarchy's attributes and splits return when it is regrown on part of the evidence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._base.files import PathLike
from hohkit._base.words import series
from hohkit._render.report import Figure, Report, Reportable, Section, Table, as_text

from .look import Look

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_MOST_QUOTED = 8
_CAVEAT = (
    "A subsample holds less evidence than the whole, so even a real split may return in a minority of them. "
    "With outcomes that are pure noise, about one subsample in twenty splits under the default settings."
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
    #: "tests", "effects" or "articles".
    unit: str
    seed: int
    of_expert: bool

    def plot(self, path: PathLike | None = None, *, width: Any = None, labels: Any = None) -> "Picture":
        """Draw the frequencies. The options are those of `Hierarchy.plot`."""
        from .pictures.frequencies import plot_frequencies

        scale = f"Share of {self.resamples:,} subsamples of the {self.unit}"
        return plot_frequencies(
            self.splits, self.attributes, self.values, scale, Look.of(width, labels), path
        )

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
