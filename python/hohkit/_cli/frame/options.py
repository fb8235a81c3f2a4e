"""The options that commands share. This module loads with --help, so it imports nothing heavy."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click import Option

from .request import INPUT, OUTPUT, Request, Uses
from .terminal import errors_as_messages

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _Analysis(click.Command):
    """A command whose help lists its options under headings."""

    headings: dict[str, list[click.Parameter]]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in self.headings.items():
            if records := [record for option in options if (record := option.get_help_record(ctx))]:
                with formatter.section(heading):
                    formatter.write_dl(records)


def analysis(
    *, needs_response: bool = True, positive: bool = False, abundance: bool = False, uses: Uses | None = None
) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a command of `function(task, **own_options)`, below which its `click.option`s stand.

    `positive` adds --positive, and `abundance` adds --metadata, --taxonomy and the options for taxa. `uses`
    is for a command that may need other columns than the predictors and those that its options name.
    """

    def decorate(function: Callable[..., Any]) -> click.Command:
        command = click.command(cls=_Analysis)(function)
        own, reader, taxa = command.params, reader_options(), abundance_options() if abundance else []
        saving = _saving_options()
        command.headings = {
            "Data": _data_options(needs_response, positive),
            "Analysis": own,
            "Output": [*output_options(), *saving],
            "Running": running_options() + _batch_options(),
            "Abundance tables": taxa,
            "Reading FILE (needed only where a message asks for it)": reader,
        }
        shared = [option for options in command.headings.values() for option in options]
        command.params = [click.Argument(["file"], type=INPUT if abundance else _FILE), *shared]

        def run(**typed: Any) -> None:
            from .batch import run_request

            request = Request(
                command=function.__name__,
                own={str(option.name): typed[str(option.name)] for option in [*own, *saving]},
                types={str(option.name): option.type for option in [*own, *saving]},
                uses=uses,
                reader=given(reader, typed),
                abundance=given((option for option in taxa if option.name != "taxonomy"), typed),
                **{
                    entry.name: typed[entry.name]
                    for entry in fields(Request)
                    if entry.name in typed and all(option.name != entry.name for option in own)
                },
            )
            with errors_as_messages():
                run_request(request, function)

        command.callback = run
        return command

    return decorate


def given(options: Iterable[click.Parameter], typed: dict[str, Any]) -> dict[str, Any]:
    values = {str(option.name): typed[str(option.name)] for option in options}
    return {name: value for name, value in values.items() if value is not None and value != ()}


def _repeatable(*names: str, metavar: str, help: str, **details: Any) -> Option:
    return Option(names, multiple=True, metavar=metavar, help=f"{help} Repeatable.", **details)


def _data_options(needs_response: bool, positive: bool) -> list[click.Parameter]:
    response = _repeatable(
        "--response",
        "responses",
        metavar="COLUMN",
        required=needs_response,
        help="The outcome. Several, or a pattern such as 'sp_*', give one analysis each.",
    )
    level = Option(["--positive"], metavar="LEVEL", help="The level of the response that is of interest.")
    return [
        response,
        *([level] if positive else []),
        _repeatable("--exclude", metavar="COLUMN", help="No predictor: a column or a pattern."),
        _repeatable(
            "--keep",
            metavar="COLUMN",
            help="A predictor, though it looks like an identifier or is in the metadata.",
        ),
        _repeatable("--where", metavar="CONDITION", help="Only rows such as 'Habitat=Marine' or 'Age>=18'."),
        _repeatable("--by", metavar="COLUMN", help="One analysis for each value of this column."),
    ]


def output_options() -> list[click.Parameter]:
    return [
        _repeatable(
            "--out",
            metavar="PATH",
            type=click.Path(path_type=Path),
            help="Write the report (.html), the main figure (.png, .svg, .pdf), the main table (.csv), "
            "the data (.json), or a folder with files for each analysis.",
        ),
        Option(["--json", "as_json"], is_flag=True, help="Print JSON for scripts."),
    ]


def running_options() -> list[click.Parameter]:
    return [
        Option(["--seed"], type=click.IntRange(0), metavar="N", default=0, help="Seed of every random step."),
        Option(["--jobs"], type=int, metavar="N", default=-1, help="Threads; -1 is all cores."),
    ]


def _saving_options() -> list[click.Parameter]:
    return [
        Option(["--save"], type=OUTPUT, help="Save the model, for `hohkit predict` and `hohkit.load`."),
        Option(["--with-data"], is_flag=True, default=None, help="Keep the rows of FILE in the saved model."),
    ]


def _batch_options() -> list[click.Parameter]:
    return [
        Option(["--scheduler"], metavar="ADDRESS", help="Compute on the Dask cluster at this address."),
        Option(["--fresh"], is_flag=True, help="Also rerun the analyses of a batch that have finished."),
    ]


def abundance_options() -> list[click.Parameter]:
    return [
        Option(
            ["--metadata"],
            type=_FILE,
            help="A table of the samples. FILE, or a folder of reports, then holds their abundances.",
        ),
        Option(["--sample-column"], metavar="COLUMN", help="The metadata's column of sample identifiers."),
        Option(
            ["--same-order"],
            is_flag=True,
            default=None,
            help="Join metadata by row, for want of identifiers.",
        ),
        Option(["--taxa-in"], type=click.Choice(["rows", "columns"]), help="Where FILE has its taxa."),
        Option(["--taxonomy"], type=_FILE, help="A table of each taxon's lineage, if FILE has none."),
        _repeatable(
            "--rank",
            "ranks",
            metavar="RANK",
            help="Sum taxa to this rank, or 'none'. Lineages are summed to family, genus and species.",
        ),
        Option(
            ["--min-prevalence"],
            type=click.FloatRange(0, 1),
            metavar="SHARE",
            help="Leave out taxa found in a smaller share of the samples.",
        ),
        Option(
            ["--relative/--counts"],
            default=None,
            help="Divide by each sample's total, or keep the values. Counts are divided by default.",
        ),
        Option(
            ["--nested/--not-nested"],
            default=None,
            help="Whether a taxon includes its listed descendants. By default, its numbers tell.",
        ),
    ]


def reader_options() -> list[click.Parameter]:
    return [
        Option(["--sheet"], metavar="NAME", help="The sheet of a workbook."),
        Option(
            ["--header-row"], type=click.IntRange(1), metavar="N", help="The row of column names, from 1."
        ),
        Option(["--separator"], metavar="MARK", help="What stands between cells, such as ';' or 'tab'."),
        Option(["--decimal"], type=click.Choice([".", ","]), help="The decimal mark."),
        Option(["--encoding"], metavar="NAME", help="The text encoding, such as cp1250."),
        Option(["--date-order"], type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
        _repeatable("--missing", metavar="TEXT", help="A further spelling of a missing value."),
        _repeatable("--zero", metavar="TEXT", help="A word that means zero among numbers, such as ND."),
        _repeatable("--text", metavar="COLUMN", help="Read this column as categories, exactly as written."),
    ]
