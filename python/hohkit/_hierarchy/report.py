"""What the page, the terminal and JSON show of a hierarchy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hohkit._base.words import outline, p_text
from hohkit._models.conditions import split_text
from hohkit._render import MOST_DRAWN_LEAVES
from hohkit._render.report import Figure, Link, Printed, Report, Section, Table

from .account import Account
from .effects.checks import Checks
from .effects.scale import EffectScale
from .gaps import fits_a_map
from .nesting import Nesting
from .nodes import MOST_NAMED_LEVELS, full_lists
from .scale import Scale
from .stability import Stability
from .verdicts.scale import VerdictScale

_FEW_TESTS = 5
_HEADINGS = {"feature": "split by", "p_value": "p", "p_alone": "p alone", "standard_error": "SE"}
_HEADINGS |= {
    "low": "95% from",
    "high": "to",
    "variance_between": "σ² between",
    "variance_within": "σ² within",
}


@dataclass(frozen=True)
class Drawers:
    """The hierarchy's methods that draw."""

    hierarchy: Callable[[], Any]
    gaps: Callable[[], Any]
    funnel: Callable[[], Any]
    influence: Callable[[], Any]


def report_of(
    account: Account, nesting: Nesting | None, stability: Stability | None, draw: Drawers
) -> Report:
    """Without the `nesting`, nothing is shown of single rows."""
    kind = (
        "Machine-led" if not account.by_expert else "Expert-led" + " and machine-grown" * account.by_machine
    )
    found, notes, methods, settings = [*account.findings], [*account.notes], account.methods, account.settings
    sections = list(_sections(account, nesting, draw))
    if stability is not None:
        part = stability.report()
        found += part.findings
        notes += part.notes
        sections[1:1] = part.sections
        methods += " " + stability.methods()
        settings = {**part.settings, **settings}
    scale, root = account.scale, account.table.iloc[0]
    overall = dict(zip(("estimate", "low", "high"), root[list(scale.columns)], strict=True))
    overall |= {"label": scale.axis_label, "is_share": isinstance(scale, VerdictScale)}
    return Report(
        f"{kind} hierarchy of {'effect sizes' if isinstance(scale, EffectScale) else 'hypotheses'}",
        found,
        notes,
        [*sections, Section("Methods", [methods])],
        settings,
        {"methods": methods, "left_out": account.left_out, "overall": overall},
        account.p_value,
        cautions=account.cautions,
    )


def outline_of(account: Account) -> str:
    entries, scale, nodes = [], account.scale, account.nodes
    for number, (node, row) in enumerate(zip(nodes, account.table.to_dict("records"), strict=True)):
        entries.append([f"[{number}] {node.label(MOST_NAMED_LEVELS, scale.noun)}", *scale.outline_lines(row)])
        if not pd.isna(row["p_value"]):
            rivals = (
                f"; runner-up {each.attribute.name}, {p_text(each.p_value)}" for each in node.candidates[1:2]
            )
            entries[-1].append(split_text(row["feature"], row["p_value"]) + "".join(rivals))
    return "\n".join([outline([node.parent for node in nodes], entries), "", *full_lists(nodes), scale.key])


def studies_table(nesting: Nesting) -> Table:
    """The evidence without its empty columns, led by those that say which study it is and what it found."""
    evidence = nesting.evidence
    used = [node.attribute.column for node in nesting.nodes if node.attribute]
    filled = evidence.table.columns[evidence.table.notna().any()].tolist()
    order = dict.fromkeys([evidence.study, *evidence.roles.values(), *used, *filled])
    return Table(evidence.table[[name for name in order if name in filled]], "Studies")


def links_of(nesting: Nesting, prefix: str = "node") -> dict[str, Link]:
    rules = nesting.table["rule"]
    return {f"{prefix}-{at}": Link(rules[at], node.rows) for at, node in enumerate(nesting.nodes)}


def _sections(account: Account, nesting: Nesting | None, draw: Drawers) -> Iterator[Section]:
    picture: Figure | str = Figure(draw.hierarchy)
    if account.table["leaf"].sum() > MOST_DRAWN_LEAVES:
        picture = "The hierarchy has too many leaves to draw."
    elif nesting:
        picture = Figure(draw.hierarchy, links=links_of(nesting), table=studies_table(nesting))
    yield Section(
        "Hierarchy", [Printed(outline_of(account)), picture, _node_table(account.table, account.scale)]
    )
    yield from _tests(account)
    if account.checks:
        yield _checks(account.checks, account.scale, draw)
    if len(account.runner_ups):
        why = (
            "The attributes that came closest in each node. One with a small p-value could as well have "
            "split it."
        )
        yield Section("Runner-ups", [why, Table(account.runner_ups, key="runner_ups", headings=_HEADINGS)])
    if isinstance(crossing := account.crossing, str):
        yield Section("Gaps", [crossing])
    # With one attribute of the machine's, the leaves already say it all.
    elif (found := crossing.combinations) and (account.by_expert or len(found[0].path) > 1):
        title, printed = (
            f"Combinations with fewer than {_FEW_TESTS} {account.scale.noun}s",
            10 * account.by_expert,
        )
        gaps = Table(crossing.gaps(_FEW_TESTS), title, caption=crossing.caption, key="gaps", printed=printed)
        drawn = [Figure(draw.gaps)] if fits_a_map(found) else []
        yield Section(
            "Gaps", [*drawn, gaps, Printed(crossing.caption if printed and len(gaps.frame) else "")]
        )


def _format(scale: Scale) -> str:
    if isinstance(scale, EffectScale):
        return f"z.{scale.digits}f" if scale.digits <= 6 else ".3g"
    return "z.0%"


def _node_table(nodes: pd.DataFrame, scale: Scale) -> Table:
    estimate, low, high = shown = [*scale.columns]
    headings = _HEADINGS | {"n": f"{scale.noun}s", low: "95% from", high: "to"}
    formats = dict.fromkeys([*shown, "prediction_low", "prediction_high"], _format(scale)) | {"i2": ".0%"}
    if isinstance(scale, VerdictScale):
        shown, headings[estimate] = [*scale.names, *shown], scale.quantity.removeprefix("the ")
    elif isinstance(scale, EffectScale):
        if natural := scale.natural:
            names = {"natural_estimate": natural.name, "natural_low": "from", "natural_high": "to"}
            shown, headings = [*shown, *names], headings | names
        shown += [
            "prediction_low",
            "prediction_high",
            "i2",
            "variance_between",
            "variance_within",
            "df",
            "interval",
        ]
        headings |= {"prediction_low": "a new study, from", "prediction_high": "to", "i2": "I²"}
    shown = ["id", "rule", "n", "articles", *shown, "feature", "p_value"]
    columns = [name for name in shown if name in nodes and nodes[name].notna().any()]
    return Table(nodes, "Nodes", key="nodes", columns=columns, headings=headings, formats=formats)


def _tests(account: Account) -> Iterator[Section]:
    scale, rules, blocks = account.scale, account.table["rule"].to_numpy(), list[Any]()
    if len(tested := account.split_tests):
        why = (
            "Whether the branches of each split differ at all. The last p-value allows for the number of "
            "splits."
        )
        blocks.append(Table(tested, "Splits", caption=why, key="split_tests", headings=_HEADINGS))
    if len(table := account.contrasts):
        labels = account.table["label"].to_numpy()
        table = table.assign(branch_label=labels[table["branch"]], against_label=labels[table["against"]])
        numbers = ["difference", "low", "high", "honest_difference", "honest_low", "honest_high"]
        shown = ["node", "branch_label", "against_label", *numbers[:3], "p_value", *numbers[3:]]
        headings = {"branch_label": "branch", "against_label": "against", "honest_low": "95% from"}
        headings |= _HEADINGS | {"honest_difference": "on other articles", "honest_high": "to"}
        why = f"Differences in {scale.quantity}."
        if table["p_value"].notna().any():
            why += " A p-value allows for the other pairs and splits, and an interval does not."
        if any(node.split for node in account.nodes):
            why += " The machine picks the largest, so expect that of the articles which did not choose it."
        blocks.append(
            Table(
                table,
                "Contrasts",
                caption=why,
                key="contrasts",
                columns=[name for name in shown if table[name].notna().any()],
                headings=headings,
                formats=dict.fromkeys(numbers, _format(scale)),
            )
        )
    if len(tested := account.branch_tests):
        why = f"Each branch against all other {scale.noun}s. The p-values allow for their number."
        tested = tested.assign(rule=rules[tested["node"]])[["node", "rule", "higher", "p_value"]]
        blocks.append(Table(tested, "Branches", caption=why, key="branch_tests", headings=_HEADINGS))
    if blocks:
        yield Section("Tests and contrasts", blocks)


def _checks(checks: Checks, scale: Scale, draw: Drawers) -> Section:
    blocks: list[Any] = [" ".join(checks.sentences), Printed("\n".join(checks.sentences))]
    if checks.influential is not None:
        blocks.append(Figure(draw.funnel, "Funnel plot"))
    if len(checks.small_studies):
        why = (
            "A slope shows that small studies differ from large ones. Publication bias is one cause among "
            "several."
        )
        table = Table(
            checks.small_studies, "Small-study effects", caption=why, key="small_studies", headings=_HEADINGS
        )
        blocks.append(table)
    if checks.influential is not None and len(checks.influential):
        title, formats = "The articles that move the mean most", dict.fromkeys(scale.columns, _format(scale))
        blocks.append(Figure(draw.influence, "Leaving out one article"))
        blocks.append(
            Table(checks.influential, title, key="influential", headings=_HEADINGS, formats=formats)
        )
    return Section("Checks", blocks)
