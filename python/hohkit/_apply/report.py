"""From a saved model and a file to a report of its predictions."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from hohkit._base.archive.file import read
from hohkit._base.words import counted
from hohkit._render.report import Figure, Report, Section, Table

from .model import model_in, predictions
from .table import read_for

_LAYERS = frozenset({".tif", ".tiff", ".nc", ".asc", ".grd", ".img", ".vrt", ".bil"})


def predicted_table(
    saved: Path, file: Path, reader: dict[str, Any], abundance: dict[str, Any], n_jobs: int
) -> Report:
    model, context = _opened(saved, n_jobs)
    if file.suffix.lower() in _LAYERS or (
        file.is_dir() and any(one.suffix.lower() in _LAYERS for one in file.iterdir())
    ):
        raise ValueError(f"{file} holds layers. Name the GeoTIFF to write with map_file=.")
    table, rows = read_for(model, context, file, reader, abundance)
    found = predictions(model, table)
    shown = pd.concat([rows.drop(columns=found.columns, errors="ignore"), found], axis=1)
    return Report(
        title=f"Predictions for {file.name}",
        findings=[f"{saved.name} was applied to {counted(len(shown), 'row')}."],
        sections=[Section("Predictions", [Table(shown, key="predictions", printed=10)])],
        settings={"model": saved, "file": file, **reader, **abundance},
    )


def predicted_map(saved: Path, layers: Path, path: Path, n_jobs: int) -> Report:
    from hohkit.sdm import predict_map

    with warnings.catch_warnings():
        # The finding says these.
        warnings.filterwarnings("ignore", "In these layers")
        drawn = predict_map(_opened(saved, n_jobs)[0], layers, path)
    return Report(
        title=f"Predictions for {layers.name}",
        findings=[str(drawn)],
        sections=[Section("Map", [Figure(drawn.plot)])],
        settings={"model": saved, "layers": layers, "map": path},
    )


def _opened(saved: Path, n_jobs: int) -> tuple[Any, dict[str, Any]]:
    content, context = read(saved)
    model = model_in(content)
    if hasattr(model, "n_jobs"):
        model.n_jobs = n_jobs
    return model, context
