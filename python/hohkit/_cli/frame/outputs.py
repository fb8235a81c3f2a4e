"""Where results go: the terminal, and the files that --out names."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from hohkit._files import write_csv, write_text
from hohkit._report import Report, as_data, as_text

_FIGURES = (".png", ".svg", ".pdf")
_SUFFIXES = (".html", ".htm", ".csv", ".json", *_FIGURES)
_PAGES = _SUFFIXES[:2]
_INDEX = "index.html"
_SHORT_FINDING = 100


@dataclass(frozen=True)
class Outcome:
    """An analysis in every form that is still needed once it has run. All of it can be stored as JSON."""

    name: str
    #: Its response and group, which set its rows apart in a table of the whole batch.
    labels: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    text: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    article: str = ""
    #: The key of its main table in `data`, and that table's columns.
    table: str | None = None
    columns: list[str] = field(default_factory=list)
    #: The files that were written for it alone.
    files: list[str] = field(default_factory=list)

    def rows(self) -> pd.DataFrame:
        return pd.DataFrame(self.data.get(self.table or "", []), columns=self.columns, dtype=object)


class Outputs:
    """The files of one call. Names that cannot work are refused before any analysis runs."""

    def __init__(self, paths: Sequence[Path], inputs: Sequence[Path] = ()) -> None:
        self.inputs = inputs
        self.folders = [path for path in paths if path.is_dir() or not path.suffix]
        self.files = [path for path in paths if path not in self.folders]
        self._stems: dict[str, str] = {}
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
        if path.is_file() and any(path.samefile(source) for source in files_in(self.inputs)):
            raise ValueError(f"Cannot write {path}: it is an input. Choose another name.")
        return path

    def name_files(self, names: Iterable[str]) -> None:
        """Give each analysis a file name that is safe, and its own also where case is ignored."""
        taken = {Path(_INDEX).stem}
        for name in names:
            stem = re.sub(r"[^\w-]+", "_", name).strip("_-")[:60] or "result"
            if stem.casefold() in taken:
                stem += "-" + sha256(name.encode()).hexdigest()[:8]
            taken.add(stem.casefold())
            self._stems[name] = stem

    def own_path(self, path: Path, name: str) -> Path:
        """`path`, made particular to one analysis of a batch."""
        return self.require_writable(path.with_stem(f"{path.stem}-{self._stems[name]}") if name else path)

    def render(self, report: Report, name: str = "", labels: dict[str, str] | None = None) -> Outcome:
        """Write the files that belong to one analysis, and return what the shared ones need of it."""
        key, table = next(iter(report.keyed_tables().items()), (None, pd.DataFrame()))
        outcome = Outcome(
            name, labels or {}, None, as_text(report), as_data(report), "", key, [*map(str, table.columns)]
        )
        if self.folders or any(path.suffix.lower() in _PAGES for path in self.files):
            from hohkit._report.html import article

            outcome = replace(outcome, article=article(report))
        written = self._draw(report, name)
        for folder in self.folders:
            folder.mkdir(exist_ok=True)
            for suffix in (".html", ".json", *([".csv"] if key else [])):
                written.append(self.require_writable(folder / f"{self._stems.get(name, 'result')}{suffix}"))
                _write_one(outcome, written[-1])
        return replace(outcome, files=[str(path) for path in written])

    def _draw(self, report: Report, name: str) -> list[Path]:
        paths = [self.own_path(path, name) for path in self.files if path.suffix.lower() in _FIGURES]
        if not paths:
            return []
        from hohkit._figures import finish, notice

        figure = report.main_figure()
        # An older figure of the same name must not pass for this result.
        picture = figure.draw() if figure else notice("\n".join(report.findings) or report.title)
        for path in paths:
            finish(picture, path)
        return paths

    def finish_one(self, outcome: Outcome) -> None:
        for path in self.files:
            if path.suffix.lower() not in _FIGURES:
                _write_one(outcome, path)

    def finish_batch(self, title: str, notes: Sequence[str], outcomes: Sequence[Outcome]) -> None:
        for path in self.files:
            suffix = path.suffix.lower()
            if suffix in _PAGES:
                self._write_contents(title, notes, outcomes, path, embedded=True)
            elif suffix == ".json":
                write_text(json_text(batch_data(title, notes, outcomes)), path)
            elif suffix == ".csv":
                write_csv(_all_rows(outcomes), path)
        for folder in self.folders:
            folder.mkdir(exist_ok=True)
            index = self.require_writable(folder / _INDEX)
            self._write_contents(title, notes, outcomes, index, embedded=False)

    def _write_contents(
        self, title: str, notes: Sequence[str], outcomes: Sequence[Outcome], path: Path, *, embedded: bool
    ) -> None:
        from hohkit._report.html import Entry, collection, page

        entries = [
            Entry(
                outcome.name,
                outcome.error or _summary(outcome.data["findings"]),
                outcome.article if embedded else "",
                "" if embedded else f"{self._stems[outcome.name]}.html",
                failed=outcome.error is not None,
            )
            for outcome in outcomes
        ]
        write_text(page(title, collection(title, notes, entries)), path)


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Each path that is a file, and the files in each that is a folder."""
    found = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    return [file for file in found if file.is_file()]


def json_text(data: dict[str, Any]) -> str:
    return json.dumps(data, indent=2, allow_nan=False)


def batch_data(title: str, notes: Sequence[str], outcomes: Sequence[Outcome]) -> dict[str, Any]:
    results = [{"name": outcome.name, "error": outcome.error, **outcome.data} for outcome in outcomes]
    return {"title": title, "notes": list(notes), "results": results}


def _summary(findings: list[str]) -> str:
    """The first finding, and the second if the first is short."""
    return " ".join(findings[: 1 if findings and len(findings[0]) > _SHORT_FINDING else 2])


def _write_one(outcome: Outcome, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        write_csv(outcome.rows(), path)
    elif suffix == ".json":
        write_text(json_text(outcome.data), path)
    else:
        from hohkit._report.html import page

        write_text(page(outcome.data["title"], outcome.article), path)


def _all_rows(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    tables = []
    for outcome in outcomes:
        rows = outcome.rows()
        for position, (name, value) in enumerate(outcome.labels.items()):
            rows.insert(position, f"by {name}" if name in rows else name, value)
        tables.append(rows)
    return pd.concat(tables)
