"""What a paragraph of methods says of verdicts."""

from collections.abc import Iterator

from hohkit._base.words import series

from .evidence import VerdictEvidence


def design_sentences(evidence: VerdictEvidence) -> Iterator[str]:
    design, weighted_by = evidence.design, evidence.scale.weighted_by
    if weighted_by is not None:
        yield (
            f"Tests counted in proportion to {weighted_by}, and were compared within strata of similar "
            "weight."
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
    if weighted_by is not None:
        yield f"Shares of verdicts were weighted by {weighted_by}."
    reasons = ["unequal weights"] * (weighted_by is not None)
    reasons += ["agreement within articles"] * (evidence.articles is not None)
    effective = f", with the number of tests reduced for {series(reasons)}" if reasons else ""
    yield f"Intervals are 95% Wilson intervals{effective}."
