"""Runs the analyses of a request: one, or a batch in which each stands or falls alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import click

from hohkit._core import __version__
from hohkit._parallel import thread_count
from hohkit._report import Report, Reportable

from .journal import Journal, digests
from .options import INPUT, OUTPUT, Request
from .outputs import Outcome, Outputs, batch_data, files_in, json_text
from .plan import Group, Plan
from .terminal import message_of, say, warnings_as_notes

Command = Callable[..., Report | Reportable]

_CONNECT_SECONDS = 10


def run_request(request: Request, command: Command) -> None:
    thread_count(request.jobs)
    outputs = Outputs(request.out, request.inputs())
    for path in request.values_of(OUTPUT):
        outputs.require_writable(path)
    with warnings_as_notes() as notes:
        plan = Plan(request)
    run = _Run(request, command, plan, outputs, notes)
    with _cluster(request.scheduler):
        if plan.is_batch:
            run.batch()
        else:
            run.single()


class _Run:
    def __init__(self, request: Request, command: Command, plan: Plan, outputs: Outputs, notes: list[str]):
        self.request, self.command, self.plan, self.outputs = request, command, plan, outputs
        #: What reading and choosing the data had to say, which holds for every analysis.
        self.notes = notes

    def single(self) -> None:
        try:
            outcome = self._analyse(*self.plan.analyses()[0], self.notes)
        except Exception:
            self._say_notes()
            raise
        self.outputs.finish_one(outcome)
        say(json_text(outcome.data) if self.request.as_json else outcome.text)
        self._say_written()

    def batch(self) -> None:
        request, analyses = self.request, self.plan.analyses()
        names = [self.plan.name(*analysis) for analysis in analyses]
        self.outputs.name_files(names)
        first = request.out[0] if request.out else None
        journal = Journal(first, is_folder=first in self.outputs.folders) if first else None
        self._say_notes()
        outcomes = []
        for number, (name, (response, group)) in enumerate(zip(names, analyses, strict=True), 1):
            heading = f"[{number}/{len(names)}] {name}"
            outcome = None
            if journal and not request.fresh:
                outcome = journal.recall(name, self._fingerprint(response, group))
            if outcome:
                say(f"{heading}: skipped, as it finished with the same data and settings.", err=True)
            else:
                outcome = self._attempt(response, group, journal)
            if outcome.error is not None:
                say(f"{heading} failed: {outcome.error}", err=True)
            elif not request.as_json and not say(f"{heading}\n{outcome.text}\n") and not request.out:
                return
            outcomes.append(outcome)

        title = f"{request.file.name}: {len(names):,} {'analysis' if len(names) == 1 else 'analyses'}"
        title += f" by {', '.join(request.by)}" if request.by else ""
        failed = [outcome.name for outcome in outcomes if outcome.error is not None]
        # A call that gave nothing must not replace the results of an earlier one.
        if len(failed) < len(outcomes):
            self.outputs.finish_batch(title, self.notes, outcomes)
            self._say_written()
        if request.as_json:
            say(json_text(batch_data(title, self.notes, outcomes)))
        if failed:
            raise ValueError(f"{len(failed):,} of {len(names):,} analyses failed: {', '.join(failed)}.")

    def _attempt(self, response: str | None, group: Group, journal: Journal | None) -> Outcome:
        try:
            outcome = self._analyse(response, group, [])
        except Exception as error:
            return Outcome(self.plan.name(response, group), error=message_of(error))
        if journal:
            journal.record(outcome, self._fingerprint(response, group))
        return outcome

    def _analyse(self, response: str | None, group: Group, shared_notes: list[str]) -> Outcome:
        request, name = self.request, self.plan.name(response, group)
        own_files = {
            option: self.outputs.own_path(path, name)
            for option, path in request.own.items()
            if request.types[option] is OUTPUT and path
        }
        with warnings_as_notes() as notes:
            result = self.command(self.plan.task(response, group), **{**request.own, **own_files})
            report = result if isinstance(result, Report) else result.report()
            labels = {**({"response": response} if response else {}), **group.values}
            report = replace(
                report,
                notes=list(dict.fromkeys([*report.notes, *notes, *shared_notes])),
                settings={**self._settings(response, group), **report.settings, **own_files},
            )
            outcome = self.outputs.render(report, name, labels)
        written = [str(path) for path in own_files.values() if path.exists()]
        return replace(outcome, files=outcome.files + written)

    def _settings(self, response: str | None, group: Group) -> dict[str, Any]:
        request = self.request
        typed = {
            "command": f"hohkit {request.command}",
            "file": request.file,
            "response": response,
            "positive": request.positive,
            "by": group.values,
            "where": request.where,
            "exclude": request.exclude,
            "keep": request.keep,
            "taxonomy": request.taxonomy,
            **request.reader,
            **request.abundance,
            **request.own,
            "seed": request.seed,
        }
        return {name: value for name, value in typed.items() if value not in (None, (), {})}

    def _fingerprint(self, response: str | None, group: Group) -> str:
        """Changes with all that can change this analysis's outputs, and not with --jobs or --scheduler."""
        others = set(self.plan.responses) - {response}
        cells = [item for item in group.digests.items() if item[0] not in others]
        parts = (self._shared_fingerprint, self._settings(response, group), self.plan.predictors, cells)
        return sha256(repr(parts).encode()).hexdigest()

    @cached_property
    def _shared_fingerprint(self) -> tuple[Any, ...]:
        taxonomy = self.plan.taxonomy
        inputs = digests(files_in(self.request.values_of(INPUT)))
        return __version__, self.request.out, inputs, None if taxonomy is None else taxonomy.to_dict()

    def _say_notes(self) -> None:
        for note in self.notes:
            say(f"Note: {note}", err=True)

    def _say_written(self) -> None:
        if self.request.out:
            say(f"Wrote {', '.join(map(str, self.request.out))}.", err=True)


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise click.ClickException("--scheduler needs Dask: pip install 'hohkit[dask]'.") from None
    from joblib import parallel_config

    with Client(address, timeout=_CONNECT_SECONDS), parallel_config(backend="dask"):
        yield
