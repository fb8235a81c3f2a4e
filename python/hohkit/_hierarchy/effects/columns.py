"""Finds the columns of effects, of their precision, and of what they are computed from, by their names."""

from collections.abc import Hashable

import pandas as pd

from hohkit._data.identifiers import words_of

from .measures import measure_named, squeezed

_EFFECTS = {"yi", "effectsize", "es", "cohensd"}
_VARIANCES = {"vi", "v", "var", "variance", "samplingvariance", "sv"}
_ERRORS = {"sei", "se", "stderr", "stderror", "standarderror"}

_ARMS = {
    "1": {
        "t",
        "e",
        "trt",
        "treat",
        "treated",
        "treatment",
        "exp",
        "experimental",
        "intervention",
        "elevated",
    },
    "2": {"c", "ctl", "ctrl", "cont", "control", "ambient"},
}
_STATISTICS = {
    "m": {"m", "x", "mean"},
    "sd": {"s", "sd"},
    "se": {"se", "sem"},
    "n": {"n", "total"},
    "events": {"events", "event"},
}
_OTHER_NAMES = {
    "ri": {"r", "cor", "correlation", "pearsonr", "pearsonsr"},
    "ni": {"n", "samplesize"},
    "ai": {"tpos"},
    "bi": {"tneg"},
    "ci": {"cpos"},
    "di": {"cneg"},
}
_ARGUMENT_OF = {name: argument for argument, names in _OTHER_NAMES.items() for name in {argument, *names}} | {
    spelling: {"events1i": "ai", "events2i": "ci"}.get(f"{statistic}{arm}i", f"{statistic}{arm}i")
    for statistic, names in _STATISTICS.items()
    for arm, arm_names in _ARMS.items()
    for name in names
    for spelling in (f"{name}{arm}i", *(text for other in arm_names for text in (name + other, other + name)))
    if spelling not in {"es", "cn", "en", "cm", "ex", "tm", "tn", "se", "set", "cse", "ese", "tse"}
}


def effect_column(table: pd.DataFrame) -> Hashable | None:
    """yi, or else the one column that is named as an effect."""
    found = [name for name in table.columns if squeezed(name) in _EFFECTS or measure_named(name)]
    found = [name for name in found if squeezed(name) == "yi"] or found
    return found[0] if len(found) == 1 else None


def precision_column(table: pd.DataFrame, response: Hashable) -> tuple[Hashable, bool] | None:
    """The column of the response's variances or standard errors, and whether it holds the latter."""
    own = squeezed(response)
    named = [
        (name, key.replace(own, "", 1).removesuffix("of"), own in key)
        for name in table.columns
        if name != response and (key := squeezed(name))
    ]
    # A name that holds the response's own, as var_lnRR does, comes first.
    for names, exact in (_VARIANCES, True), (_ERRORS, True), (_VARIANCES, False), (_ERRORS, False):
        found = [
            name for name, rest, has in named if (has and rest in names if exact else squeezed(name) in names)
        ]
        found = [name for name in found if squeezed(name) in ("vi", "sei")] or found
        if len(found) == 1:
            return found[0], names is _ERRORS
    return None


def names_standard_errors(name: Hashable) -> bool:
    words = words_of(name)
    return (squeezed(name) in _ERRORS or bool(words & _ERRORS)) and not words & {"sd", *_VARIANCES}


def raw_columns(table: pd.DataFrame) -> dict[str, Hashable]:
    """By metafor's name for it, each column that is named as a group's mean, a correlation, a count or so."""
    found: dict[str, list[Hashable]] = {}
    for name in table.columns:
        if argument := _ARGUMENT_OF.get(squeezed(name)):
            found.setdefault(argument, []).append(name)
    chosen = {argument: [argument] if argument in names else names for argument, names in found.items()}
    return {argument: names[0] for argument, names in chosen.items() if len(names) == 1}
