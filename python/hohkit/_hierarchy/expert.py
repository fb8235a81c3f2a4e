"""Hierarchies whose levels a reviewer chooses."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hohkit._base.checks import require_choice, seed_of
from hohkit._base.parallel import thread_count
from hohkit._models.conditions import Condition

from .evidence import with_defaults
from .nesting import Nesting
from .nodes import MISSING, Node
from .plan import Step, context_columns, read_plan, steps_below, steps_of
from .reading import read_evidence
from .result import Hierarchy
from .selection import stated_readers

_MOST_NODES = 10_000


def expert_hoh(
    evidence: Any,
    response: Hashable | None = None,
    levels: Any = None,
    weights: Any = None,
    *,
    study: Any = None,
    variance: Any = None,
    standard_error: Any = None,
    measure: str | None = None,
    raw_columns: Mapping[str, Any] | None = None,
    blocks: Any = None,
    covariates: Any = None,
    verdicts: Any = None,
    merge: Mapping[Hashable, Any] | None = None,
    multivalued: Any = "auto",
    test: bool = True,
    random_state: Any = 0,
    n_jobs: int | None = -1,
) -> Hierarchy:
    """Nest tests or effect sizes by attributes of your choice, and test each split.

    Parameters
    ----------
    evidence : data frame
        One row for each test or effect.
    response : str, optional
        The column of verdicts, by default "Response", or of effect sizes, by default "yi". Rows without one
        are left out, and counted.
    levels : list, or the path of a TOML file
        The attributes, from the top down. An entry is a column's name, or a dict of:

        - ``attribute``: the column's name.
        - ``merge``: new levels, each with the list of the levels that it joins.
        - ``bins``: cut points, or a number of bins of about equal size. ``labels`` names the bins.
        - ``includes``: one value of a column whose cells list several.
        - ``under``: for some branches, the levels that follow there instead of the later entries.

        A file holds ``levels``, and may hold the other arguments. Those given here take precedence.
    weights : str or array, optional
        For verdicts, each test's quality. Shares are weighted, and counts are not. The scale does not matter.
    study : str, array or False, optional
        Each test's article. Intervals and tests allow for the agreement within articles.
        By default the column is found, as in `machine_hoh`. False says that the tests are independent.
    variance, standard_error, measure, raw_columns, verdicts, merge : optional
        As in `machine_hoh`.
    blocks, covariates : optional
        As in `machine_hoh`: branches must differ within blocks, and given the covariates.
    multivalued : "auto", list of str, dict or None, default "auto"
        The columns whose cells list several values, as in `machine_hoh`. Gaps count each of the values.
    test : bool, default True
        False only describes the branches, as is right for levels that you chose after seeing the outcomes.
    random_state : int, default 0
    n_jobs : int, default -1

    Returns
    -------
    Hierarchy
    """
    plan: dict[str, Any] = {}
    if isinstance(levels, os.PathLike) or (isinstance(levels, str) and levels.lower().endswith(".toml")):
        plan = read_plan(levels)
        levels = plan["levels"]
    outcomes = {"response": response, "verdicts": verdicts, "weights": weights, "measure": measure}
    outcomes |= {"variance": variance, "standard_error": standard_error, "raw_columns": raw_columns}
    given = with_defaults(plan, **outcomes, study=study, blocks=blocks, covariates=covariates, merge=merge)
    given["contexts"] = context_columns(levels)
    thread_count(n_jobs)
    require_choice("test", test, (True, False))
    tests = read_evidence(evidence, given, given["contexts"])
    steps = steps_of(levels, tests.table, tests.response, given["merge"])
    if not steps:
        raise ValueError("levels must name at least one attribute, such as levels=['Habitat', 'Method'].")
    nodes: list[Node] = []
    _nest(Node(-1, 0, np.arange(tests.n_rows)), steps, nodes)
    readers = stated_readers(multivalued, tests.table)
    return Hierarchy(Nesting(tests, nodes, steps, None, readers, seed_of(random_state), n_jobs, bool(test)))


def _nest(node: Node, steps: Sequence[Step], nodes: list[Node]) -> None:
    """Append a node and its descendants."""
    number, attribute = len(nodes), steps[0].attribute if steps else None
    nodes.append(replace(node, attribute=attribute))
    if attribute is None:
        return
    # The evidence's own levels are never negative, so only NaN gives way here.
    codes = np.fmax(attribute.values.take(node.rows), MISSING).astype(np.int32)
    occurring = np.flatnonzero(np.bincount(codes - MISSING)) + MISSING
    present = sorted(occurring.tolist(), key=lambda code: code == MISSING)
    if len(nodes) + len(present) > _MOST_NODES:
        raise ValueError(
            f"With {attribute.column!r}, the hierarchy has more than {_MOST_NODES:,} nodes. "
            "Merge levels, or use fewer attributes."
        )
    for code in present:
        rows, missing = node.rows.compress(codes == code), code == MISSING
        condition = Condition(attribute.column, attribute.type, () if missing else (code,), missing=missing)
        _nest(
            Node(number, node.depth + 1, rows, condition, missing * len(rows)),
            steps_below(steps, code),
            nodes,
        )
