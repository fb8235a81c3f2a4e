"""Lists the files that batches wrote for one output, so that a rerun can remove those that no longer hold."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from hohkit._base.files import write_text


@dataclass(frozen=True)
class Call:
    """One run of a batch."""

    command: str
    #: Digests of the words that chose its file and its analyses, and of the contents of its inputs.
    choice: str
    inputs: str


@dataclass(frozen=True)
class Entry:
    call: Call
    analysis: str
    #: From the ledger's folder, so that it still holds when that is moved.
    file: str
    digest: str
    #: False for a file that lies in an output folder, but that another option asked for.
    is_own: bool


class Ledger:
    """One line a file, in a hidden folder within or beside the output. The last line about a file holds."""

    def __init__(self, output: Path, *, is_folder: bool) -> None:
        self.output, self.is_folder = output, is_folder
        self.folder = output if is_folder else output.parent
        self.hidden = self.folder / (".hohkit" if is_folder else f".{output.name}.hohkit")
        self._path = self.hidden / "files.jsonl"

    def covers(self, file: Path) -> bool:
        if file.parent == self.hidden:
            return True
        # An analysis may have a folder of its own, as for its maps.
        if not self.is_folder and not self.output.suffix and file.parent.parent == self.folder:
            file = file.parent
        return file.parent == self.folder and (self.is_folder or file.name.startswith(f"{self.output.stem}-"))

    def entries(
        self, call: Call, analysis: str, files: Mapping[str, str], others: list["Ledger"]
    ) -> list[Entry]:
        """Those of an analysis's files that are this output's."""

        def is_own(file: Path) -> bool:
            return not self.is_folder or not any(
                other.covers(file) for other in others if not other.is_folder
            )

        return [
            Entry(call, analysis, file.relative_to(self.folder).as_posix(), digest, is_own(file))
            for name, digest in files.items()
            if self.covers(file := Path(name))
        ]

    def _read(self) -> list[Entry]:
        found = []
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            # A line may have been cut short by a full disk.
            with suppress(ValueError, KeyError, TypeError):
                fields = json.loads(line)
                entry = Entry(**{**fields, "call": Call(**fields["call"])})
                if self.covers(self.folder / entry.file):
                    found.append(entry)
        return found

    def earlier(self, call: Call, analyses: Collection[str]) -> list[Entry]:
        """What earlier runs of this batch wrote: those of the same words, or with an analysis in common."""
        entries = self._read()
        # Also by the lines that this run has superseded.
        choices = {
            call.choice,
            *(
                entry.call.choice
                for entry in entries
                if entry.analysis in analyses and entry.call.command == call.command
            ),
        }
        latest = {entry.file: entry for entry in entries}.values()
        return [
            entry for entry in latest if entry.call.command == call.command and entry.call.choice in choices
        ]

    def add(self, entries: list[Entry]) -> None:
        """At once, so that a run that is interrupted can still be cleared up after."""
        if entries:
            self.hidden.mkdir(parents=True, exist_ok=True)
            with suppress(OSError), self._path.open("a", encoding="ascii") as file:
                file.write(_lines(entries))

    def rewrite(self, present: list[Entry]) -> None:
        entries = {entry.file: entry for entry in self._read() + present}
        if entries:
            self.hidden.mkdir(parents=True, exist_ok=True)
            write_text(_lines(e for e in entries.values() if (self.folder / e.file).exists()), self._path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for any other command that is finishing here, on disks that have locks."""
        if sys.platform == "win32" or not self.hidden.is_dir():
            yield
            return
        import fcntl

        handle = os.open(self.hidden, os.O_RDONLY)
        try:
            with suppress(OSError):
                fcntl.flock(handle, fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)


def _lines(entries: Iterable[Entry]) -> str:
    return "".join(f"{json.dumps(asdict(entry))}\n" for entry in entries)
