"""Hierarchies that a conditional inference tree finds."""

from collections.abc import Hashable, Mapping
from dataclasses import fields
from typing import Any

from hohkit._base.checks import as_list, require_known, seed_of
from hohkit._trees.tree.engine import TreeOptions

from .evidence import VERDICTS, Evidence, with_defaults
from .growth import Growth
from .result import Hierarchy
from .selection import Selection, stated_readers


def machine_hoh(
    evidence: Any,
    response: Hashable | None = None,
    attributes: Any = None,
    weights: Any = None,
    study: Any = None,
    *,
    blocks: Any = None,
    covariates: Any = None,
    exclude: Any = None,
    keep: Any = None,
    verdicts: Mapping[Any, Any] | None = None,
    multivalued: Any = "auto",
    start: Hierarchy | None = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
    **tree_options: Any,
) -> Hierarchy:
    """Find the attributes by which the verdicts on a hypothesis differ.

    Parameters
    ----------
    evidence : data frame
        One row for each test.
    response : str, default "Response"
        The column of verdicts. Rows without one are left out, and counted.
    attributes : list of str, optional
        The columns that may split. By default, all but identifiers, free text, and results from which the
        verdicts follow. The hierarchy's `left_out` names these.
    weights : str or array, optional
        Each test's quality. The scale does not matter, and a test of weight 0 is left out.
    study : str, array or False, optional
        Each test's article. P-values and intervals allow for the agreement within articles. By default the
        column is found, as it is if the one given never repeats. False says that the tests are independent.
    blocks : str or array, optional
        Tests are only compared within a block, such as a hypothesis or a region.
    covariates : list of str, or data frame, optional
        Known causes of the verdicts, such as the number of replicates. A split must hold given them.
    exclude, keep : list of str, optional
        Columns that must not split, and columns that may though they would be left out by default.
    verdicts : dict, optional
        Maps other spellings to "supported", "inconsistent", "questioned", or None for no verdict.
    multivalued : "auto", list of str, dict or None, default "auto"
        The columns whose cells list several values, such as "Europe, Asia". Each value becomes a yes/no
        attribute. "auto" takes the columns that list values which also stand alone. A dict gives each
        column's separator. None keeps every cell whole.
    start : Hierarchy, optional
        An expert's hierarchy of the same evidence, whose leaves the machine splits further. Its response,
        weights, study, blocks, covariates and verdicts are the defaults. P-values are also adjusted for the
        number of leaves.
    random_state : int, default 0
    n_jobs : int, default -1
    progress : bool, default True
    **tree_options
        `alpha`, `test`, `adjust`, `scores`, `n_permutations`, `min_samples_split`, `min_samples_leaf`,
        `min_leaf_fraction` and `max_depth`, as in `ConditionalTreeClassifier`.

    Returns
    -------
    Hierarchy
        It has a single node if no attribute passes the test.
    """
    if "groups" in tree_options:
        raise TypeError("The groups of a hierarchy are its articles: pass them as study=.")
    for name in tree_options:
        require_known(name, [field.name for field in fields(TreeOptions)], "tree option")
    options = TreeOptions(**tree_options)
    options.require_reachable_alpha()
    if start is not None and (not isinstance(start, Hierarchy) or start._growth is not None):
        raise TypeError("start must be a hierarchy from expert_hoh.")
    defaults = start._evidence.given if start else {}
    roles = {"weights": weights, "study": study, "blocks": blocks, "covariates": covariates}
    given = with_defaults(defaults, response=response, verdicts=verdicts, **roles)
    tests = Evidence.of(
        evidence, given, [*as_list(attributes), *as_list(keep), *defaults.get("contexts", ())]
    )
    if start:
        tests.require_same_tests(start._evidence, "The evidence and the expert's hierarchy")
    if (tests.verdicts == tests.verdicts[0]).all():
        raise ValueError(
            f"Column {tests.response!r} has only one class of verdict, {VERDICTS[tests.verdicts[0]]}. "
            "At least two are needed."
        )
    selection = Selection.of(tests, attributes, exclude, keep, multivalued, options.min_samples_leaf)
    growth = Growth(selection, options, seed_of(random_state), start._nodes if start else ())
    nodes, readers = growth.grow(tests, None, n_jobs, progress), stated_readers(multivalued, tests.table)
    return Hierarchy(tests, nodes, start._steps if start else (), growth, readers, growth.seed, n_jobs)
