"""What the fields of a GBIF download say about the worth of a record."""

import numpy as np
import pandas as pd

from hohkit.sdm._places.grid import Grid

FIELDS = _BASIS, _UNCERTAINTY = "basisOfRecord", "coordinateUncertaintyInMeters"

_NOT_WILD = ("fossilspecimen", "livingspecimen")
#: In sides of a cell.
_VAGUE = 2


def not_wild(records: pd.DataFrame) -> np.ndarray:
    """Fossils, and the specimens of zoos and gardens."""
    basis = _field(records, _BASIS).astype(str)
    return basis.str.replace(r"[\W_]", "", regex=True).str.lower().isin(_NOT_WILD).to_numpy()


def vagueness_notes(records: pd.DataFrame, grid: Grid, cells: np.ndarray) -> list[str]:
    metres = pd.to_numeric(_field(records, _UNCERTAINTY), errors="coerce")
    if not (count := (metres > _VAGUE * 1000 * grid.square_kilometres(cells) ** 0.5).sum()):
        return []
    return [f"The place of {count:,} of the records that were used is uncertain by more than {_VAGUE} cells."]


def _field(records: pd.DataFrame, name: str) -> pd.Series:
    found = (values for heading, values in records.items() if str(heading).lower() == name.lower())
    return next(found, pd.Series(np.nan, records.index))
