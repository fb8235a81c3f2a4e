"""Remembers the finished analyses of a batch, so that a rerun can skip them."""

import json
from dataclasses import asdict
from hashlib import file_digest, sha256
from pathlib import Path

from hohkit._files import write_text

from .outputs import Outcome


class Journal:
    """One JSON file an analysis, in a hidden folder beside or within the first output."""

    def __init__(self, output: Path, *, is_folder: bool) -> None:
        self.folder = output / ".hohkit" if is_folder else output.with_name(f".{output.name}.hohkit")

    def recall(self, name: str, fingerprint: str) -> Outcome | None:
        """The outcome, if it came from the same data and settings and its files are as they were written."""
        try:
            record = json.loads(self._path(name).read_text(encoding="utf-8"))
            outcome = Outcome(**record["outcome"])
            intact = record["fingerprint"] == fingerprint and record["digests"] == digests(outcome.files)
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return outcome if intact else None

    def record(self, outcome: Outcome, fingerprint: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        record = {"fingerprint": fingerprint, "digests": digests(outcome.files), "outcome": asdict(outcome)}
        write_text(json.dumps(record), self._path(outcome.name))

    def _path(self, name: str) -> Path:
        return self.folder / f"{sha256(name.encode()).hexdigest()[:24]}.json"


def digests(paths: list[str] | list[Path]) -> list[str]:
    found = []
    for path in paths:
        with open(path, "rb") as file:
            found.append(file_digest(file, "sha256").hexdigest())
    return found
