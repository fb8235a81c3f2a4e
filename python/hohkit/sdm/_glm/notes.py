"""Says what a fit had to work around."""

from collections.abc import Hashable, Sequence

import numpy as np

from hohkit._base.checks import listing
from hohkit._data.design import Design

from .terms import COLLINEAR, CONSTANT, Term

#: In the order of the core's `Method`.
METHODS = ("maximum likelihood", "reduced", "firth", "ridge")

_DROPPED = {
    CONSTANT: "Left out because they are constant or empty: {}.",
    COLLINEAR: "Left out because they are collinear with earlier terms: {}.",
}
_TROUBLES = {
    "reduced": "{} draws lacked a level or had collinear terms, and were fitted without those terms.",
    "firth": "{} draws were perfectly separated, wholly or in a level, and were fitted with Firth's penalty.",
    "ridge": "{} draws had more terms than rows, or were separated along a gradient, and were fitted with a "
    "weak ridge penalty.",
}


def code_notes(design: Design, codes: Sequence[Hashable]) -> list[str]:
    """Names the site codes that were left out, unless the user named them."""
    unasked = [name for name in codes if design.guessed or name != design.settings()["groups"]]
    return [f"Site codes, and so no predictors: {listing(unasked)}."] if unasked else []


def term_notes(terms: Sequence[Term]) -> list[str]:
    notes = []
    for reason, sentence in _DROPPED.items():
        dropped = [term for term in terms if term.dropped == reason]
        # A predictor that is left out takes its square with it.
        named = {term.feature for term in dropped if term.shape == "linear"}
        if names := [term.name for term in dropped if term.shape != "square" or term.feature not in named]:
            notes.append(sentence.format(listing(names, 20)))
    return notes


def method_notes(methods: np.ndarray) -> list[str]:
    notes = []
    for method, count in zip(METHODS, np.bincount(methods, minlength=len(METHODS)), strict=True):
        if count and method in _TROUBLES:
            notes.append(_TROUBLES[method].format(f"{count:,} of {len(methods):,}"))
    return notes
