"""Remembers the finished analyses of a batch, so that a rerun can skip them."""

import json
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from hohkit._base.files import digest_of, write_text

from .outcome import Outcome


class Journal:
    """One JSON file an analysis, in the hidden folder of the first output."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def recall(self, name: str, fingerprint: str) -> Outcome | None:
        """The outcome, if it came from the same data and settings and its files are as they were written."""
        try:
            record = json.loads(self.path(name).read_text(encoding="utf-8"))
            outcome = Outcome(**record["outcome"])
            intact = all(is_intact(Path(file), digest) for file, digest in outcome.files.items())
            return outcome if intact and record["fingerprint"] == fingerprint else None
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def record(self, outcome: Outcome, fingerprint: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_text(
            json.dumps({"fingerprint": fingerprint, "outcome": asdict(outcome)}), self.path(outcome.name)
        )

    def path(self, name: str) -> Path:
        return self.folder / f"{sha256(name.encode(errors='replace')).hexdigest()[:24]}.json"


def is_intact(path: Path, digest: str) -> bool:
    return path.is_file() and digest_of(path) == digest
