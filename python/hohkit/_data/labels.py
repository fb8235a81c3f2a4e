"""The one rule for which class is the positive one."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from hohkit._base.checks import listing, require_known

from .design import UNKNOWN
from .spelling import loose_key, matching_level, tidy


def _signs(positive: str, reference: str) -> dict[str, int]:
    return dict.fromkeys(positive.split(), 1) | dict.fromkeys(reference.split(), -1)


# These decide only as a whole label: "A" may be an absence, but "hepatitis A" is none.
_WHOLE = _signs("1 y t p pres +", "0 -1 n f a abs - no none h hc hd nc con cn wt ref wildtype pseudoabsence")
_WORDS = _signs(
    "yes true positive pos present presence detected occupied found seen observed case cases patient "
    "patients disease diseased sick ill affected infected treated treatment exposed",
    "false negative neg absent absence background free vacant control controls ctrl ctr ctl healthy "
    "health normal reference baseline placebo sham vehicle mock benign",
)
_VAGUE = (UNKNOWN - {"none"}) | {"other", "others", "unclear", "undetermined", "blank", "not collected"}
_NEGATION = re.compile(r"(?:non[-_ ]?|(?:not|no|without|never)(?:[-_ ]|(?-i:(?=[A-Z]))))(.+)", re.IGNORECASE)


def polarity(label: Any) -> int:
    """1 for a label such as "case" or "present", -1 for "control", "absent" or "non-IBD", and otherwise 0."""
    text, key = tidy(label), loose_key(label)
    if key in _WHOLE:
        return _WHOLE[key]
    if negated := _NEGATION.fullmatch(text):
        return -polarity(negated[1]) or -1
    if key.startswith("un") and key[2:] in _WORDS:
        return -_WORDS[key[2:]]
    words = [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]
    signs = [_WORDS[word] for word in words if word in _WORDS]
    signs += [_WHOLE[key[-1]]] if key.endswith(("+", "-")) else []
    # "Disease control" and "disease-free" are references.
    return min(signs, default=0)


def evident_control(classes: Sequence[Any]) -> int | None:
    """The position of the one control beside several conditions, if there is one."""
    if len(classes) < 3 or not all(isinstance(label, str) for label in classes):
        return None
    # One letter is more likely a code. "Unknown" is no condition, nor is "borderline" beside "positive".
    signs = [polarity(label) if len(loose_key(label)) > 1 else 0 for label in classes]
    is_vague = any(tidy(label).casefold() in _VAGUE for label in classes)
    if is_vague or signs.count(-1) != 1 or (1 in signs and 0 in signs):
        return None
    return signs.index(-1)


def positive_position(classes: Sequence[Any], positive: Any = None, response: Hashable = "y") -> int:
    """The position of the class that `positive` names, in any spelling.

    By default it is the second of two, unless that one is the reference, as "control" or "absent" is.
    """
    classes = [label.item() if hasattr(label, "item") else label for label in classes]
    if positive is not None:
        if not isinstance(positive, Hashable):
            raise TypeError(f"positive must be one class, not {positive!r}.")
        if (position := matching_level(positive, classes)) is None:
            require_known(positive, classes, "class")
        return position or 0
    if len(classes) > 2:
        raise ValueError(
            f"The response {response!r} has {len(classes):,} classes. Name the one of interest with "
            f"positive=, from {listing(classes)}."
        )
    if len(classes) < 2 or not all(isinstance(label, str) for label in classes):
        return len(classes) - 1
    first, second = classes
    if polarity(first) == polarity(second):
        return int(loose_key(second) != f"un{loose_key(first)}")
    return int(polarity(second) > polarity(first))
