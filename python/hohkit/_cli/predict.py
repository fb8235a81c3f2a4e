"""hohkit predict"""

from pathlib import Path
from typing import Any

import click

from .frame import INPUT, OUTPUT
from .frame.options import abundance_options, given, output_options, reader_options
from .frame.terminal import errors_as_messages, say, warnings_as_notes

_MAPS = ".tif", ".tiff"
_READER = reader_options()
_TAXA = [option for option in abundance_options() if option.name not in ("ranks", "min_prevalence")]


@click.command(params=[*output_options(), *_TAXA, *_READER])
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("file", type=INPUT)
@click.option("--map", "map_file", type=OUTPUT, help="FILE holds layers. Write their map to this GeoTIFF.")
@click.option("--jobs", type=int, metavar="N", default=-1, help="Threads; -1 is all cores.")
def predict(
    model: Path,
    file: Path,
    out: tuple[Path, ...],
    as_json: bool,
    map_file: Path | None,
    jobs: int,
    **typed: Any,
) -> None:
    """Apply a saved model to a table, abundances or layers.

    MODEL is from --save or hohkit.save. Without --out, predictions are printed as CSV.
    """
    from dataclasses import replace

    from hohkit._apply.report import predicted_map, predicted_table
    from hohkit._base.files import as_spreadsheet_text

    from .frame.outputs import Outputs, json_text

    maps = [path for path in (map_file, *out) if path and (path is map_file or path.suffix.lower() in _MAPS)]
    taxa = given(_TAXA, typed)
    with errors_as_messages():
        inputs = [model, file, *(path for path in taxa.values() if isinstance(path, Path))]
        outputs = Outputs([path for path in out if path not in maps], inputs)
        if len(maps) > 1:
            raise ValueError("Name one GeoTIFF to write.")
        with warnings_as_notes() as notes:
            if maps:
                report = predicted_map(model, file, outputs.require_writable(maps[0]), jobs)
            else:
                report = predicted_table(model, file, given(_READER, typed), taxa, jobs)
            report = replace(report, notes=[*report.notes, *notes])
            outcome = outputs.render(report, "", {})
        outputs.finish_one(outcome)
    if as_json:
        say(json_text(outcome.data))
    elif out or maps:
        say(outcome.text)
    else:
        say(as_spreadsheet_text(report.keyed_tables()["predictions"]).to_csv(index=False).rstrip("\n"))
        for note in report.notes:
            say(f"Note: {note}", err=True)
