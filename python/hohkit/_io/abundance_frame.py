"""The data frame that `read_abundance` returns."""

from typing import Any, ClassVar, Self

import pandas as pd


class Abundance(pd.DataFrame):
    """A data frame of samples by predictors. Its attributes follow when rows or columns are chosen.

    Attributes
    ----------
    taxonomy : pandas.Series
        The lineage of each column that has one, for `explain(..., taxonomy=)`.
    metadata : pandas.DataFrame
        All else that is known of the samples, in the same rows. It has no columns if the rows are no longer
        the samples that were read, as after a merge.
    unclear : dict
        The columns of `metadata` that could mean more than one thing and have stayed text, with the reasons.
    notes : tuple of str
        What was done to the file's values, such as dividing counts by their totals.
    """

    _metadata: ClassVar[list[str]] = ["_lineages", "_samples", "unclear", "notes"]
    _lineages: pd.Series | None = None
    _samples: pd.DataFrame | None = None
    unclear: dict[str, str] = {}  # noqa: RUF012
    notes: tuple[str, ...] = ()

    @property
    def taxonomy(self) -> pd.Series:
        lineages = pd.Series(name="lineage", dtype=object) if self._lineages is None else self._lineages
        return lineages[lineages.index.isin(self.columns)]

    @taxonomy.setter
    def taxonomy(self, lineages: pd.Series) -> None:
        self._lineages = pd.Series(lineages, name="lineage", dtype=object)

    @property
    def metadata(self) -> pd.DataFrame:
        samples = self._samples
        if samples is None or len(samples) != len(self):
            samples = pd.DataFrame(index=self.index) if samples is None else samples.reindex(self.index)
        # The rows may have been given other labels since.
        if not samples.index.identical(self.index):
            samples = samples.set_axis(self.index)
        self._samples = samples
        return samples

    @metadata.setter
    def metadata(self, samples: pd.DataFrame) -> None:
        self._samples = samples

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    def __finalize__(self, other: Any, method: str | None = None, **details: Any) -> Self:
        super().__finalize__(other, method, **details)
        parts = getattr(other, "input_objs", None) if method in ("concat", "merge") else None
        if method == "concat":
            self._join(parts or other.objs)
        elif isinstance(source := (parts or [other.left])[0] if method == "merge" else other, Abundance):
            self._lineages, self._samples = source._lineages, None  # noqa: SLF001
            # These may number their rows anew, so that a label alone proves nothing.
            if method not in ("groupby", "merge", "transpose", "melt") or self._has_rows_of(source):
                self._samples = _rows_of(source.metadata, self.index)
        return self

    def _has_rows_of(self, source: pd.DataFrame) -> bool:
        shared = self.columns.intersection(source.columns)
        rows = _rows_of(pd.DataFrame(source)[shared], self.index)
        return len(shared) > 0 and rows is not None and rows.equals(pd.DataFrame(self)[shared])

    def _join(self, parts: list[Any]) -> None:
        """After `pandas.concat`: rows below each other, or columns side by side."""
        own = [part for part in parts if isinstance(part, Abundance)]
        if not own:
            return
        lineages = pd.concat([part.taxonomy for part in own])
        self.taxonomy, self.notes = lineages[~lineages.index.duplicated()], own[0].notes
        if all(part.index.equals(self.index) for part in parts):
            self.metadata = own[0].metadata.copy(deep=False)
        elif len(own) == len(parts) and sum(map(len, own)) == len(self):
            self.metadata = pd.concat([part.metadata for part in own])

    def _update_inplace(self, result: Any, *args: Any, **options: Any) -> None:
        samples = getattr(result, "_samples", None)
        self._samples = _rows_of(self.metadata, result.index) if samples is None else samples
        super()._update_inplace(result, *args, **options)

    # Left to themselves these two drop the labels first, by which the metadata finds its rows.
    def sort_values(self, *args: Any, **options: Any) -> Any:
        return self._sorted("sort_values", *args, **options)

    def sort_index(self, *args: Any, **options: Any) -> Any:
        return self._sorted("sort_index", *args, **options)

    def _sorted(self, method: str, *args: Any, ignore_index: bool = False, **options: Any) -> Any:
        result = getattr(super(), method)(*args, **options)
        if ignore_index:
            (self if result is None else result).index = pd.RangeIndex(len(self))
        return result


def _rows_of(samples: pd.DataFrame, labels: pd.Index) -> pd.DataFrame | None:
    if samples.index.equals(labels):
        return samples.copy(deep=False)
    once = samples[~samples.index.duplicated()]
    # A label may come twice, as in a bootstrap, so long as it stands for one sample.
    if len(once) < len(samples) and not once.loc[samples.index].equals(samples):
        return None
    rows = once.index.get_indexer(labels) if once.index.nlevels == labels.nlevels else [-1]
    return None if min(rows, default=0) < 0 else once.iloc[rows]
