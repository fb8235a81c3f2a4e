"""`hohkit sdm`: from a survey or from records to a report and a map."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from click import Choice, IntRange, option

from .frame import INPUT, OUTPUT, ROLE, Task, analysis
from .frame.request import FileOrFolder, Labelled

if TYPE_CHECKING:
    from hohkit.sdm import SpeciesAnalysis


def _uses(columns: Sequence[str], predictors: Sequence[str], options: dict[str, Any]) -> list[str]:
    from hohkit._io import read_leniently
    from hohkit.sdm._places.coordinates import coordinate_pairs

    axes = options["coordinates"] or next(iter(coordinate_pairs(columns)), ())
    if options["background"]:
        shared = read_leniently(options["background"]).table.columns
        predictors = [name for name in predictors if name in shared]
    elif options["layers"] and axes:
        predictors = ()
    return [*map(str, axes), *predictors, *filter(None, [options["test_response"]])]


@analysis(needs_response=False, positive=True, uses=_uses)
@option(
    "--terms", type=Choice(["linear", "quadratic", "smooth"]), default="linear", help="Of the Bagging GLM."
)
@option("--models", "n_models", type=IntRange(1), metavar="N", default=5000, help="Draws of the Bagging GLM.")
@option("--ratio", type=float, metavar="R", default=1.0, help="Other sites drawn for each presence.")
@option("--forest/--no-forest", default=True, help="Fit the forest, the smooth GLM and their ensemble.")
@option("--categorical", metavar="NAME", multiple=True, help="A column or layer of class codes. Repeatable.")
@option("--coordinates", type=ROLE, nargs=2, metavar="EAST NORTH", help="If their names are unusual.")
@option("--groups", type=ROLE, help="The site code of repeated visits. Usually found.")
@option("--no-groups", is_flag=True, help="Take the rows as independent.")
@option("--folds", type=IntRange(2), metavar="N", default=5, help="Folds of cross-validation.")
@option("--block-size", type=float, metavar="SIDE", help="Of spatial blocks, in the coordinates' units.")
@option("--random-folds", is_flag=True, help="Stratified folds, even where there are coordinates.")
@option("--null-species", "n_null", type=IntRange(0), metavar="N", default=99, help="For the spatial test.")
@option("--test", type=INPUT, metavar="FILE", help="Independent sites to score on, in place of folds.")
@option("--test-response", metavar="COLUMN", help="Their response, if it has another name.")
@option("--presence-only", is_flag=True, help="Every record is a presence, whatever its columns hold.")
@option("--background", type=INPUT, metavar="FILE", help="Background sites for presence-only records.")
@option("--target-group", type=INPUT, metavar="FILE", help="Records of similar species: where people looked.")
@option("--effort", type=INPUT, metavar="FILE", help="A layer of how much people looked.")
@option("--area", type=INPUT, metavar="FILE", help="The study area: polygons in .gpkg, .shp or .geojson.")
@option("--buffer", type=float, metavar="KM", help="Take background only this near to a record.")
@option("--thin", type=float, metavar="KM", help="Keep records at least this far apart.")
@option("--layers", type=INPUT, multiple=True, help="A folder of raster layers, or one file. Repeatable.")
@option(
    "--use-layer", "names", metavar="NAME", multiple=True, help="Use only the layers so named. Repeatable."
)
@option("--no-data", type=float, metavar="NUMBER", multiple=True, help="An undeclared code for empty cells.")
@option("--all-values-real", is_flag=True, help="The layers hold no such code.")
@option("--crs", metavar="CODE", help="The records' coordinate system, such as EPSG:4326.")
@option("--n-background", type=IntRange(2), metavar="N", default=10_000, help="Cells to draw from layers.")
@option(
    "--map",
    cls=FileOrFolder,
    type=OUTPUT,
    metavar="OUT",
    help="A .tif of suitability, or a folder for all maps.",
)
@option(
    "--project",
    "scenarios",
    cls=Labelled,
    type=INPUT,
    multiple=True,
    metavar="NAME=LAYERS",
    help="A scenario to map, such as 2090=future.nc. Repeatable, also with one name.",
)
@option("--threshold", metavar="RULE", default="tss", help="Where the range ends: tss, omission or a number.")
@option("--clamp", is_flag=True, help="Hold the layers of maps within their training range.")
@option(
    "--map-model",
    type=Choice(["best", "ensemble", "forest", "smooth", "glm"]),
    default="best",
    help="For --map and --predict.",
)
@option("--predict", type=INPUT, metavar="FILE", help="Further sites to predict, for --predictions.")
@option("--predictions", type=OUTPUT, metavar="OUT.csv", help="Write those sites with their suitability.")
def sdm(task: Task, **options: Any) -> "SpeciesAnalysis":
    """Model where a species occurs, and map it.

    FILE is a survey with --response, or presence-only records with --layers or --background. Coordinates
    and site codes are never predictors: whole blocks of the map, or whole sites, go to one fold. For many
    species, use several --response columns or --by. The map is of an ensemble of a forest and a smooth GLM.
    """
    from hohkit.sdm import analyse

    tables = {
        name: task.read_alike(path)
        for name in ("background", "target_group", "test", "predict")
        if (path := options.pop(name))
    }
    with suppress(ValueError):
        options["threshold"] = float(options["threshold"])
    if task.whole and "target_group" not in tables and not options["effort"]:
        _offer_target_group(task.table, task.whole[0], is_survey=task.response is not None)
    arguments = {
        "response": _or_false(task.response, options.pop("presence_only"), "--response", "--presence-only"),
        "groups": _or_false(options.pop("groups"), options.pop("no_groups"), "--groups", "--no-groups"),
        "no_data": _or_false(
            options.pop("no_data"), options.pop("all_values_real"), "--no-data", "--all-values-real"
        ),
        "spatial": not options.pop("random_folds"),
        "coordinates": options.pop("coordinates") or "auto",
        "scenarios": options.pop("scenarios") or None,
        "names": options.pop("names") or None,
    }
    described = {
        "predictors": task.predictors,
        "keep": task.kept,
        "positive": task.positive,
        "name": task.name,
    }
    return analyse(
        task.table, **described, **tables, **arguments, **options, random_state=task.seed, n_jobs=task.jobs
    )


def _offer_target_group(own: Any, whole: Any, *, is_survey: bool) -> None:
    from hohkit.sdm._records.tables import count_other_species

    if not is_survey and (count := count_other_species(own, whole)):
        warnings.warn(
            f"The file holds {count:,} other species. To correct for where people looked, give it again as "
            "--target-group.",
            stacklevel=1,
        )


def _or_false(value: Any, refused: bool, named: str, refusal: str) -> Any:
    """The library's one argument for an option and its opposite."""
    if value and refused:
        raise ValueError(f"{refusal} goes against {named}. Give only one of them.")
    return value or (False if refused else None)
