"""`hohkit demo`: each method on simulated data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .frame.options import output_options, running_options
from .frame.terminal import errors_as_messages, say, warnings_as_notes

if TYPE_CHECKING:
    from hohkit._render.report import Report

_TITLE = "hohkit on simulated data"
_NOTES = ["All data here are simulated. Each analysis ends with the truth that it should find."]


@click.command(params=[*output_options(), *running_options()])
def demo(out: tuple[Path, ...], as_json: bool, seed: int, jobs: int) -> None:
    """See each method at work on simulated data."""
    from dataclasses import replace

    from .frame.index import Index
    from .frame.outputs import Outputs, json_text

    examples = {
        "Hierarchy of hypotheses": _hierarchy,
        "Hierarchy of effect sizes": _effects,
        "Decision network": _network,
        "Species distribution": _species,
    }
    with errors_as_messages():
        outputs, outcomes = Outputs(out), []
        outputs.name_files(examples)
        for number, (name, example) in enumerate(examples.items(), 1):
            with warnings_as_notes() as notes:
                report, truth = example(seed, random_state=seed, n_jobs=jobs)
                report = replace(report, notes=[*report.notes, *notes, f"The simulated truth: {truth}."])
                outcomes.append(outputs.render(report, name, {"analysis": name}))
            if not as_json:
                say(f"[{number}/{len(examples)}] {name}\n{outcomes[-1].text}\n")
        index = Index(_TITLE, _NOTES, outcomes, related=False)
        outputs.finish_batch(index)
    if as_json:
        say(json_text(index.data()))
    written = f"Wrote {', '.join(map(str, out))}."
    say(written if out else "For the figures, run: hohkit demo --out demo.html", err=True)


def _hierarchy(seed: int, **run: Any) -> tuple["Report", str]:
    from hohkit import datasets, machine_hoh

    evidence = datasets.make_evidence(random_state=seed)
    hierarchy = machine_hoh(evidence, study="Article", **run)
    return hierarchy.report(), "support is rare in fresh water, and elsewhere depends on Method"


def _effects(seed: int, **run: Any) -> tuple["Report", str]:
    from hohkit import datasets, machine_hoh

    table = datasets.make_effects(raw=True, random_state=seed)
    hierarchy = machine_hoh(table, study="Article", measure="ROM", **run)
    return (
        hierarchy.report(),
        "the log response ratio is 0.1, plus 0.35 in a greenhouse and 0.2 at high Nitrogen",
    )


def _network(seed: int, **run: Any) -> tuple["Report", str]:
    from hohkit import ConditionalForestClassifier, datasets, explain

    data = datasets.make_interactions(random_state=seed)
    forest = ConditionalForestClassifier(**run).fit(data.X, data.y)
    return explain(forest, data.X, data.y, **run).report(), _truth(data)


def _species(seed: int, **run: Any) -> tuple["Report", str]:
    from hohkit import datasets, sdm

    data = datasets.make_occurrences(random_state=seed)
    found = sdm.analyse(data.X.join(data.y), response=data.y.name, terms="quadratic", n_models=1000, **run)
    return found.report(), _truth(data)


def _truth(data: Any) -> str:
    return f"{data.y.name} is 1 when {'; or '.join(data.rules)}"
