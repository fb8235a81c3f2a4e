"""Hierarchies that a conditional inference tree finds."""

from collections.abc import Hashable, Mapping
from dataclasses import fields, replace
from typing import Any

from hohkit._base.checks import as_list, require_integer, require_known, seed_of
from hohkit._trees.tree.engine import TreeOptions

from .evidence import with_defaults
from .growth import Growth
from .nesting import Nesting
from .plan import context_columns
from .reading import read_evidence
from .result import Hierarchy
from .selection import Selection, stated_readers
from .verdicts.evidence import VerdictEvidence


def machine_hoh(
    evidence: Any,
    response: Hashable | None = None,
    attributes: Any = None,
    weights: Any = None,
    study: Any = None,
    *,
    variance: Any = None,
    standard_error: Any = None,
    measure: str | None = None,
    raw_columns: Mapping[str, Any] | None = None,
    blocks: Any = None,
    covariates: Any = None,
    exclude: Any = None,
    keep: Any = None,
    verdicts: Any = None,
    merge: Mapping[Hashable, Any] | None = None,
    multivalued: Any = "auto",
    start: Hierarchy | None = None,
    min_articles_leaf: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
    **tree_options: Any,
) -> Hierarchy:
    """Find the attributes by which the verdicts on a hypothesis, or the effect sizes, differ.

    Parameters
    ----------
    evidence : data frame
        One row for each test or effect.
    response : str, optional
        The column of verdicts, by default "Response", or of effect sizes, by default "yi". Rows without one
        are left out, and counted.
    attributes : list, optional
        The columns that may split, each a name or a level as in `expert_hoh`. By default, all but
        identifiers, free text, and results from which the outcomes follow. The hierarchy's `left_out` names
        these.
    weights : str or array, optional
        For verdicts, each test's quality. The scale does not matter, and a test of weight 0 is left out.
    study : str, array or False, optional
        Each test's article. P-values and intervals allow for the agreement within articles. By default the
        column is found, as it is if the one given never repeats. False says that the tests are independent.
    variance, standard_error : str or array, optional
        For effect sizes, one of the two. A column such as `vi` or `sei` is found.
    measure : str, optional
        A code of `effect_sizes`, such as "ROM". It gives the effects their natural scale, and computes them
        if the table holds only what they come from. `raw_columns` then names those, as {"m1i": "Treated",
        ...}.
    blocks : str or array, optional
        Tests are only compared within a block, such as a hypothesis or a region.
    covariates : list of str, or data frame, optional
        Known causes of the outcomes, such as the number of replicates. A split must hold given them.
    exclude, keep : list of str, optional
        Columns that must not split, and columns that may though they would be left out by default.
    verdicts : list or dict, optional
        Your own verdicts in order, such as ["positive", "neutral", "negative"]. Branches are compared by the
        first. Or a map of each spelling to "supported", "inconsistent" or "questioned", or to your own words,
        or to None for no verdict.
    merge : dict, optional
        By column, new levels and those that each joins: {"Habitat": {"aquatic": ["freshwater", "marine"]}}.
    multivalued : "auto", list of str, dict or None, default "auto"
        The columns whose cells list several values, such as "Europe, Asia". Each value becomes a yes/no
        attribute. "auto" takes the columns that list values which also stand alone. A dict gives each
        column's separator. None keeps every cell whole.
    start : Hierarchy, optional
        An expert's hierarchy of the same evidence, whose leaves the machine splits further. Its reading of
        the table gives the defaults. P-values are also adjusted for the number of leaves.
    min_articles_leaf : int, default 5
        For effects, the fewest articles in a branch.
    random_state : int, default 0
    n_jobs : int, default -1
    progress : bool, default True
    **tree_options
        `alpha`, `test`, `adjust`, `scores`, `n_permutations`, `min_samples_split`, `min_samples_leaf`,
        `min_leaf_fraction` and `max_depth`, as in `ConditionalTreeClassifier`. For effects, a node of 10
        may be split into branches of 5.

    Returns
    -------
    Hierarchy
        It has a single node if no attribute passes the test.
    """
    if "groups" in tree_options:
        raise TypeError("The groups of a hierarchy are its articles: pass them as study=.")
    for name in tree_options:
        require_known(name, [field.name for field in fields(TreeOptions)], "tree option")
    expert = None
    if start is not None:
        expert = start.nesting("start=") if isinstance(start, Hierarchy) else None
        if expert is None or expert.growth is not None:
            raise TypeError("start must be a hierarchy from expert_hoh.")
    defaults = expert.evidence.given if expert else {}
    outcomes = {"response": response, "verdicts": verdicts, "weights": weights, "measure": measure}
    outcomes |= {"variance": variance, "standard_error": standard_error, "raw_columns": raw_columns}
    given = with_defaults(
        defaults, **outcomes, study=study, blocks=blocks, covariates=covariates, merge=merge
    )
    named = [each for each in as_list(attributes) if isinstance(each, Hashable)]
    tests = read_evidence(
        evidence, given, [*named, *context_columns(attributes), *as_list(keep), *defaults.get("contexts", ())]
    )
    options = replace(tests.default_options, **tree_options)
    options.require_reachable_alpha()
    if expert:
        tests.require_same_tests(expert.evidence, "The evidence and the expert's hierarchy")
    if isinstance(tests, VerdictEvidence):
        if min_articles_leaf is not None:
            raise ValueError("min_articles_leaf= is for effect sizes. For verdicts, use min_samples_leaf=.")
        if (tests.outcomes == tests.outcomes[0]).all():
            raise ValueError(
                f"Column {tests.response!r} has only one class of verdict, "
                f"{tests.scale.names[tests.outcomes[0]]}. At least two are needed."
            )
    fewest = tests.fewest_articles
    if min_articles_leaf is not None:
        fewest = require_integer("min_articles_leaf", min_articles_leaf, 1)
    selection = Selection.of(
        tests, attributes, exclude, keep, multivalued, given["merge"], options.min_samples_leaf
    )
    growth = Growth(selection, options, seed_of(random_state), expert.nodes if expert else (), fewest)
    nodes, readers = growth.grow(tests, None, n_jobs, progress), stated_readers(multivalued, tests.table)
    steps, is_tested = (expert.steps, expert.is_tested) if expert else ((), False)
    return Hierarchy(Nesting(tests, nodes, steps, growth, readers, growth.seed, n_jobs, is_tested))
