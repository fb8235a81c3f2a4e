"""Where results go: the terminal, and the files that --out names."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from hohkit._base.files import write_csv, write_text
from hohkit._render.report import Report, as_data, as_text

from .index import Index
from .journal import is_intact
from .outcome import Outcome

_FIGURES = (".png", ".svg", ".pdf")
_SUFFIXES = (".html", ".htm", ".csv", ".json", *_FIGURES)
_PAGES = _SUFFIXES[:2]
_INDEX = "index.html"


class Outputs:
    """The files of one call. Names that cannot work are refused before any analysis runs."""

    def __init__(self, paths: Sequence[Path], inputs: Sequence[Path] = ()) -> None:
        self.inputs = inputs
        self.folders = [path for path in paths if path.is_dir() or not path.suffix]
        self.files = [path for path in paths if path not in self.folders]
        self.stems: dict[str, str] = {}
        for path in self.files:
            if path.suffix.lower() not in _SUFFIXES:
                raise ValueError(f"Cannot write {path}: the name must end in {', '.join(_SUFFIXES)}.")
        for path in filter(Path.is_file, self.folders):
            raise ValueError(
                f"Cannot write into {path}: it is a file, and a name without a suffix means a folder."
            )
        for path in [*self.files, *self.folders]:
            self.require_writable(path)

    def require_writable(self, path: Path) -> Path:
        if not path.parent.is_dir() and path.parent not in self.folders:
            raise ValueError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        if path.parent.is_dir() and not os.access(path if path.is_dir() else path.parent, os.W_OK):
            raise ValueError(f"Cannot write {path}: permission is denied.")
        if self.is_input(path):
            raise ValueError(f"Cannot write {path}: it is an input. Choose another name.")
        return path

    def is_input(self, path: Path) -> bool:
        return path.is_file() and any(path.samefile(source) for source in files_in(self.inputs))

    def figures(self) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in _FIGURES]

    def name_files(self, names: Iterable[str]) -> None:
        """Give each analysis a file name that is safe, and its own also where case is ignored."""
        taken = {Path(_INDEX).stem}
        for name in names:
            stem = re.sub(r"[^\w-]+", "_", name).strip("_-")[:60] or "result"
            if stem.casefold() in taken:
                stem += "-" + sha256(name.encode()).hexdigest()[:8]
            taken.add(stem.casefold())
            self.stems[name] = stem

    def own_path(self, path: Path, name: str) -> Path:
        """`path`, made particular to one analysis of a batch."""
        if path.parent in self.folders:
            path.parent.mkdir(exist_ok=True)
        return self.require_writable(path.with_stem(f"{path.stem}-{self.stems[name]}") if name else path)

    def render(self, report: Report, name: str = "", labels: dict[str, str] | None = None) -> Outcome:
        """Write the files that belong to one analysis, and return what the shared ones need of it."""
        key, table = next(iter(report.keyed_tables().items()), (None, pd.DataFrame()))
        outcome = Outcome(
            name, labels or {}, None, as_text(report), as_data(report), "", key, [*map(str, table.columns)]
        )
        if self.folders or any(path.suffix.lower() in _PAGES for path in self.files):
            from hohkit._render.report.html import article

            outcome = replace(outcome, article=article(report))
        self._draw(report, name)
        for path in self._folder_files(outcome):
            path.parent.mkdir(exist_ok=True)
            _write_one(outcome, self.require_writable(path))
        return outcome

    def _folder_files(self, outcome: Outcome) -> list[Path]:
        stem, suffixes = self.stems.get(outcome.name, "result"), [".html", ".json", ".csv"]
        return [
            folder / (stem + suffix)
            for folder in self.folders
            for suffix in suffixes[: 2 + bool(outcome.table)]
        ]

    def _draw(self, report: Report, name: str) -> None:
        paths = [self.own_path(path, name) for path in self.figures()]
        if not paths:
            return
        from hohkit._render.figures import finish, notice

        figure = report.main_figure()
        # An older figure of the same name must not pass for this result.
        picture = figure.draw() if figure else notice("\n".join(report.findings) or report.title)
        for path in paths:
            finish(picture, path)

    def finish_one(self, outcome: Outcome) -> None:
        for path in self.files:
            if path.suffix.lower() not in _FIGURES:
                _write_one(outcome, path)

    def restore(self, outcome: Outcome) -> None:
        """Write again what another command has written over, so that the index links to its own results."""
        for path in self._folder_files(outcome):
            if str(path) in outcome.files and not is_intact(path, outcome.files[str(path)]):
                _write_one(outcome, path)

    def finish_batch(self, index: Index) -> None:
        for path in self.files:
            suffix = path.suffix.lower()
            if suffix in _PAGES:
                self._write_contents(index, path, embedded=True)
            elif suffix == ".json":
                write_text(json_text(index.data()), path)
            elif suffix == ".csv":
                write_csv(index.rows(), path)
        for folder in self.folders:
            folder.mkdir(exist_ok=True)
            self._write_contents(index, self.require_writable(folder / _INDEX), embedded=False)

    def _write_contents(self, index: Index, path: Path, *, embedded: bool) -> None:
        from hohkit._render.report.html import Entry, collection, page

        entries = [
            Entry(
                outcome.name,
                index.summary(outcome),
                outcome.article if embedded else "",
                "" if embedded else f"{self.stems[outcome.name]}.html",
                failed=outcome.error is not None,
                verdict=index.verdict(outcome),
                survives=outcome.name in index.standings and index.standings[outcome.name].survives,
                cautions=outcome.data.get("cautions", ()),
            )
            for outcome in index.outcomes
        ]
        body = collection(index.title, index.notes, entries, index.findings(), index.figure())
        write_text(page(index.title, body), path)


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Each path that is a file, and the files in each that is a folder."""
    found = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    return [file for file in found if file.is_file()]


def json_text(data: dict[str, Any]) -> str:
    return json.dumps(data, indent=2, allow_nan=False)


def _write_one(outcome: Outcome, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        write_csv(outcome.rows(), path)
    elif suffix == ".json":
        write_text(json_text(outcome.data), path)
    else:
        from hohkit._render.report.html import page

        write_text(page(outcome.data["title"], outcome.article), path)
