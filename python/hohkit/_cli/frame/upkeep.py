"""Keeps a batch's outputs in step with its latest run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hohkit._base.checks import listing

from .journal import is_intact
from .ledger import Call, Entry, Ledger
from .outputs import Outputs


class Upkeep:
    """Notes each file that a run writes, and at its end removes what earlier runs of the batch left over."""

    def __init__(self, call: Call, analyses: Sequence[str], paths: Sequence[Path], outputs: Outputs) -> None:
        self.call, self.analyses, self.outputs = call, set(analyses), outputs
        self.ledgers = [Ledger(path, is_folder=path in outputs.folders) for path in paths]
        self._present: dict[Ledger, list[Entry]] = {ledger: [] for ledger in self.ledgers}
        self._finished: set[str] = set()
        self._unwritten: set[str] = set()

    def note(self, analysis: str, files: Mapping[str, str], *, finished: bool) -> None:
        for ledger in self.ledgers:
            entries = ledger.entries(self.call, analysis, files, self.ledgers)
            ledger.add(entries)
            self._present[ledger] += entries if finished else []
        if finished:
            self._finished.add(analysis)

    def spare(self, analysis: str) -> None:
        """Its files could not be written, so the old ones stay."""
        self._unwritten.add(analysis)

    def has_news(self) -> bool:
        """A run in which all failed replaces nothing, unless the data have changed: it may be a mere typo."""
        if self._finished or self._unwritten:
            return bool(self._finished)
        earlier = (entry for ledger in self.ledgers for entry in ledger.earlier(self.call, self.analyses))
        return any(entry.call.inputs != self.call.inputs for entry in earlier)

    @contextmanager
    def alone(self) -> Iterator[None]:
        with ExitStack() as stack:
            # In one order, so that two commands cannot each wait for the other.
            for _, ledger in sorted({each.hidden.resolve(): each for each in self.ledgers}.items()):
                stack.enter_context(ledger.locked())
            yield

    def clear(self) -> list[str]:
        """Removes the outdated files that are still as they were written, and returns messages."""
        removed, changed = set(), set()
        for ledger, present in self._present.items():
            current = {entry.file for entry in present}
            for entry in ledger.earlier(self.call, self.analyses):
                path = ledger.folder / entry.file
                holds = entry.file in current or (entry.analysis in self._finished and not entry.is_own)
                if holds or entry.analysis in self._unwritten or not path.exists():
                    continue
                if path.parent == ledger.hidden:
                    path.unlink()
                elif is_intact(path, entry.digest) and not self.outputs.is_input(path):
                    path.unlink()
                    removed.add(str(path))
                else:
                    changed.add(str(path))
            ledger.rewrite(present)
        return [
            f"{what}: {listing(sorted(paths))}."
            for what, paths in [
                ("Removed results that no longer hold", removed),
                ("These no longer hold, but were kept as they have been changed or are inputs", changed),
            ]
            if paths
        ]
