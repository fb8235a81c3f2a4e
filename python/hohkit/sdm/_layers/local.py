"""Opens rasters so that GDAL reads files on this machine, and never an address that one of them names."""

import gzip
import os
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

#: The formats that describe a service, or list other data sets. VRT files are checked, and then opened.
_INDIRECT = {
    "VRT",
    "GTI",
    "DERIVED",
    "HTTP",
    "WMS",
    "WMTS",
    "WCS",
    "OGCAPI",
    "STACIT",
    "STACTA",
    "DAAS",
    "MRF",
}
_INDIRECT |= {"EEDAI", "PLMOSAIC", "NGW", "PostGISRaster", "GeoRaster", "KMLSUPEROVERLAY"}
_REMOTE = re.compile(r"://|/vsi(?!zip/|gzip/|tar/)\w+[/?]|^\s*[/\\]{2}|<", re.IGNORECASE)
_DESCRIPTIONS = {"metadata", "srs", "description"}
_MOST_NESTED = 8


def open_local(address: str, driver: str | None = None, depth: int = 0) -> Any:
    import rasterio

    if driver:
        return rasterio.open(address, driver=driver)
    try:
        with rasterio.Env() as env:
            return rasterio.DatasetReader(address, driver=sorted(env.drivers().keys() - _INDIRECT))
    except OSError:
        if (virtual := _virtual_file(address)) is None:
            raise
    if depth == _MOST_NESTED:
        raise OSError("its virtual files name each other in a ring")
    for source in dict.fromkeys(_sources(virtual, address)):
        open_local(source, depth=depth + 1).close()
    return rasterio.open(address, driver="VRT")


def _virtual_file(address: str) -> ElementTree.Element | None:
    try:
        if packed := re.fullmatch(r"/vsizip/(.+?\.zip)/(.+)", address, re.IGNORECASE):
            with ZipFile(packed[1]) as archive:
                file: Any = archive.open(packed[2])
        else:
            file = (gzip.open if address.startswith("/vsigzip/") else open)(
                address.removeprefix("/vsigzip/"), "rb"
            )
        with file:
            root = ElementTree.parse(file).getroot()
    except (OSError, KeyError, BadZipFile, ElementTree.ParseError):
        return None
    return root if root.tag == "VRTDataset" else None


def _sources(root: ElementTree.Element, address: str) -> Iterator[str]:
    """The rasters that a virtual file reads. It is refused if any part that GDAL follows is remote."""
    for parent in [root, *root.iterfind("VRTRasterBand")]:
        parent[:] = [child for child in parent if child.tag.lower() not in _DESCRIPTIONS]
    for parent in root.iter():
        # GDAL takes an attribute in place of an element.
        parts = [(child.tag, child.text or "", child.attrib) for child in parent]
        for tag, text, attributes in parts + [(tag, text, {}) for tag, text in parent.items()]:
            if _REMOTE.search(text) and not tag.lower().endswith(("srs", "expression", "location")):
                raise ValueError(
                    f"{address} names the remote source {text.strip()!r}. Layers are only read from this "
                    "machine: download it first."
                )
            if (
                tag.lower() in ("sourcefilename", "sourcedataset")
                and parent.get("subClass") != "VRTRawRasterBand"
            ):
                relative = any(
                    key.lower() == "relativetovrt" and flag != "0" for key, flag in attributes.items()
                )
                # The name of a variable, such as NETCDF:"rain.nc":march, holds its file's in the middle.
                before, path, after = re.fullmatch(r'(\w\w+:")?([^"]*)(.*)', text, re.DOTALL).groups("")  # type: ignore[union-attr]
                yield before + (os.path.join(os.path.dirname(address), path) if relative else path) + after
