"""Reads a table, its response and its design, once for every part of an analysis."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._data.abundances import abundance_columns
from hohkit._data.columns import Columns
from hohkit._data.covariates import Gaps, require_comparable
from hohkit._data.design import Design
from hohkit._data.pairing import metadata_of, notes_of, paired
from hohkit._data.roles import split_off_design
from hohkit._data.taxonomy import lineage_text, lineages_of
from hohkit._explain.outcome import Outcome
from hohkit._io.abundance_frame import Abundance


@dataclass(frozen=True, eq=False)
class Samples:
    #: As the user gave it, but for the columns that serve as groups or blocks.
    X: Any
    columns: Columns
    y: pd.Series
    outcome: Outcome
    #: Classes as 0 and 1, or standardised numbers.
    values: np.ndarray
    design: Design
    metadata: pd.DataFrame | None
    #: The lineage of each column that has one, as text.
    taxonomy: dict[Hashable, str]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any,
        blocks: Any,
        covariates: Any,
        positive: Any,
        *,
        task: str | None = None,
        metadata: pd.DataFrame | None = None,
        taxonomy: Any = None,
    ) -> Self:
        y = paired(X, y, "y", np.shape(X)[0] if hasattr(X, "shape") else len(X))
        outcome, values = Outcome.of(y, task, None, positive)
        notes, metadata = notes_of(X), metadata_of(X) if metadata is None else metadata
        if taxonomy is not None:
            taxa = {name: lineage_text(steps) for name, steps in lineages_of(taxonomy).items() if steps}
        else:
            taxa = X.taxonomy.to_dict() if isinstance(X, Abundance) else {}
        response = pd.Series(values, name=y.name)
        X, design = split_off_design(X, response, groups, blocks, covariates, metadata=metadata, taxa=taxa)
        gaps = Gaps.of(design, values)
        notes += [*design.notes(), *gaps.notes]
        return cls(
            X, Columns.of(X), y, outcome, values, gaps.design, metadata, taxa, tuple(notes), gaps.cautions
        )

    def comparable(self) -> Self:
        """These samples, unless their design leaves nothing to compare."""
        cautions = require_comparable(self.design, self.values, self.outcome.name, self.columns.names)
        return replace(self, cautions=(*cautions, *self.cautions))

    @cached_property
    def abundances(self) -> np.ndarray:
        """The positions of the columns that are."""
        others = () if self.metadata is None else set(self.metadata.columns)
        return abundance_columns(self.columns, others, surely=isinstance(self.X, Abundance))

    @property
    def sentence(self) -> str:
        """What is compared with what."""
        return " ".join(filter(None, [self.outcome.pooling, self.design.sentence()]))

    @property
    def settings(self) -> dict[str, Any]:
        return ({"positive": self.outcome.labels[1]} if self.outcome.labels else {}) | self.design.settings()
