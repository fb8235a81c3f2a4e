"""Keeps a stray quotation mark, as in 5" pipe, from swallowing cells and rows."""

import csv
import re
import warnings
from statistics import median_high

import numpy as np

from hohkit._base.checks import listing


def with_strays_quoted(text: str, separator: str) -> str:
    """The text, in which each cell that merely begins with a quotation mark is quoted properly."""
    if '"' not in text or _all_paired(text, separator):
        return text
    ends = f"\n{re.escape(separator)}"
    opening = re.compile(
        rf'"(?:(?<![^{ends}]")|(?<=[{ends}] "))(?:(?P<inside>(?:[^"]++|"")*+)"(?P<tail>[^{ends}]*))?'
    )
    cell, head = re.compile(f"[^{ends}]*"), [*filter(None, text[:100_000].split("\n", 30)[:30])]
    records = csv.reader(head, delimiter=separator, skipinitialspace=True)
    usual = max(
        median_high(len(record) - 1 for record in records),
        median_high(_unquoted(line).count(separator) for line in head),
    )
    # A comma before a space is prose, unless this file puts a space after every separator.
    is_padded = all(line.count(separator) == line.count(f"{separator} ") for line in head)
    prose = f"{separator} " if separator in ",;" and not is_padded else "\0"

    def is_stray(quote: re.Match[str]) -> bool:
        if (inside := quote["inside"]) is None:
            return True
        closes = not quote["tail"].strip()
        if "\n" not in inside and (separator not in inside or (closes and separator != "\t")):
            return not closes
        # The lines that a true quotation spans are no whole rows by themselves.
        before = text[text.rfind("\n", 0, quote.start()) + 1 : quote.start()]
        after = text[quote.end() : text.index("\n", quote.end())]
        lines = filter(None, f"{_unquoted(before)}{inside}{_unquoted(after)}".split("\n"))
        gaps = [line.count(separator) - line.count(prose) for line in lines]
        if "\n" not in inside:
            return gaps == [usual] and '"' not in before + after
        return not closes or sum(gap >= usual > 0 for gap in gaps) > len(gaps) / 2

    pieces, strays, done, position = [], [], 0, 0
    while quote := opening.search(text, position):
        position = quote.end()
        if is_stray(quote):
            strays.append(stray := next(cell.finditer(text, quote.start()))[0])
            pieces += [text[done : quote.start()], '"', stray.replace('"', '""'), '"']
            done = position = quote.start() + len(stray)
    if strays:
        shown = listing([stray[:40] for stray in strays], 3)
        warnings.warn(f"Took as text the stray quotation mark that begins {shown}.", stacklevel=2)
    return "".join([*pieces, text[done:]])


def _unquoted(line: str) -> str:
    return re.sub('"[^"]*"', "", line)


def _all_paired(text: str, separator: str) -> bool:
    """Whether each quotation closes at the end of a cell, with no line end or tab in it."""
    codes = np.frombuffer(text.encode(), np.uint8)
    quotes, breaks = np.flatnonzero(codes == ord('"')), np.flatnonzero(codes <= ord("\n"))
    after = codes[quotes[1::2] + 1]
    closed = (after == ord(separator)) | (after == ord("\n")) | (after == ord('"'))
    return bool(closed.all()) and not (np.searchsorted(quotes, breaks) % 2).any()
