"""The evidence as the core's tests take it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hohkit._data.columns import Columns
from hohkit._data.design import Design
from hohkit._data.training import Response, Training

from .evidence import Evidence


def training_of(evidence: Evidence, columns: Columns, outcomes: np.ndarray, scores: str = "rank") -> Training:
    """For all tests. `outcomes` are the verdicts, or other classes made from them."""
    classes, labels = np.unique(outcomes, return_inverse=True)
    response = Response("classes", (evidence.response,), labels.astype(np.uint32), classes)
    design, groups = evidence.design, evidence.design.groups
    if len(classes) < 2:
        design = Design(groups)
    elif groups and not groups.repeats:
        design = replace(design, groups=None)
    training = Training.of(columns, response, scores, evidence.weights, design=design)
    if not evidence.unplaced.any():
        return training
    # Tests of unknown articles can be compared neither as one article's nor as many. Alone in a block, a
    # test is compared with none.
    blocks = np.zeros(evidence.n_rows, int) if training.blocks is None else training.blocks.astype(int)
    return replace(training, blocks=_numbered(np.where(evidence.unplaced, ~np.arange(len(blocks)), blocks)))


def rows_of(training: Training, rows: np.ndarray) -> Training:
    """For some of the tests, which keep the adjustment for blocks and covariates that all of them gave."""
    if len(rows) == training.columns.n_rows:
        return training
    return replace(
        training,
        columns=training.columns.take(rows),
        response=training.response.take(rows),
        weights=None if training.weights is None else training.weights[rows],
        blocks=None if training.blocks is None else _numbered(training.blocks[rows]),
        groups=None if training.groups is None else _numbered(training.groups[rows]),
        kept=training.kept[rows],
        residuals=None if training.residuals is None else training.residuals[rows],
    )


def _numbered(codes: np.ndarray) -> np.ndarray:
    return pd.factorize(codes)[0].astype(np.uint32)
