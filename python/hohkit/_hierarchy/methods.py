"""A paragraph of methods, written from the settings that were used."""

from collections.abc import Iterator

from hohkit import _core
from hohkit._base.words import counted, series
from hohkit._data.spelling import level_keys

from .attributes import Attribute, Binned, Listed, Named
from .contrasts import FEWEST_TESTS
from .effects import methods as of_effects
from .effects.evidence import EffectEvidence
from .growth import Growth
from .nesting import Nesting
from .verdicts import methods as of_verdicts
from .verdicts.evidence import VerdictEvidence


def methods(nesting: Nesting) -> str:
    return " ".join(_sentences(nesting))


def _sentences(nesting: Nesting) -> Iterator[str]:
    evidence, growth, scale = nesting.evidence, nesting.growth, nesting.scale
    classed = ""
    if isinstance(evidence, VerdictEvidence):
        classed = f", each classed as {' or '.join(series(evidence.scale.names).rsplit(' and ', 1))},"
    yield (
        f"We arranged {evidence.size_text}{classed} in a hierarchy of hypotheses (Ryo, Jeschke, Rillig and "
        f"Heger 2020) with hohkit {_core.__version__}."
    )
    for lack, count in evidence.dropped.items():
        if count:
            yield f"We left out {counted(count, 'row')} with {lack}."
    if isinstance(evidence, EffectEvidence):
        yield from of_effects.model_sentences(evidence, nesting.table)
    if chosen := [node.attribute for node in nesting.nodes if node.attribute and not node.split]:
        yield (
            f"We nested the {scale.noun}s by {series(dict.fromkeys(map(_level_text, chosen)))}; "
            f"{scale.noun}s that did not report an attribute formed their own branch."
        )
    if growth:
        yield from _growth_sentences(nesting, growth)
    if chosen and nesting.is_tested:
        yield (
            f"We tested whether the branches of each of our splits differed by {_test_text(nesting, 9999)}, "
            "adjusted for the number of splits (Holm's method, weighted by their sizes). The same test "
            f"compared {scale.quantity} between pairs of branches, and between each branch of at least "
            f"{FEWEST_TESTS} {scale.noun}s and all others, adjusted by Westfall and Young's method."
        )
    if isinstance(evidence, VerdictEvidence):
        yield from of_verdicts.design_sentences(evidence)
    elif isinstance(evidence, EffectEvidence) and nesting.checks:
        yield from of_effects.check_sentences(evidence, nesting.checks)


def _level_text(attribute: Attribute) -> str:
    if isinstance(attribute, Binned):
        return (
            f"{attribute.name} (cut at {series(attribute.measured.type.text(cut) for cut in attribute.cuts)})"
        )
    if isinstance(attribute, Named) and len({*attribute.positions.values()}) < len(
        {*level_keys(attribute.positions)}
    ):
        return f"{attribute.name} (merged into {series(attribute.type.levels)})"
    return str(attribute.name)


def _test_text(nesting: Nesting, count: int) -> str:
    if isinstance(nesting.evidence, EffectEvidence):
        return (
            f"a score test under the node's model, with {count:,} random flips of the signs of whole "
            f"articles (Hemerik, Goeman and Finos 2020; seed {nesting.seed})"
        )
    return f"a permutation test ({count:,} shuffles, seed {nesting.seed})"


def _growth_sentences(nesting: Nesting, growth: Growth) -> Iterator[str]:
    options, selection, scale = growth.options, growth.selection, nesting.scale
    columns, rows = selection.columns, f"{scale.noun}s"
    texts = {each.column: _level_text(each) for each in selection.attributes if not isinstance(each, Listed)}
    named = f" ({series(texts.get(name, name) for name in columns)})" if 0 < len(columns) <= 20 else ""
    yield (
        f"{'From each resulting leaf we' if growth.start else 'We'} grew a conditional inference tree "
        f"(Hothorn, Hornik and Zeileis 2006) over {counted(len(columns), 'attribute')}{named}."
    )
    if results := selection.results:
        yield f"We left out {series(results)}, which held the studies' results and not their contexts."
    if lists := dict.fromkeys(each.column for each in selection.attributes if isinstance(each, Listed)):
        yield f"For {series(lists)}, each value listed in a cell became a yes/no attribute."
    yield from _test_sentences(nesting, growth)
    depth = "" if options.max_depth is None else f", to a depth of at most {options.max_depth}"
    articles = f", {counted(growth.fewest_articles, 'article')}" * (growth.fewest_articles > 1)
    yield (
        f"A node of at least {options.min_samples_split:g} {rows} was split if p < {options.alpha:g}, "
        f"into branches of at least {options.min_samples_leaf:g} {rows}{articles} and "
        f"{100 * options.min_leaf_fraction:g}% of the node{depth}. "
        f"{rows.capitalize()} that did not report the attribute followed the larger branch."
    )
    if nesting.is_machine_split:
        yield (
            "As the tree picks the largest contrast, we also let random halves of the "
            f"{'articles' if nesting.evidence.design.groups else rows} choose the split, and estimated its "
            "contrast on the other halves."
        )


def _test_sentences(nesting: Nesting, growth: Growth) -> Iterator[str]:
    evidence = nesting.evidence
    options, n_looks = growth.options_for(evidence)
    test, adjustment = _test_text(nesting, options.n_permutations), " (Westfall and Young's method)"
    most = _core.LARGEST_ALWAYS_SHUFFLED
    if options.test == "asymptotic":
        test, adjustment = "the asymptotic chi-square test", " (Šidák's method)"
    elif options.test == "auto" and evidence.n_rows > most and isinstance(evidence, VerdictEvidence):
        test += (
            f", or in nodes of over {_core.LARGEST_SMALL_NODE:,} tests the chi-square test where it was safe"
        )
    numbers = any(not each.type.levels for each in growth.selection.attributes)
    scores = f", with numbers as {'ranks' if options.scores == 'rank' else 'raw values'}" if numbers else ""
    yield f"In each node we tested each attribute against the {evidence.scale.outcomes} by {test}{scores}."
    leaves = (
        f" and for the {n_looks} leaves that were large enough to test (Bonferroni)" if n_looks > 1 else ""
    )
    adjusted = f"adjusted for the number of attributes{adjustment}{leaves}"
    yield f"P-values were {adjusted if options.adjust else 'not adjusted for the number of attributes'}."
