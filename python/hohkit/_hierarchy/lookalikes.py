"""Levels that are kept apart, though one may be a slip for the other."""

import re
from collections.abc import Iterator, Sequence

_SHORTEST_WORD_WITH_TYPOS = 6
_LONGEST_LEVEL_WITH_TYPOS = 80
_NUMERAL = re.compile(r"\d|(ii|iv|vi)$")


def near_duplicates(levels: Sequence[str]) -> list[list[str]]:
    """Groups of levels that differ only in punctuation, the order of a list, or one slip of the keys."""
    groups: dict[str, list[str]] = {}
    for level in levels:
        groups.setdefault(_skeleton(level), []).append(level)
    for skeleton in sorted(groups, key=len, reverse=True):
        twin = next((slip for slip in _slips(skeleton) if slip != skeleton and slip in groups), None)
        if twin is not None:
            groups[twin] += groups.pop(skeleton)
    return [group for group in groups.values() if len(group) > 1]


def _skeleton(level: str) -> str:
    if re.search(r"\d", level):
        return level.casefold().replace(" ", "")
    items = re.split(r"[,;/&]| and ", level.casefold())
    return ",".join(sorted(re.sub(r"(?<=\w)[-_](?=\w)|[\s.'\"\[\]()]", "", item) for item in items))


def _slips(text: str) -> Iterator[str]:
    """With a letter dropped, two swapped, or a short ending cut. A changed letter is often another word."""
    if not _SHORTEST_WORD_WITH_TYPOS <= len(text) <= _LONGEST_LEVEL_WITH_TYPOS or _NUMERAL.search(text):
        return
    # A first letter is spared, for "biotic" and "abiotic".
    for at in range(1, len(text)):
        if text[at].isalpha():
            yield text[:at] + text[at + 1 :]
            yield text[: at - 1] + text[at] + text[at - 1] + text[at + 1 :]
    if text.endswith(("al", "es")):
        yield text[:-2]
