"""The one report shell: a result describes itself once, and the page, text and JSON follow.

A result inherits `Reportable` and implements `report`. That gives it `to_html` and a notebook display, and
lets a command return it::

    class Hierarchy(Saved, Reportable):
        def report(self) -> Report:
            return Report(
                title="Where enemy release holds",
                findings=["Support depends most on Comparison (p < 0.001)."],
                cautions=["That split rests mostly on one article."],
                notes=["3 tests have no verdict and were left out."],
                sections=[
                    Section("Hierarchy", [
                        "A plain string is a paragraph.",
                        Printed(self.outline()),
                        Figure(
                            self.plot,
                            caption="Bars show the share of each verdict.",
                            links={"node-2": Link("Asia", rows=[0, 4, 5])},
                            table=Table(self.evidence, "Studies"),
                        ),
                        Table(self.nodes, "Nodes", key="nodes", formats={"share": ".0%"}),
                    ]),
                ],
                settings={"alpha": 0.05, "seed": 0},
            )

For clicks, call `artist.set_gid("node-2")` on each matplotlib artist that makes up a node or an edge.
All text is plain and is escaped here. Importing this package loads neither Jinja2 nor matplotlib.
"""

from .document import Figure, Link, Printed, Report, Section, Table
from .reportable import Reportable
from .text import as_data, as_text

__all__ = ["Figure", "Link", "Printed", "Report", "Reportable", "Section", "Table", "as_data", "as_text"]
