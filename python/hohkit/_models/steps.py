"""Carries splits back through scikit-learn's transformers, from their outputs to their inputs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import _safe_indexing

from hohkit._data.estimator import TableEstimator

from .cuts import Cuts
from .model import as_table
from .monotone import undo_monotone

_MONOTONE = (
    preprocessing.Binarizer,
    preprocessing.FunctionTransformer,
    preprocessing.KBinsDiscretizer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)
_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


def flattened(step: Any) -> list[Any]:
    """The transformers that a step stands for. Samplers act in training only."""
    if isinstance(step, FrozenEstimator):
        return flattened(step.estimator)
    if isinstance(step, Pipeline):
        return [part for _, inner in step.steps for part in flattened(inner)]
    return [] if step is None or isinstance(step, str) or hasattr(step, "fit_resample") else [step]


def require_readable(step: Any) -> None:
    _undoer(step)
    if isinstance(step, ColumnTransformer | FeatureUnion):
        for steps, _ in _branches(step):
            for inner in steps:
                require_readable(inner)


def transform(steps: Sequence[Any], table: Any) -> Any:
    for step in steps:
        # With copy=False a transformer overwrites its input.
        table = as_table(step.transform(table.copy()))
    return table


def undo(steps: Sequence[Any], cuts: Cuts, table: Any) -> None:
    """Rewrites cuts on the output of `steps` as cuts on `table`, their input."""
    if steps and len(cuts.feature):
        if steps[1:]:
            undo(steps[1:], cuts, transform(steps[:1], table))
        _undoer(steps[0])(steps[0], cuts, table)


def unused_inputs(step: Any) -> set[int]:
    """The columns that a step drops unseen."""
    if not isinstance(step, ColumnTransformer):
        return set()
    used = {j for _, name in _branches(step) for j in step._transformer_to_input_indices[name]}
    return set(range(step.n_features_in_)) - used


def _undoer(step: Any) -> Callable[[Any, Cuts, Any], None]:
    if isinstance(step, preprocessing.KBinsDiscretizer) and step.encode != "ordinal":
        raise ValueError("Cannot look through a KBinsDiscretizer unless it has encode='ordinal'.")
    if isinstance(step, SimpleImputer | MissingIndicator) and not pd.isna(step.missing_values):
        raise ValueError(
            f"Cannot look through a {type(step).__name__} with missing_values={step.missing_values!r}. "
            "Replace that value by NaN before fitting."
        )
    if isinstance(step, TableEstimator):
        # hohkit's own conversion gives the very numbers that bound trees test.
        return lambda step, cuts, table: None
    for kinds, undoer in (
        (ColumnTransformer, _undo_columns),
        (FeatureUnion, _undo_union),
        (SelectorMixin, _undo_selector),
        (SimpleImputer, _undo_imputer),
        (MissingIndicator, _undo_indicator),
        (_ENCODERS, _undo_encoder),
        (_MONOTONE, undo_monotone),
    ):
        if isinstance(step, kinds):
            return undoer
    raise TypeError(
        f"Cannot look through the pipeline's {type(step).__name__}: a split on its output is not known to be "
        "a split on one column. Transform X yourself, and pass the result with the pipeline's last step."
    )


def _branches(step: Any) -> Iterator[tuple[list[Any], str]]:
    """The transformers and the name of each branch that has an output."""
    is_union = isinstance(step, FeatureUnion)
    for name, branch, *_ in step.transformer_list if is_union else step.transformers_:
        if branch != "drop" and (is_union or len(step._transformer_to_input_indices[name])):
            weight = (step.transformer_weights or {}).get(name)
            weighting = (
                [] if weight is None else [preprocessing.FunctionTransformer(lambda x, w=weight: x * w)]
            )
            yield flattened(branch) + weighting, name


def _undo_columns(step: Any, cuts: Cuts, table: Any) -> None:
    outputs = cuts.feature.copy()
    for steps, name in _branches(step):
        span, inputs = step.output_indices_[name], np.array(step._transformer_to_input_indices[name])
        here = (span.start <= outputs) & (outputs < span.stop)
        part = cuts[here]
        part.feature -= span.start
        undo(steps, part, _safe_indexing(table, inputs, axis=1))
        part.feature = inputs[part.feature]
        cuts[here] = part


def _undo_union(step: Any, cuts: Cuts, table: Any) -> None:
    outputs, start = cuts.feature.copy(), 0
    for steps, _ in _branches(step):
        stop = start + transform(steps, table).shape[1]
        here = (start <= outputs) & (outputs < stop)
        part = cuts[here]
        part.feature -= start
        undo(steps, part, table)
        cuts[here], start = part, stop


def _undo_selector(step: Any, cuts: Cuts, table: Any) -> None:
    cuts.feature = step.get_support(indices=True)[cuts.feature]


def _undo_encoder(step: Any, cuts: Cuts, table: Any) -> None:
    if isinstance(step, preprocessing.OneHotEncoder):
        widths = step._n_features_outs
    else:
        widths = len(step.classes_) if getattr(step, "target_type_", "") == "multiclass" else 1
    cuts.feature = np.repeat(np.arange(table.shape[1]), widths)[cuts.feature]
    cuts.by_level[:] = True


def _undo_imputer(step: Any, cuts: Cuts, table: Any) -> None:
    # A column that was empty in training has no statistic, and is dropped.
    kept = np.flatnonzero(~pd.isna(step.statistics_) | step.keep_empty_features)
    filled = cuts.feature < len(kept)
    values, indicators = cuts[filled], cuts[~filled]
    values.feature = kept[values.feature]
    fills = pd.to_numeric(step.statistics_, errors="coerce").astype(np.float64)
    values.missing_left = values.sends_left(fills[values.feature])
    # The core would send zeros along with the missing values, which now have a side of their own.
    values.zero_is_missing &= values.missing_left == cuts.missing_left[filled]
    cuts[filled] = values
    if step.add_indicator:
        indicators.feature -= len(kept)
        _undo_indicator(step.indicator_, indicators, table)
        cuts[~filled] = indicators


def _undo_indicator(step: Any, cuts: Cuts, table: Any) -> None:
    cuts.feature = step.features_[cuts.feature]
    cuts.missing_left, cuts.reversed = cuts.sends_left(1.0), ~cuts.sends_left(0.0)
    cuts.threshold[:], cuts.zero_is_missing[:] = np.inf, False
