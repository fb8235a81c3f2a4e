"""From a path to bytes and text, through compression and archives."""

import bz2
import gzip
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from hohkit._base.checks import listing

_OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_NO_TABLE = re.compile(
    r"(^|/)(\.|__MACOSX|readme|licen[cs]e|citations?\.|rights\.)|/$|\.(xml|md|pdf|html|docx?|json|ya?ml)$",
    re.IGNORECASE,
)
# A few accented letters cannot tell one code page from another, so only the commonest is on offer.
_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def unpacked(path: Path, size: int = -1) -> tuple[str, bytes]:
    """The suffix and the first `size` bytes of a file, or of the table that is packed in it."""
    suffix = path.suffix.lower()
    if path.is_dir():
        raise ValueError("It is a folder. Only reports of Kraken 2, Bracken or MetaPhlAn are read from one.")
    with path.open("rb") as file:
        try:
            if suffix in (".zip", ".qza"):
                with zipfile.ZipFile(file) as archive, archive.open(_table_in(archive.namelist())) as member:
                    return PurePosixPath(member.name).suffix.lower(), member.read(size)
            if suffix in _OPENERS:
                with _OPENERS[suffix](path) as stream:
                    return Path(path.stem).suffix.lower(), stream.read(size)
        except _DAMAGE as error:
            raise ValueError(f"It is damaged or incomplete ({error}).") from None
        return suffix, file.read(size)


def _table_in(names: list[str]) -> str:
    if "meta.xml" in names and "occurrence.txt" in names:  # A Darwin Core Archive.
        return "occurrence.txt"
    if any(name.split("/")[1:] == ["VERSION"] for name in names):  # A QIIME 2 artefact.
        names = [name for name in names if name.split("/")[1:2] == ["data"]]
    tables = [name for name in names if not _NO_TABLE.search(name)]
    if len(tables) != 1:
        raise ValueError(f"It must hold one table, but holds {listing(tables) or 'none'}. Unpack it first.")
    return tables[0]


def decoded(raw: bytes, encoding: str | None) -> str:
    """With one kind of line end, and no null character."""
    try:
        text = raw.decode(encoding) if encoding else _detected(raw)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"It cannot be decoded ({error}). Name its encoding with encoding=.") from None
    text = text.removeprefix("\ufeff").replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _detected(raw: bytes) -> str:
    # Plain UTF-8 is spared the detector, which takes longer to load than most tables take to read.
    if b"\0" not in raw:
        with suppress(UnicodeError):
            return raw.decode()
    import chardet

    encoding = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError("It is not text. Save it as CSV, TSV, Excel or Parquet, with the matching suffix.")
    if not encoding.lower().startswith("utf"):
        warnings.warn(
            f"Read as {encoding}. If letters look wrong, name another with encoding=.", stacklevel=2
        )
    return raw.decode(encoding)
