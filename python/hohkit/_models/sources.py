"""Finds the reader for a model, looking through the estimators that only wrap one."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from hohkit._data.columns.frames import is_frame

from . import lightgbm, node_table, xgboost
from .model import Model

_TABLE_SUFFIXES = {"csv", "tsv", "xlsx", "parquet"}
_SUPPORTED = (
    "hohkit reads the trees, forests and boosted trees of scikit-learn, XGBoost, LightGBM and hohkit itself, "
    "and node tables"
)


def read(source: Any) -> tuple[list[Any], Model]:
    """The transformers that come before the trees, and the trees."""
    if isinstance(source, str | os.PathLike):
        return [], _read_file(Path(source))
    if is_frame(source):
        return [], node_table.read(source)
    if isinstance(source, type):
        raise TypeError(f"Expected a fitted model, not the class {source.__name__} itself.")
    if hasattr(source, "fit"):
        return _read_estimator(source)
    return [], _read_booster(source)


def _read_estimator(estimator: Any) -> tuple[list[Any], Model]:
    # Saved models and node tables are read without the wait for scikit-learn.
    from . import scikit_learn, wrappers

    steps, model, is_transformed = wrappers.unwrap(estimator)
    if hasattr(model, "flat_model"):
        flat = model.flat_model()
    else:
        flat = scikit_learn.read(model) if isinstance(model, scikit_learn.SUPPORTED) else _read_booster(model)
    return steps, replace(flat, scale="score") if is_transformed else flat


def _read_booster(model: Any) -> Model:
    # By name, so that neither library is imported.
    ancestry = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__}
    if ancestry & {("xgboost", "Booster"), ("xgboost", "XGBModel")}:
        return xgboost.read(model)
    if ancestry & {("lightgbm", "Booster"), ("lightgbm", "LGBMModel")}:
        return lightgbm.read(model)
    raise TypeError(f"A {type(model).__name__} is not a supported tree model: {_SUPPORTED}.")


def _read_file(path: Path) -> Model:
    if _TABLE_SUFFIXES.intersection(path.name.lower().split(".")[1:][-2:]):
        from hohkit._io import read_table

        return node_table.read(read_table(path))
    content = path.read_bytes()
    try:
        if content.startswith(b"{"):
            return xgboost.read_saved(content)
        if content.startswith((b"tree\n", b"tree\r\n")):
            return lightgbm.read_text(content.decode().replace("\r\n", "\n"))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise ValueError(f"Cannot read the model in {path}: {cause}") from error
    raise ValueError(
        f"{path} is not a model from XGBoost's or LightGBM's save_model, nor a node table. "
        "XGBoost's old binary format must be saved again as .json or .ubj. "
        "Pickles are never opened, since they can run code: load one yourself and pass the model."
    )
