"""Which features the pictures show, and what they call the effect."""

import numpy as np

from hohkit._base.checks import require_integer
from hohkit._render.labels import short_labels

from ..leaders import MOST_LEADERS
from ..tested import Tested

NOTHING = "No feature varies among rows that can be compared."


def leading(found: Tested, top: int) -> tuple[np.ndarray, list[str]]:
    """Positions among the leaders by falling effect, and their labels. Only discoveries, if any."""
    features = found.leaders.features[: require_integer("top", top, 1, MOST_LEADERS)]
    features = features[: found.is_found[features].sum() or None]
    order = np.argsort(-found.effects.effect[features, 0], kind="stable")
    return order, short_labels(found.labels(features[order]), 24, 2)


def effect_title(found: Tested) -> str:
    outcome = found.outcome
    if outcome.labels:
        return f"Effect (right: higher in {short_labels([outcome.captions[1]], 24)[0]})"
    return f"Effect (right: rises with {short_labels([outcome.name], 18)[0]})"
