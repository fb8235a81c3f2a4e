"""Grows the machine's nodes with the tree engine, from the root or from an expert's leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from hohkit._core import Trees
from hohkit._data.training import Training
from hohkit._models.conditions import Branch, branches
from hohkit._trees.tree import engine
from hohkit._trees.tree.engine import GrownTree, TreeOptions

from .evidence import Evidence
from .nodes import Candidate, Node, Subtree, columns_of
from .selection import Selection
from .training import rows_of

# The split and three runner-ups.
_CANDIDATES_KEPT = 4
# Shuffles for each that may be as extreme as a split that passes.
_LEAST_RESOLUTION = 5
MANY_LEVELS = 30


@dataclass(frozen=True)
class Growth:
    """All that it takes to grow a hierarchy again."""

    selection: Selection
    options: TreeOptions
    seed: int
    #: The expert's nodes, if the machine grows on from their leaves.
    start: Sequence[Node] = ()
    #: For effects: in a branch.
    fewest_articles: int = 0

    def grow(
        self,
        evidence: Evidence,
        training: np.ndarray | None = None,
        n_jobs: int | None = -1,
        progress: bool = False,
    ) -> list[Node]:
        """`training` masks the tests to grow on, when only the splits are wanted."""
        frame, seeds = self._frame(evidence), self._starts(evidence, self.seed)
        options, n_looks = self.options_for(evidence)
        whole = self.training(evidence) if seeds else None
        nodes: list[Node] = []
        numbers = {-1: -1}
        for number, node in enumerate(frame):
            numbers[number] = len(nodes)
            rows = node.rows if training is None else node.rows[training[node.rows]]
            node = replace(node, parent=numbers[node.parent], rows=rows)
            if whole and number in seeds and len(rows):
                data = rows_of(whole, rows)
                grown = engine.grow(
                    data, options, seeds[number], n_jobs, progress, keep_findings=training is None
                )
                nodes += self._nodes_of(node, len(nodes), grown, data, n_looks)
            else:
                nodes.append(node)
        return nodes

    def regrow(
        self, evidence: Evidence, fraction: float, count: int, seed: int, n_jobs: int | None, progress: bool
    ) -> Iterator[Trees]:
        """`count` trees on subsamples, in parts, for one starting node after another."""
        frame, (options, _) = self._frame(evidence), self.options_for(evidence)
        whole = None
        for number, own_seed in self._starts(evidence, seed).items():
            whole = whole or self.training(evidence)
            data = rows_of(whole, frame[number].rows)
            yield from engine.regrow(data, options, count, fraction, own_seed, n_jobs, progress)

    def options_for(self, evidence: Evidence) -> tuple[TreeOptions, int]:
        """The options of each tree, and the number of trees over which they adjust alpha (Bonferroni)."""
        n_looks = len(self._starts(evidence, 0)) if self.options.adjust else 1
        if n_looks <= 1:
            return self.options, 1
        alpha = self.options.alpha / n_looks
        shuffles = max(self.options.n_permutations, ceil(_LEAST_RESOLUTION / alpha))
        return replace(
            self.options, alpha=alpha, n_permutations=min(shuffles, engine.MOST_PERMUTATIONS)
        ), n_looks

    def settings(self) -> dict[str, Any]:
        articles = {"min_articles_leaf": self.fewest_articles} if self.fewest_articles else {}
        return {"attributes": self.selection.columns, **asdict(self.options), **articles, "seed": self.seed}

    def for_part(self, fraction: float, nodes: Sequence[Node]) -> "Growth":
        """For quick trees on a fraction of the evidence, to set beside the `nodes` that all of it gave."""
        # The test of an attribute takes time by the square of its levels. One that lost is seldom missed.
        used = {node.attribute for node in nodes}
        attributes = [
            each for each in self.selection.attributes if each in used or each.n_levels <= MANY_LEVELS
        ]
        # Or a small node would seem unstable only because its parts are too small to be tested.
        split, leaf, articles = (
            ceil(fraction * size)
            for size in (self.options.min_samples_split, self.options.min_samples_leaf, self.fewest_articles)
        )
        options = replace(self.options, min_samples_split=split, min_samples_leaf=leaf)
        return replace(self, selection=Selection(attributes, {}), options=options, fewest_articles=articles)

    def _frame(self, evidence: Evidence) -> Sequence[Node]:
        return self.start or [Node(-1, 0, np.arange(evidence.n_rows))]

    def _starts(self, evidence: Evidence, seed: int) -> dict[int, int]:
        """The leaves that are large enough to test, each with a seed of its own."""
        leaves = [
            number
            for number, node in enumerate(self._frame(evidence) if self.selection.attributes else ())
            if node.attribute is None and len(node.rows) >= self.options.min_samples_split
        ]
        if not self.start:
            return dict.fromkeys(leaves, seed)
        seeds = np.random.SeedSequence(seed).generate_state(len(leaves), np.uint64).tolist()
        return dict(zip(leaves, seeds, strict=True))

    def training(self, evidence: Evidence) -> Training:
        columns = columns_of(self.selection.attributes)
        return evidence.training(columns, self.options.scores, self.fewest_articles)

    def _nodes_of(self, root: Node, first: int, grown: GrownTree, data: Training, n_looks: int) -> list[Node]:
        """A grown tree as nodes, the first of which takes the place of `root`."""
        attributes, found = self.selection.attributes, grown.findings
        p_values = np.minimum(n_looks * found["p_adjusted" if self.options.adjust else "p_value"], 1)
        walk = list(branches(grown.trees, data.columns.schema))
        # Depth first, a node's descendants are the nodes up to its last leaf.
        last = list(range(len(walk)))
        for branch in reversed(walk[1:]):
            last[branch.parent] = max(last[branch.parent], last[branch.node])
        nodes = []
        for branch in walk:
            tested = np.arange(*found["node"].searchsorted([branch.node, branch.node + 1]))
            tested = tested[np.argsort(found["feature"][tested] != branch.feature, kind="stable")][
                :_CANDIDATES_KEPT
            ]
            candidates = tuple(
                Candidate(
                    attributes[found["feature"][at]], float(found["statistic"][at]), float(p_values[at])
                )
                for at in tested
            )
            if branch.parent < 0:
                node = replace(root, subtree=Subtree(grown.trees, attributes))
            else:
                rows = root.rows[(grown.leaves >= branch.node) & (grown.leaves <= last[branch.node])]
                values = attributes[walk[branch.parent].feature].values[rows]
                name = attributes[walk[branch.parent].feature].column
                node = _child(
                    branch, name, values, Node(first + branch.parent, root.depth + branch.depth, rows)
                )
            nodes.append(
                replace(
                    node,
                    attribute=None if branch.feature < 0 else attributes[branch.feature],
                    candidates=candidates,
                )
            )
        return nodes


def _child(branch: Branch, name: Any, values: np.ndarray, node: Node) -> Node:
    """With a condition that names only what its tests hold: not absent levels, nor gaps that none has."""
    assert branch.condition is not None
    missing = np.isnan(values)
    levels = (
        None if branch.condition.levels is None else tuple(np.unique(values[~missing]).astype(int).tolist())
    )
    condition = replace(branch.condition, name=name, levels=levels, missing=bool(missing.any()))
    return replace(node, condition=condition, n_missing=int(missing.sum()))
