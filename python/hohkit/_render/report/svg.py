"""Turns a matplotlib figure into SVG that can share a page with others, and marks its clickable parts."""

import re
from hashlib import sha256
from io import StringIO
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup

from hohkit._render.labels import printable

from .document import Figure, Link

_REFERENCE = re.compile(r"^#|(?<=url\()#")
# A wide figure shrinks to this share of its size, and then scrolls.
_LEAST_SCALE = 0.42
_PIXELS_PER_POINT = 1.5


def inline_svg(figure: Figure, n_rows: int) -> Markup:
    """`n_rows` is how many rows of the linked table are on the page."""
    drawn = StringIO()
    figure.draw().savefig(
        drawn, format="svg", dpi=200, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    source = printable(drawn.getvalue())
    root = ElementTree.fromstring(source)
    prefix = f"f{sha256(source.encode()).hexdigest()[:8]}-"
    groups: dict[str, list[ElementTree.Element]] = {}
    for element in root.iter():
        element.tag = _local(element.tag)
        element.attrib = {
            _local(name): _REFERENCE.sub(f"#{prefix}", value) for name, value in element.attrib.items()
        }
        name = element.attrib.pop("id", "")
        if name in figure.links:
            groups.setdefault(name, []).append(element)
        elif name and element.tag != "g":
            element.set("id", prefix + name)
    # matplotlib's one style rule would apply to the whole page. The page's own sheet repeats it.
    for definitions in root.findall("defs[style]"):
        root.remove(definitions)
    for name, elements in groups.items():
        _make_clickable(name, elements, figure.links[name], n_rows)

    width = float(root.attrib.pop("width").removesuffix("pt")) * _PIXELS_PER_POINT
    del root.attrib["height"]
    root.set("style", f"max-width:{width:.0f}px;min-width:{width * _LEAST_SCALE:.0f}px")
    root.set("role", "group" if groups else "img")
    root.set("aria-label", figure.title or figure.caption or "Figure")
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _local(name: str) -> str:
    """HTML needs no namespaces."""
    return name.rpartition("}")[2]


def _make_clickable(name: str, elements: list[ElementTree.Element], link: Link, n_rows: int) -> None:
    for element in elements:
        element.set("data-link", name)
        # A thin line or an unfilled box is hard to hit, so each outline gets an unseen, wider twin.
        for path in element.findall("path"):
            outline = path.get("d", "")
            kind = "target closed" if outline.rstrip().endswith("z") else "target"
            ElementTree.SubElement(element, "path", {"d": outline, "class": kind})
        ElementTree.SubElement(element, "title").text = link.label
    rows = np.asarray(link.rows, dtype=int)
    elements[0].attrib |= {
        "role": "button",
        "tabindex": "0",
        "aria-pressed": "false",
        "aria-label": link.label,
        "data-count": str(len(rows)),
        "data-rows": " ".join(map(str, rows[rows < n_rows].tolist())),
    }
