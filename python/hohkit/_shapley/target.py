"""Which of a model's outputs are explained, and what they are called."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hohkit._base.checks import listing
from hohkit._data.labels import positive_position
from hohkit._models.model import Model, Scale


@dataclass(frozen=True)
class Target:
    """The model's `outputs`, or with `is_opposite` their complement: 1 − p, or minus the log-odds."""

    outputs: tuple[int, ...]
    #: The class or the name of each. A model's only number has none.
    labels: tuple[Any, ...]
    scale: Scale
    are_classes: bool
    response: Hashable
    is_opposite: bool = False

    @classmethod
    def of(cls, model: Model, positive: Any, response: Hashable) -> Self:
        count, scale = len(model.require_outputs().base), model.scale
        classes = [] if model.classes is None else model.classes.tolist()
        if count == 1 and len(classes) == 2:
            at = positive_position(classes, positive)
            return cls((0,), (classes[at],), scale, True, response, is_opposite=at == 0)
        # Several log-odds are several responses, which XGBoost calls two classes.
        are_classes = len(classes) == count and scale != "log-odds"
        if count == 1 and not are_classes:
            if positive is not None:
                raise ValueError(f"This model predicts one number, so it has no class {positive!r}.")
            return cls((0,), (None,), scale, False, response)
        labels = classes if are_classes else list(model.output_names or range(count))
        are_classes |= scale == "probability" and not isinstance(labels[0], tuple)
        if positive is None and not (are_classes and count == 2):
            return cls(tuple(range(count)), tuple(labels), scale, are_classes, response)
        at = positive_position(labels, positive)
        return cls((at,), (labels[at],), scale, are_classes, response)

    @property
    def factor(self) -> float:
        return -1.0 if self.is_opposite else 1.0

    def chosen_from(self, raw: np.ndarray) -> np.ndarray:
        """From all of the model's outputs, along the last axis."""
        chosen = raw[..., self.outputs]
        if self.scale == "probability":
            # Rounding can leave a sum of shares just above 1.
            return (1 - chosen if self.is_opposite else chosen).clip(0, 1)
        return self.factor * chosen

    def position(self, output: Any) -> int:
        if self.labels == (None,):
            raise ValueError(f"This model predicts one number, so it has no output {output!r}.")
        try:
            return positive_position(self.labels, output)
        except ValueError:
            raise ValueError(
                f"There are no values for {output!r}, only for {listing(self.labels)}."
            ) from None

    def quantity(self, at: int) -> str:
        """Such as "probability of CRC" or "predicted yield"."""
        label, response = self.labels[at], self.response
        if label is None:
            if response is None:
                return self.scale
            return f"predicted {response}" if self.scale == "prediction" else f"{self.scale} of {response}"
        if isinstance(label, tuple):
            name = f"class {label[1]} of response {label[0]}"
        elif self.are_classes and not isinstance(label, str):
            name = f"class {label}" if response is None else f"{response} = {label}"
        else:
            name = label if isinstance(label, str) else f"response {label}"
        return f"{self.scale} of {name}"
