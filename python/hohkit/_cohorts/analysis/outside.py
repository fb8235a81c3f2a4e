"""Reads an outside cohort as the training rows were read, and scores a model and its decisions on it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from hohkit._base.checks import listing
from hohkit._base.words import counted
from hohkit._data.abundances import abundance_columns
from hohkit._data.columns import as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._data.covariates import Gaps
from hohkit._data.design import Design, Partition
from hohkit._data.pairing import metadata_of, paired
from hohkit._data.spelling import respelled
from hohkit._explain import Explanation
from hohkit._explain.model_outputs import ModelOutputs
from hohkit._explain.outcome import Outcome
from hohkit._io.conform import conformed, typical_total

from ..samples import Samples
from ..validation.scored import Part, Scores


@dataclass(frozen=True, eq=False)
class Outside:
    """The rows of an outside cohort that have a response, with the columns of training."""

    X: Any
    #: As `Samples.values`.
    values: np.ndarray
    design: Design
    n_lacking: int
    notes: tuple[str, ...]
    cautions: tuple[str, ...]

    @classmethod
    def of(cls, test: Any, samples: Samples) -> Self:
        if not isinstance(test, tuple | list) or len(test) != 2:
            raise TypeError("test must be a pair: the new cohort's X and its y.")
        X, outcome = test[0], samples.outcome
        y = paired(X, test[1], "the test's y", np.shape(X)[0] if hasattr(X, "shape") else len(X))
        values = outcome.values_of(y)
        if len(np.unique(values[(kept := np.isfinite(values))])) < 2:
            expected = f" Training had {listing(respelled(samples.y).unique())}." * bool(outcome.labels)
            raise ValueError(
                f"The test cohort cannot be scored: its {outcome.name!r} holds "
                f"{listing(y.dropna().unique()) or 'nothing'}, and so nothing to compare.{expected}"
            )
        notes, known, n_lacking = [], pd.DataFrame(index=range(len(y))), 0
        if count := (~kept).sum():
            notes.append(
                f"Left out of the test: {counted(count, 'row')} whose {outcome.name} is missing or new."
            )
        if is_frame(X) and samples.columns.schema.named:
            metadata, known = metadata_of(X), pd.DataFrame(as_frame(X))
            if metadata is not None:
                known = pd.concat([known, metadata.drop(columns=known.columns, errors="ignore")], axis=1)
            X, n_lacking, more = _with_training_columns(known[kept], samples)
            notes += more
        else:
            X = X.tocsr()[kept] if hasattr(X, "tocsr") else np.asarray(X)[kept]
        design = Gaps.of(_design(known[kept].reset_index(drop=True), samples.design), values[kept]).design
        return cls(X, values[kept], design, n_lacking, tuple(notes), tuple(_overlaps(X, design, samples)))

    def scores(self, found: Explanation, model: ModelOutputs, outcome: Outcome, n_jobs: int | None) -> Scores:
        groups, blocks = self.design.groups, self.design.blocks
        predicted = {"model": model.scores(self.X, n_jobs)}
        if len(found.decisions):
            predicted["decisions"] = (
                found.predict_proba(self.X)[:, 1] if outcome.labels else found.predict(self.X)
            )
        units = np.arange(len(self.values)) if groups is None else groups.codes
        actual, strata = outcome.centre + outcome.scale * self.values, blocks.codes if blocks else None
        parts = [Part(name, actual, own, units, strata) for name, own in predicted.items()]
        return Scores.of(outcome, "predictor", parts)


def _with_training_columns(table: pd.DataFrame, samples: Samples) -> tuple[pd.DataFrame, int, list[str]]:
    """Also how many taxa it lacks, and notes."""
    names, total = samples.columns.names, None
    if taxa := [names[at] for at in samples.abundances]:
        total = typical_total(pd.DataFrame(as_frame(samples.X)[taxa]))
    else:
        taxa = _often_zero(samples)
    others = pd.Index(names, tupleize_cols=False).difference(taxa, sort=False)
    if len(lacking := others.difference(table.columns, sort=False)):
        raise ValueError(f"The test cohort lacks the column {listing(lacking)}, which the model needs.")
    if not taxa:
        return table[list(names)], 0, []
    abundances, notes = conformed(table, taxa, total)
    return pd.concat([table[others], abundances], axis=1)[list(names)], len(set(taxa) - set(table)), notes


def _often_zero(samples: Samples) -> list[Hashable]:
    """Where most columns are counts or marks of presence, one that is not listed was not found."""
    columns, others = samples.columns, () if samples.metadata is None else set(samples.metadata.columns)
    possible = abundance_columns(columns, others, surely=True)
    n_sparse = ((columns.values == 0).mean(axis=0)[possible] >= 0.1).sum()
    return [columns.names[at] for at in possible] if n_sparse >= 0.7 * len(columns.names) else []


def _design(known: pd.DataFrame, training: Design) -> Design:
    """The columns that had a role in training have it here, as far as they are there."""

    def alike(partition: Partition | None) -> Partition | None:
        found = None
        for name in partition.columns if partition else ():
            if name in known and known[name].notna().any():
                own = Partition.of(known[name], mend=True)
                found = found.crossed(own) if found else own
        return found if found and len(found) > 1 else None

    names = [] if training.covariates is None else [name for name in training.covariates if name in known]
    design = Design(alike(training.groups), alike(training.blocks))
    return replace(design, covariates=known[names]) if names else design


def _overlaps(X: Any, design: Design, samples: Samples) -> list[str]:
    cautions, own = [], samples.columns
    seen, new = set(_fingerprints(own.values)), _fingerprints(own.schema.encode(X, "the model").values)
    # Where rows repeat in training too, as with a few categories, a match says nothing.
    count = sum(row in seen for row in new) if len(seen) > 0.95 * own.n_rows else 0
    if count > 2 * len(new) * (1 - len(seen) / own.n_rows):
        cautions.append(
            f"The test has {counted(count, 'row')} that training had too, which flatters its scores."
        )
    trained, tested = (set(each.groups.labels if each.groups else ()) for each in (samples.design, design))
    if design.groups and not cautions and (count := len(trained & tested)):
        cautions.append(
            f"The test shares {counted(count, 'value')} of {design.groups.name} with training. If these are "
            "the same units, that flatters its scores."
        )
    return cautions


def _fingerprints(values: Any) -> list[bytes]:
    """Equal for rows that differ only by rounding, as after a change of unit."""
    rows = sparse.csr_array(values, dtype=np.float32).sorted_indices()
    ends = rows.indptr[1:-1]
    parts = zip(np.split(rows.indices.astype(np.int64), ends), np.split(rows.data, ends), strict=True)
    return [places.tobytes() + cells.tobytes() for places, cells in parts]
