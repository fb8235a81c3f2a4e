"""`hohkit sdm`: from a survey or from records to a report and a map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from click import Choice, IntRange, option

from .frame import INPUT, OUTPUT, ROLE, Task, analysis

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
@option("--terms", type=Choice(["linear", "quadratic"]), default="linear", help="Squares allow an optimum.")
@option("--models", "n_models", type=IntRange(1), metavar="N", default=5000, help="Draws of absences.")
@option("--ratio", type=float, metavar="R", default=1.0, help="Absences drawn for each presence.")
@option("--forest/--no-forest", default=True, help="Also score the balanced conditional forest.")
@option("--categorical", metavar="NAME", multiple=True, help="A column or layer of class codes. Repeatable.")
@option("--coordinates", type=ROLE, nargs=2, metavar="EAST NORTH", help="If their names are unusual.")
@option("--groups", type=ROLE, help="The site code of repeated visits. Usually found.")
@option("--no-groups", is_flag=True, help="Take the rows as independent.")
@option("--folds", type=IntRange(2), metavar="N", default=5, help="Folds of cross-validation.")
@option("--block-size", type=float, metavar="SIDE", help="Of spatial blocks, in the coordinates' units.")
@option("--random-folds", is_flag=True, help="Stratified folds, even where there are coordinates.")
@option("--test", type=INPUT, metavar="FILE", help="Independent sites to score on, in place of folds.")
@option("--test-response", metavar="COLUMN", help="Their response, if it has another name.")
@option("--presence-only", is_flag=True, help="Every record is a presence, whatever its columns hold.")
@option("--background", type=INPUT, metavar="FILE", help="Background sites for presence-only records.")
@option("--layers", type=INPUT, multiple=True, help="A folder of raster layers, or one file. Repeatable.")
@option(
    "--use-layer", "names", metavar="NAME", multiple=True, help="Use only the layers so named. Repeatable."
)
@option("--no-data", type=float, metavar="NUMBER", multiple=True, help="An undeclared code for empty cells.")
@option("--all-values-real", is_flag=True, help="The layers hold no such code.")
@option("--crs", metavar="CODE", help="The records' coordinate system, such as EPSG:4326.")
@option("--n-background", type=IntRange(2), metavar="N", default=10_000, help="Cells to draw from layers.")
@option("--map", type=OUTPUT, metavar="OUT.tif", help="Write the suitability of the layers' cells.")
@option(
    "--map-model", type=Choice(["best", "glm", "forest"]), default="best", help="For --map and --predict."
)
@option("--predict", type=INPUT, metavar="FILE", help="Further sites to predict, for --predictions.")
@option("--predictions", type=OUTPUT, metavar="OUT.csv", help="Write those sites with their suitability.")
def sdm(task: Task, **options: Any) -> "SpeciesAnalysis":
    """Model where a species occurs, and map it.

    FILE is a survey with --response, or presence-only records with --layers or --background. Coordinates
    and site codes are never predictors: whole blocks of the map, or whole sites, go to one fold. For many
    species, use several --response columns or --by.
    """
    from hohkit.sdm import analyse

    tables = {
        name: task.read_alike(path)
        for name in ("background", "test", "predict")
        if (path := options.pop(name))
    }
    arguments = {
        "response": _or_false(task.response, options.pop("presence_only"), "--response", "--presence-only"),
        "groups": _or_false(options.pop("groups"), options.pop("no_groups"), "--groups", "--no-groups"),
        "no_data": _or_false(
            options.pop("no_data"), options.pop("all_values_real"), "--no-data", "--all-values-real"
        ),
        "spatial": not options.pop("random_folds"),
        "coordinates": options.pop("coordinates") or "auto",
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


def _or_false(value: Any, refused: bool, named: str, refusal: str) -> Any:
    """The library's one argument for an option and its opposite."""
    if value and refused:
        raise ValueError(f"{refusal} goes against {named}. Give only one of them.")
    return value or (False if refused else None)
