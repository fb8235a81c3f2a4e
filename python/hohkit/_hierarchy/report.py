"""What the page, the terminal and JSON show of a hierarchy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hohkit._render import MOST_DRAWN_LEAVES
from hohkit._render.report import Figure, Link, Printed, Report, Section, Table

from . import wording
from .evidence import VERDICTS
from .findings import findings, leading_p_value
from .gaps import fits_a_map

if TYPE_CHECKING:
    from .result import Hierarchy
    from .stability import Stability

_FEW_TESTS = 5
_SHARES = {"supported_share": "support", "supported_low": "95% from", "supported_high": "to"}


def report_of(hierarchy: "Hierarchy", stability: "Stability | None") -> Report:
    growth, methods = hierarchy._growth, hierarchy.methods()
    kind = (
        "Expert-led" if growth is None else "Expert-led and machine-grown" if growth.start else "Machine-led"
    )
    found, notes, sections = findings(hierarchy, stability), [*hierarchy.notes], list(_sections(hierarchy))
    settings = settings_of(hierarchy)
    if stability is not None:
        part = stability.report()
        found += part.findings
        notes += part.notes
        sections[1:1] = part.sections
        methods += " " + stability.methods()
        settings = {**part.settings, **settings}
    return Report(
        f"{kind} hierarchy of hypotheses",
        found,
        notes,
        [*sections, Section("Methods", [methods])],
        settings,
        {"methods": methods, "left_out": hierarchy.left_out},
        leading_p_value(hierarchy),
    )


def settings_of(hierarchy: "Hierarchy") -> dict[str, Any]:
    evidence, growth = hierarchy._evidence, hierarchy._growth
    columns = {"response": evidence.response, "weights": evidence.weighted_by, "study": evidence.study}
    columns |= {role: names for role, names in evidence.design.settings().items() if role != "groups"}
    return columns | (growth.settings() if growth else {"seed": hierarchy._seed})


def studies_table(hierarchy: "Hierarchy") -> Table:
    """The evidence without its empty columns, led by those that say which study it is and what it found."""
    evidence = hierarchy._evidence
    used = [node.attribute.column for node in hierarchy._nodes if node.attribute]
    filled = evidence.table.columns[evidence.table.notna().any()].tolist()
    order = dict.fromkeys([evidence.study, evidence.response, evidence.weighted_by, *used, *filled])
    return Table(evidence.table[[name for name in order if name in filled]], "Studies")


def links_of(hierarchy: "Hierarchy", prefix: str = "node") -> dict[str, Link]:
    rules = hierarchy.nodes["rule"]
    return {f"{prefix}-{at}": Link(rules[at], node.rows) for at, node in enumerate(hierarchy._nodes)}


def _sections(hierarchy: "Hierarchy") -> Iterator[Section]:
    nodes, studies = hierarchy.nodes, studies_table(hierarchy)
    picture: Figure | str = Figure(hierarchy.plot, links=links_of(hierarchy), table=studies)
    if nodes["leaf"].sum() > MOST_DRAWN_LEAVES:
        picture = "The hierarchy has too many leaves to draw."
    shown = ["id", "rule", "n", "articles", *VERDICTS, *_SHARES, "feature", "p_value"]
    table = Table(
        nodes,
        "Nodes",
        key="nodes",
        columns=[name for name in shown if name in nodes and nodes[name].notna().any()],
        headings={"n": "tests", "feature": "split by", "p_value": "p"} | _SHARES,
        formats=dict.fromkeys(_SHARES, ".0%"),
    )
    yield Section("Hierarchy", [Printed(wording.outline_of(hierarchy)), picture, table])
    if len(tested := hierarchy.branch_tests):
        why = "Each branch's support against that of all other tests. The p-values allow for their number."
        tested.insert(1, "rule", nodes["rule"].to_numpy()[tested["node"]])
        yield Section(
            "Tests of the branches", [why, Table(tested, key="branch_tests", headings={"p_value": "p"})]
        )
    if len(hierarchy.runner_ups):
        why = (
            "The attributes that came closest in each node. One with a "
            "small p-value could as well have split it."
        )
        yield Section(
            "Runner-ups", [why, Table(hierarchy.runner_ups, key="runner_ups", headings={"p_value": "p"})]
        )
    try:
        crossing = hierarchy._crossing()
    except ValueError as error:
        yield Section("Gaps", [str(error)])
        return
    # With one attribute of the machine's, the leaves already say it all.
    if (found := crossing.combinations) and (hierarchy._steps or len(found[0].path) > 1):
        title = f"Combinations with fewer than {_FEW_TESTS} tests"
        printed, uncounted = 10 if hierarchy._steps else 0, crossing.caption()
        gaps = Table(crossing.gaps(_FEW_TESTS), title, caption=uncounted, key="gaps", printed=printed)
        drawn = [Figure(hierarchy.plot_gaps)] if fits_a_map(found) else []
        yield Section("Gaps", [*drawn, gaps, Printed(uncounted if printed and len(gaps.frame) else "")])
