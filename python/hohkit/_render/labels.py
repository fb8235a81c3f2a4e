"""Users' names as labels: fit for XML, short enough for their place, and still told apart."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise
from os.path import commonprefix

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NO_CHARACTERS = re.compile("[\ud800-\udfff\ufffe\uffff]")
# No label holds more, however long its name.
_MOST_LETTERS = 4000

#: Whether a text has room.
Fits = Callable[[str], bool]


def printable(text: object) -> str:
    """Without the control characters and broken code points that no font draws and XML forbids."""
    return _NO_CHARACTERS.sub("\ufffd", _CONTROLS.sub(" ", str(text)))


def short_labels(names: Iterable[Hashable], width: int, most_lines: int = 1) -> list[str]:
    """The names of one figure, each in a few lines of `width` characters. See `shortened`."""
    labels = shortened(names, lambda text: len(textwrap.wrap(text, width)) <= most_lines)
    return [textwrap.fill(label, width) for label in labels]


def shortened(names: Iterable[Hashable], fits: Fits, *, roomy: bool = False) -> list[str]:
    """A label that `fits` for each name. Different names get different labels.

    A long name keeps its start and its end, and also the parts that set it apart if those do not. Names that
    still look alike, such as two that differ only in their spaces, are numbered. With `roomy`, those parts
    are always kept, so that two rules on different long names do not seem to differ only in their numbers.
    """
    names = list(names)
    texts = {name: " ".join(printable(name).split()) for name in names}
    labels = {name: _elided(text, [], fits) for name, text in texts.items()}
    cut = [name for name in texts if labels[name] != texts[name]]
    for alike in [cut] if roomy else _sharing(labels):
        differences = _differences([texts[name] for name in alike])
        labels |= {name: _elided(texts[name], differences[texts[name]], fits) for name in alike}
    for alike in _sharing(labels):
        number = 1
        for name in alike[1:]:
            taken = set(labels.values())
            while labels[name] in taken:
                number += 1
                labels[name] = _elided(texts[name], [], fits, f" ({number})")
    return [labels[name] for name in names]


def _sharing(labels: dict[Hashable, str]) -> list[list[Hashable]]:
    owners = defaultdict(list)
    for name, label in labels.items():
        owners[label].append(name)
    return [names for names in owners.values() if len(names) > 1]


def _differences(texts: list[str]) -> dict[str, list[int]]:
    """For each text, the positions at which it first departs from each of the others."""
    ordered = sorted(set(texts))
    # In order, two texts share as much as the least that any neighbours between them share.
    shared = [len(commonprefix(pair)) for pair in pairwise(ordered)]  # noqa: RUF071 (these are no paths)
    found = {}
    for place, text in enumerate(ordered):
        positions = set()
        for outwards in shared[place:], shared[:place][::-1]:
            least = len(text)
            positions |= {least := min(least, count) for count in outwards}
        found[text] = sorted(positions)
    return found


def _elided(text: str, positions: list[int], fits: Fits, ending: str = "") -> str:
    """As much as fits of the start, of the end, and around each position."""

    def keeping(reach: int) -> str:
        spans = [(at - reach // 3, at + reach) for at in positions]
        edge = max(reach // 2, 1) if positions else reach
        label, end = "", 0
        for start, stop in sorted([(0, edge), *spans, (len(text) - edge, len(text))]):
            # An ellipsis for a single letter saves nothing.
            label += text[end:stop] if start <= end + 1 else "…" + text[start:stop]
            end = max(end, stop)
        return label + ending

    if len(text) <= _MOST_LETTERS and fits(text + ending):
        return text + ending
    while positions and not fits(keeping(1)):
        positions = positions[1:]
    low, high = 1, min(len(text), _MOST_LETTERS // 2)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(keeping(middle)) else (low, middle)
    return keeping(low)
