"""A report as one self-contained page, or as a notebook's output."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from .cells import setting_text, shown_columns
from .document import Figure, Report, Table
from .svg import inline_svg

# More rows than these make a browser slow.
_PAGE_ROWS, _NOTEBOOK_ROWS = 10_000, 1_000


@dataclass(frozen=True)
class Entry:
    """One analysis in the contents of a batch."""

    name: str
    summary: str
    #: What `article` made of it, to show on this page.
    article: str = ""
    #: Or the address of its own page.
    address: str = ""
    failed: bool = False
    #: How its finding stands among all the analyses.
    verdict: str = ""
    survives: bool = False
    cautions: Sequence[str] = ()


def article(report: Report, most_rows: int = _PAGE_ROWS) -> str:
    """One analysis, as a part of a page."""
    return str(_parts().article(report, most_rows))


def page(title: str, body: str) -> str:
    """A whole page around `body`, which comes from `article` or `collection`."""
    script = _asset("report.js")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return str(_parts().page(title, Markup(body), _asset("report.css"), script, digest))


def collection(
    title: str,
    notes: Sequence[str],
    entries: Sequence[Entry],
    findings: Sequence[str] = (),
    overview: Figure | None = None,
) -> str:
    """Several analyses below a table of contents."""
    return str(_parts().collection(title, notes, entries, findings, overview))


def notebook_display(report: Report) -> str:
    body = Markup(article(report, _NOTEBOOK_ROWS))
    return str(_parts().display(body, _asset("report.css"), _asset("report.js")))


@cache
def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("templates", name).read_text(encoding="utf-8"))


@cache
def _parts() -> Any:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(inline_svg=inline_svg, shown_columns=shown_columns, setting_text=setting_text)
    environment.tests.update(
        table=lambda block: isinstance(block, Table), figure=lambda block: isinstance(block, Figure)
    )
    return environment.get_template("parts.html").module
