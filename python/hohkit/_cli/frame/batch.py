"""Runs the analyses of a request: one, or a batch in which each stands or falls alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import click

from hohkit._base.files import digest_of, recording
from hohkit._base.parallel import thread_count
from hohkit._core import __version__
from hohkit._render.report import Report, Reportable

from .flags import in_flags
from .index import Index
from .journal import Journal
from .ledger import Call
from .outcome import Outcome
from .outputs import Outputs, files_in, json_text
from .plan import Group, Plan
from .request import INPUT, OUTPUT, Request
from .saving import save_result
from .terminal import message_of, say, warnings_as_notes
from .upkeep import Upkeep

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
        # The outputs with a file for each analysis, and the first, which holds the journal.
        kept = [*request.out[:1], *self.outputs.folders, *self.outputs.figures(), *request.values_of(OUTPUT)]
        upkeep = Upkeep(self._call(), names, list(dict.fromkeys(kept)), self.outputs)
        journal = Journal(upkeep.ledgers[0].hidden) if request.out else None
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
                outcome = self._attempt(response, group, journal, upkeep)
            # A record is removed whatever it holds, so it needs no digest.
            record = {str(journal.path(name)): ""} if journal and outcome.error is None else {}
            upkeep.note(name, outcome.files | record, finished=outcome.error is None)
            if outcome.error is not None:
                say(f"{heading} failed: {outcome.error}", err=True)
            elif not request.as_json and not say(f"{heading}\n{outcome.text}\n") and not upkeep.ledgers:
                return
            outcomes.append(outcome)
        self._finish(outcomes, upkeep)

    def _finish(self, outcomes: list[Outcome], upkeep: Upkeep) -> None:
        request, count = self.request, len(outcomes)
        title = f"{request.file.name}: {count:,} {'analysis' if count == 1 else 'analyses'}"
        index = Index(title + (f" by {', '.join(request.by)}" if request.by else ""), self.notes, outcomes)
        if upkeep.has_news():
            with upkeep.alone():
                for outcome in outcomes:
                    if outcome.error is None:
                        self.outputs.restore(outcome)
                self.outputs.finish_batch(index)
                for message in upkeep.clear():
                    say(message, err=True)
            self._say_written()
        if request.as_json:
            say(json_text(index.data()))
        elif findings := index.findings():
            say("\n".join([index.title, *findings]))
        if failed := [outcome.name for outcome in outcomes if outcome.error is not None]:
            raise ValueError(f"{len(failed):,} of {count:,} analyses failed: {', '.join(failed)}.")

    def _attempt(
        self, response: str | None, group: Group, journal: Journal | None, upkeep: Upkeep
    ) -> Outcome:
        with recording() as writes:
            try:
                outcome = self._analyse(response, group, [])
            except Exception as error:
                outcome = Outcome(self.plan.name(response, group), error=message_of(error))
        outcome = replace(outcome, files={str(path): digest for path, digest in writes.digests.items()})
        if writes.failed:
            upkeep.spare(outcome.name)
        if journal and outcome.error is None:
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
            task, options = self.plan.task(response, group), {**request.own, **own_files}
            path, with_data = options.pop("save"), bool(options.pop("with_data"))
            result = self.command(task, **options)
            report = result if isinstance(result, Report) else result.report()
            if path:
                save_result(
                    result if report.result is None else report.result, path, with_data, request, task
                )
            labels = {**({"response": response} if response else {}), **group.values}
            report = replace(
                report,
                findings=list(map(in_flags, report.findings)),
                cautions=list(map(in_flags, report.cautions)),
                notes=list(dict.fromkeys([*map(in_flags, report.notes), *notes, *shared_notes])),
                settings={**self._settings(response, group), **report.settings, **own_files},
            )
            return self.outputs.render(report, name, labels)

    def _settings(self, response: str | None, group: Group) -> dict[str, Any]:
        request = self.plan.request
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
        stem = self.outputs.stems[self.plan.name(response, group)]
        return _digest(
            self._shared_fingerprint, self._settings(response, group), self.plan.predictors, cells, stem
        )

    @cached_property
    def _shared_fingerprint(self) -> tuple[Any, ...]:
        taxonomy = self.plan.taxonomy
        inputs = list(map(digest_of, files_in(self.request.values_of(INPUT))))
        return __version__, self.request.out, inputs, None if taxonomy is None else taxonomy.to_dict()

    def _call(self) -> Call:
        request = self.request
        choice = _digest(request.file.resolve(), request.responses, request.by, request.where)
        is_kept = bool(request.out or request.values_of(OUTPUT))
        return Call(request.command, choice, _digest(*map(digest_of, files_in(request.inputs() * is_kept))))

    def _say_notes(self) -> None:
        for note in self.notes:
            say(f"Note: {note}", err=True)

    def _say_written(self) -> None:
        if self.request.out:
            say(f"Wrote {', '.join(map(str, self.request.out))}.", err=True)


def _digest(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise click.ClickException("--scheduler needs Dask: pip install distributed.") from None
    from joblib import parallel_config

    with Client(address, timeout=_CONNECT_SECONDS), parallel_config(backend="dask"):
        yield
