"""The archive: a zip of a JSON manifest and NumPy arrays."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from hohkit._base.checks import require_choice
from hohkit._base.files import PathLike, written_whole
from hohkit._core import __version__

from .kinds import FORMAT_VERSION, KINDS, kind_of
from .manifest import Reader, Writer
from .saved import Saved

_MANIFEST = "manifest.json"
# What a zip, JSON, NumPy or the core's checks raise for bytes that make no sense.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError),
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError),
)


def save(anything: Any, path: PathLike, *, with_data: bool = False) -> None:
    """Write a model or a result to a file that runs no code when it is opened.

    Parameters
    ----------
    anything : estimator or result of hohkit
    path : str or path
        The file, such as "forest.hohkit". It is written whole or not at all.
    with_data : bool, default False
        Keep the training rows too. Without them a model still predicts and a result still has its tables,
        but importance, quantiles, other thresholds and lists of rows say that they need the data.
    """
    write(anything, path, with_data, {})


def load(path: PathLike) -> Any:
    """Open a file that `save` or a command's --save wrote.

    Raises
    ------
    ValueError
        If the file is damaged, or from a newer hohkit. The message says which.
    """
    return read(path)[0]


def write(anything: Any, path: PathLike, with_data: bool, context: dict[str, Any]) -> None:
    """`context` is what a command needs to apply the model again, such as how its table was read."""
    require_choice("with_data", with_data, (False, True))
    if not isinstance(anything, Saved) or kind_of(type(anything)) is None:
        raise TypeError(
            f"save takes hohkit's own models and results, not a {type(anything).__name__}. "
            "TreeEnsemble.from_model makes one of another library's trees."
        )
    writer = Writer(with_data)
    content = {
        "root": writer.written(anything),
        "context": writer.written(context),
        "objects": writer.objects,
    }
    with written_whole(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:

        def add(name: str, data: bytes | memoryview) -> None:
            # With the zip's default date, the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)

        for number, array in enumerate(writer.arrays):
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            add(f"arrays/{number}.npy", buffer.getbuffer())
        content["arrays"] = [entry.CRC for entry in archive.infolist()]
        head = {"format": "hohkit", "format_version": FORMAT_VERSION, "hohkit": __version__}
        head |= {"kind": kind_of(type(anything)), "with_data": with_data, "checksum": _checksum(content)}
        add(_MANIFEST, json.dumps(head | content).encode())


def read(path: PathLike) -> tuple[Any, dict[str, Any]]:
    """The saved object, and its context."""
    with Path(path).open("rb") as file:
        if (start := file.read(2)) != b"PK":
            hint = (
                " It may be a pickle, which pickle.load or joblib.load opens." if start[:1] == b"\x80" else ""
            )
            raise ValueError(f"{path} is not a hohkit archive, or is damaged.{hint}")
        try:
            archive = zipfile.ZipFile(file)
            manifest = json.loads(archive.read(_MANIFEST))
            version = manifest["format_version"]
            if version <= FORMAT_VERSION and {entry["kind"] for entry in _intact(manifest)} <= KINDS.keys():
                reader = Reader(manifest["objects"], _arrays(archive, manifest["arrays"]))
                return reader.read(manifest["root"]), reader.read(manifest["context"])
        except _DAMAGE as error:
            cause = f"it lacks {error.args[0]}" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"{path} is damaged, or is not a hohkit archive: {cause}.") from error
    raise ValueError(f"{path} was saved by a newer hohkit, in format version {version}. Upgrade to open it.")


def _checksum(manifest: dict[str, Any]) -> int:
    return zlib.crc32(
        json.dumps([manifest[key] for key in ("root", "context", "objects", "arrays")]).encode()
    )


def _intact(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    if manifest["format"] != "hohkit" or manifest["checksum"] != _checksum(manifest):
        raise ValueError("the checksum of its manifest does not match")
    return manifest["objects"]


def _arrays(archive: zipfile.ZipFile, checksums: list[int]) -> list[np.ndarray]:
    arrays = []
    for number, checksum in enumerate(checksums):
        if (name := f"arrays/{number}.npy") not in archive.NameToInfo:
            raise KeyError(name)
        if checksum != archive.getinfo(name).CRC:
            raise ValueError(f"the checksum of {name} does not match")
        arrays.append(np.load(io.BytesIO(archive.read(name)), allow_pickle=False))
    return arrays
