"""Associations in words, tables and figures."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hohkit._base.discoveries import false_discovery_rates
from hohkit._base.words import counted, series
from hohkit._core import __version__
from hohkit._explain.wording import design_clause, one_of
from hohkit._render.report import Figure, Report, Section, Table

from .tested import Tested

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

TOP = 12
_NAMED, _FEWEST_ROWS_ALONE = 3, 10


def describe(found: Tested) -> Report:
    paragraph = f"{methods(found)} The software was hohkit {__version__}."
    return Report(
        title=f"What goes with {found.outcome.name}",
        findings=[*findings(found), *filter(None, [found.design])],
        cautions=found.cautions,
        notes=[*found.notes, *notes(found)],
        sections=[Section("Features", blocks_of(found)), Section("Methods", [paragraph])],
        settings=found.settings,
        values={"methods": paragraph},
        p_value=least_q(found),
    )


def least_q(found: Tested) -> float:
    """This is Simes's p-value against there being no association at all."""
    return float(found.table["q_value"].min())


def findings(found: Tested) -> list[str]:
    is_found, outcome, rises = found.is_found, found.outcome, found.table["effect"].to_numpy() > 0
    tested = counted(found.effects.is_tested[:, 0].sum(), "feature")
    rate = f"at a false discovery rate of {100 * found.settings['false_discovery_rate']:g}%"
    if not found.effects.is_tested[:, 0].any():
        return ["No feature can be tested: none varies among rows that can be compared."]
    if not is_found.any():
        return [f"None of {tested} is associated with {outcome.name}, {rate}."]
    verb = "is" if is_found.sum() == 1 else "are"
    count = f"{is_found.sum():,} of {tested} {verb} associated with {outcome.name}, {rate}."
    sentences = [f"{count} {_agreement(found)}" if can_repeat(found) else count]
    for word, side in ("Higher", is_found & rises), ("Lower", is_found & ~rises):
        if names := found.labels([at for at in found.leaders.features if side[at]][:_NAMED]):
            where = f"where {outcome.name} is {outcome.labels[1] if outcome.labels else 'high'}"
            rest = [f"{side.sum() - len(names):,} more"] if side.sum() > len(names) else []
            sentences.append(f"{word} {where}: {series([*names, *rest])}.")
    return sentences


def can_repeat(found: Tested) -> bool:
    """Matched pairs and other small blocks show nothing on their own."""
    return bool((found.effects.n_rows[:, 1:].max(axis=0) >= _FEWEST_ROWS_ALONE).sum() > 1)


def _agreement(found: Tested) -> str:
    table, block = found.table[found.is_found], one_of(found.settings["blocks"])
    repeated = found.effects.take(found.is_found).is_repeated.sum()
    unlike = (false_discovery_rates(table["p_heterogeneity"].dropna().to_numpy()) <= 0.05).sum()
    sizes = f" For {unlike:,}, the size of the effect clearly differs by {block}." * bool(unlike)
    return f"{how_many(repeated, len(table))} significant in more than one {block} taken alone.{sizes}"


def how_many(count: int, total: int) -> str:
    """Starts a sentence about some of those just named."""
    if count == total:
        return "It is" if total == 1 else "All of them are"
    if not count:
        return "It is not" if total == 1 else "None of them is"
    return f"Of these, {count:,} {'is' if count == 1 else 'are'}"


def notes(found: Tested) -> list[str]:
    untested = (~found.effects.is_tested[:, 0]).sum()
    return [
        f"Not tested, as they never vary among rows that can be compared: {counted(untested, 'feature')}."
    ] * bool(untested)


def methods(found: Tested) -> str:
    effect = "Cliff's delta (2 × AUC − 1)" if found.outcome.labels else "the slope of rank on rank"
    return (
        f"The ranks of each feature were tested against {found.outcome.name} by a linear permutation "
        f"statistic with saddlepoint p-values{design_clause(found.settings)}. The false discovery rate was "
        f"controlled after Benjamini and Hochberg (1995). Effects are {effect}, with 95% intervals."
    ) + " Their heterogeneity is I², tested by Cochran's Q." * bool(found.blocks)


def blocks_of(found: Tested, printed: int = 10) -> list[Figure | Table]:
    if not len(found.leaders.features):
        return [_table(found, 0)]
    leading = "The leading features" if found.is_found.any() else "The closest features, none of them found"
    by_block = found.block_table(found.leaders.features)
    shown = by_block.assign(feature=np.repeat(found.labels(found.leaders.features), len(found.blocks)))
    each = Table(
        shown,
        f"The leading features by {one_of(found.settings['blocks'])}",
        key="associations_by_block",
        columns=["feature", "block", "n", "effect", "low", "high", "p_value"],
        headings={"block": one_of(found.settings["blocks"]), "low": "95% from", "high": "to", "p_value": "p"},
        formats=dict.fromkeys(["effect", "low", "high"], ".2f") | {"p_value": ".2g"},
        data=by_block,
        folded=True,
    )
    return [
        Figure(
            partial(_draw, "abundances", found),
            leading,
            caption=f"Those that more than one {one_of(found.settings['blocks'])} shows are chosen first. "
            * can_repeat(found)
            + "Raw values of all rows, without any adjustment. A box spans the middle half, and a line the "
            "middle 90%.",
        ),
        Figure(
            partial(_draw, "forest", found),
            "Their effects",
            caption="Lines are 95% intervals. An effect of 1 means that the feature and the response rise "
            "together without exception, and −1 that one falls as the other rises.",
        ),
        Figure(partial(_draw, "volcano", found), "All features"),
        _table(found, printed if found.is_found.any() else 0),
        *([each] if found.blocks else []),
    ]


def _table(found: Tested, printed: int) -> Table:
    table, labels = found.table, found.outcome.captions
    order = np.argsort(np.nan_to_num(found.effects.log_p[:, 0]), kind="stable")
    shown = table.iloc[order].assign(feature=found.labels(order))
    headings = {"feature": "feature", "effect": "effect", "low": "95% from", "high": "to", "q_value": "q"}
    shares = {"prevalence": "not zero"}
    if labels:
        shares = {"prevalence_positive": f"in {labels[1]}", "prevalence_reference": f"in {labels[0]}"}
    caption = "q is the false discovery rate at which a feature is found."
    if (table["prevalence"] < 1).any():
        headings |= shares
        caption += " The percentages are of the rows in which it is not zero."
    if found.blocks:
        shown["agreeing"] = shown["blocks_agreeing"].astype(str) + " of " + shown["blocks_tested"].astype(str)
        headings |= {"agreeing": "same sign", "heterogeneity": "I²"}
        caption += f" I² is the share of the variation by {one_of(found.settings['blocks'])} beyond chance."
    return Table(
        shown,
        "Associations",
        caption=caption,
        key="associations",
        printed=min(printed, found.is_found.sum()),
        columns=list(headings),
        headings=headings,
        formats=dict.fromkeys(["effect", "low", "high"], ".2f")
        | dict.fromkeys([*shares, "heterogeneity"], ".0%")
        | {"q_value": ".2g"},
        data=table.iloc[order],
    )


def _draw(what: str, found: Tested) -> "Picture":
    # Only now, since matplotlib is slow to load.
    from .pictures.abundances import draw_abundances
    from .pictures.forest import draw_forest
    from .pictures.volcano import draw_volcano

    if what == "volcano":
        return draw_volcano(found, 10, None)
    return (draw_forest if what == "forest" else draw_abundances)(found, TOP, None)
