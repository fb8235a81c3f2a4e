"""What the three figures share."""

from hohkit._data.columns import ColumnType
from hohkit._render.figures import Picture, notice
from hohkit._render.labels import short_labels

from ..attribution import Attribution

#: Inches. At a journal's 89 mm, text of 8.5 points is still above 6.
WIDTH = 4.8
TEXT = 8.5


def axis_title(found: Attribution, output: int, start: str, width: int = 60) -> str:
    return short_labels([f"{start}{found.target.quantity(output)}"], width, 2)[0]


def value_text(value: float, type_: ColumnType) -> str:
    if value != value:
        return "missing"
    if type_.levels and value < 0:
        return "a new level"
    return type_.text(round(value) if abs(value) >= 1e3 else value, 3).replace(
        "-", "−", type_.kind == "number"
    )


def nothing_to_draw() -> Picture:
    return notice("The model gives every row the same prediction, so no feature has a share in it.")
