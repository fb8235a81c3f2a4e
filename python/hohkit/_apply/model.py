"""The model within something that was saved, and its predictions as a table."""

import warnings
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from hohkit._models.model import Model


def model_in(saved: Any) -> Any:
    """What predicts: the thing itself, the model that it explains or evaluates, or a comparison's best."""
    if hasattr(saved, "p_spatial"):
        return saved.best_model
    if (model := getattr(saved, "model", None)) is not None:
        return model
    if hasattr(saved, "best") and hasattr(saved, "models"):
        if not saved.models:
            raise ValueError("This comparison holds no model. An archive keeps only hohkit's own learners.")
        name, model = next(iter(saved.models.items()))
        if name != saved.best:
            warnings.warn(
                f"The archive lacks the best learner, {saved.best}, so {name} predicts.", stacklevel=2
            )
        return model
    if not hasattr(saved, "predict"):
        raise ValueError(f"What the file holds ({type(saved).__name__}) predicts nothing.")
    return saved


def columns_of(model: Any) -> list[Hashable] | None:
    """The columns that it needs, or None if it goes by position or picks them itself."""
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names", None))
    return None if names is None else list(names)


def predictions(model: Any, table: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the table's: `prediction`, and for classes the chance of each."""
    predicted = model.predict(table)
    if isinstance(predicted, pd.DataFrame):
        return predicted.reset_index(drop=True)
    if hasattr(model, "bind"):
        return _named_outputs(predicted, model.flat_model())
    if predicted.ndim == 2:
        return pd.DataFrame(predicted).rename(columns=lambda at: f"output_{at + 1}")
    found = pd.DataFrame({"prediction": predicted})
    if (classes := getattr(model, "classes_", None)) is not None:
        chances = model.predict_proba(table)
        return found.assign(
            **{f"chance_{name}": chances[:, at] for at, name in enumerate(np.asarray(classes))}
        )
    if getattr(model, "positive", None) is not None:
        return found.assign(**{f"chance_{model.positive}": model.predict_proba(table)[:, 1]})
    return found


def _named_outputs(raw: np.ndarray, flat: "Model") -> pd.DataFrame:
    """Another library's raw output under the name of its scale, lest log-odds be read as chances."""
    if flat.scale == "log of the prediction":
        raw = np.exp(raw)
    name = {"probability": "chance", "log-odds": "log_odds", "log of the prediction": "prediction"}.get(
        flat.scale, flat.scale
    )
    if raw.ndim == 2:
        labels = range(raw.shape[1]) if flat.classes is None else flat.classes
        return pd.DataFrame(raw, columns=[f"{name}_{label}" for label in labels])
    found = pd.DataFrame({name: raw})
    if flat.scale == "log-odds":
        found[f"chance_{1 if flat.classes is None else flat.classes[1]}"] = (1 + np.tanh(raw / 2)) / 2
    return found
