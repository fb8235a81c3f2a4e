"""A hierarchy in words: its outline, and a paragraph of methods."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hohkit import _core
from hohkit._base.words import counted, outline, p_text, series
from hohkit._data.spelling import level_keys
from hohkit._models.conditions import split_text

from .attributes import Attribute, Binned, Listed, Named
from .contrasts import FEWEST_TESTS
from .evidence import VERDICTS, Evidence
from .restating import RESULT, STATISTIC

if TYPE_CHECKING:
    from .growth import Growth
    from .result import Hierarchy

MOST_LEVELS = 8


def support_text(row: Any, dash: str = "-") -> str:
    """From a row of the table of nodes."""
    low, high = 100 * row.supported_low, 100 * row.supported_high
    return f"{row.supported_share:.0%} supported ({low:.0f}{dash}{high:.0f})"


def counts_text(row: Any) -> str:
    articles = f" in {counted(row.articles, 'article')}" if hasattr(row, "articles") else ""
    return (
        f"{counted(row.n, 'test')}{articles}: {row.supported:,} / {row.inconsistent:,} / {row.questioned:,}"
    )


def outline_of(hierarchy: "Hierarchy") -> str:
    entries = []
    for node, row in zip(hierarchy._nodes, hierarchy.nodes.itertuples(), strict=True):
        entries.append([f"[{row.id}] {node.label(MOST_LEVELS)}", f"{counts_text(row)}; {support_text(row)}"])
        if node.split:
            rival = "".join(
                f"; runner-up {each.attribute.name}, {p_text(each.p_value)}" for each in node.trials[1:2]
            )
            entries[-1].append(split_text(row.feature, row.p_value) + rival)
    evidence = hierarchy._evidence
    weighted = "" if evidence.weights is None else f" Percentages are weighted by {evidence.weighted_by}."
    key = f"Counts are {' / '.join(VERDICTS)}, and brackets are 95% intervals.{weighted}"
    return f"{outline([node.parent for node in hierarchy._nodes], entries)}\n\n{key}"


def body_text(evidence: Evidence) -> str:
    articles = evidence.design.groups
    return counted(evidence.n_rows, "test") + (
        f" from {counted(len(articles), 'article')}" if articles else ""
    )


def methods(hierarchy: "Hierarchy") -> str:
    return " ".join(_method_sentences(hierarchy))


def _method_sentences(hierarchy: "Hierarchy") -> Iterator[str]:
    evidence, growth = hierarchy._evidence, hierarchy._growth
    yield (
        f"We arranged {body_text(evidence)}, each classed as supported, inconsistent or questioned, in a "
        f"hierarchy of hypotheses (Ryo, Jeschke, Rillig and Heger 2020) with hohkit {_core.__version__}."
    )
    for count, lack in (
        (evidence.n_without_verdict, "without a verdict"),
        (evidence.n_without_weight, "of weight 0"),
    ):
        if count:
            yield f"We left out {counted(count, 'row')} {lack}."
    chosen = [node.attribute for node in hierarchy._nodes if node.attribute and not node.split]
    if chosen:
        names = dict.fromkeys(map(_level_text, chosen))
        yield (
            f"We nested the tests by {series(names)}; tests that did not "
            "report an attribute formed their own branch."
        )
    if growth:
        yield from _growth_sentences(hierarchy, growth)
    if chosen:
        yield (
            f"We compared the share of support in each branch of at least {FEWEST_TESTS} tests with that "
            f"in all other tests by a permutation test (seed {hierarchy._seed}), adjusted for the number "
            "of branches (Westfall and Young's method)."
        )
    yield from _design_sentences(evidence)
    if evidence.weights is not None:
        yield f"Shares of verdicts were weighted by {evidence.weighted_by}."
    reasons = ["unequal weights"] * (evidence.weights is not None)
    reasons += ["agreement within articles"] * (evidence.articles is not None)
    effective = f", with the number of tests reduced for {series(reasons)}" if reasons else ""
    yield f"Intervals are 95% Wilson intervals{effective}."


def _level_text(attribute: Attribute) -> str:
    levels = attribute.type.levels
    if isinstance(attribute, Binned):
        return (
            f"{attribute.name} (cut at {series(attribute.measured.type.text(cut) for cut in attribute.cuts)})"
        )
    if isinstance(attribute, Named) and len({*attribute.positions.values()}) < len(
        {*level_keys(attribute.positions)}
    ):
        return f"{attribute.name} (merged into {series(levels)})"
    return str(attribute.name)


def _growth_sentences(hierarchy: "Hierarchy", growth: "Growth") -> Iterator[str]:
    evidence, options, columns = hierarchy._evidence, growth.options, growth.selection.columns
    named = f" ({series(columns)})" if 0 < len(columns) <= 20 else ""
    yield (
        f"{'From each resulting leaf we' if growth.start else 'We'} grew a conditional inference tree "
        f"(Hothorn, Hornik and Zeileis 2006) over {counted(len(columns), 'attribute')}{named}."
    )
    if results := growth.selection.left_out_as(RESULT):
        yield f"We left out {series(results)}, which all but restated the verdicts."
    if statistics := growth.selection.left_out_as(STATISTIC):
        yield f"We left out {series(statistics)}, which measured the tests' results and not their contexts."
    if lists := dict.fromkeys(
        each.column for each in growth.selection.attributes if isinstance(each, Listed)
    ):
        yield f"For {series(lists)}, each value listed in a cell became a yes/no attribute."
    yield from _test_sentences(evidence, growth)
    depth = "" if options.max_depth is None else f", to a depth of at most {options.max_depth}"
    yield (
        f"A node of at least {options.min_samples_split:g} tests was split if p < {options.alpha:g}, "
        f"into branches of at least {options.min_samples_leaf:g} tests and "
        f"{100 * options.min_leaf_fraction:g}% of the node{depth}. "
        "Tests that did not report the attribute followed the larger branch."
    )


def _test_sentences(evidence: Evidence, growth: "Growth") -> Iterator[str]:
    options, n_looks = growth.options_for(evidence)
    shuffles = f"a permutation test ({options.n_permutations:,} shuffles, seed {growth.seed})"
    test, adjustment = shuffles, " (Westfall and Young's method)"
    if options.test == "asymptotic":
        test, adjustment = "the asymptotic chi-square test", " (Šidák's method)"
    elif options.test == "auto" and evidence.n_rows > _core.LARGEST_ALWAYS_SHUFFLED:
        test = (
            f"{shuffles}, or in nodes of over {_core.LARGEST_ALWAYS_SHUFFLED:,} "
            "tests the chi-square test where it was safe"
        )
    numbers = any(not each.type.levels for each in growth.selection.attributes)
    scores = f", with numbers as {'ranks' if options.scores == 'rank' else 'raw values'}" if numbers else ""
    yield f"In each node we tested each attribute against the verdicts by {test}{scores}."
    leaves = (
        f" and for the {n_looks} leaves that were large enough to test (Bonferroni)" if n_looks > 1 else ""
    )
    adjusted = f"adjusted for the number of attributes{adjustment}{leaves}"
    yield f"P-values were {adjusted if options.adjust else 'not adjusted for the number of attributes'}."


def _design_sentences(evidence: Evidence) -> Iterator[str]:
    design = evidence.design
    if evidence.weights is not None:
        yield (
            f"Tests counted in proportion to {evidence.weighted_by}, and were "
            "compared within strata of similar weight."
        )
    if design.groups and design.groups.repeats:
        yield (
            f"As the tests of one article ({evidence.study}) are not independent, articles were compared "
            "with articles of similar size, and tests only with tests of the same article."
        )
    else:
        yield (
            "Each test came from an article of its own."
            if design.groups
            else "Tests were taken as independent."
        )
    if unplaced := int(evidence.unplaced.sum()):
        yield f"The {unplaced:,} tests that named no article counted as one, and entered no p-value."
    if design.blocks:
        yield f"Tests were only compared within each {design.blocks.name}."
    if design.covariates is not None:
        yield (
            f"The verdicts were first regressed on {series(design.covariates.columns)}, and the residuals "
            "compared among tests with similar fitted values."
        )
