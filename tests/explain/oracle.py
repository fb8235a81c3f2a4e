"""The method, word for word and slowly, for node tables over numeric columns."""

from collections import Counter, defaultdict
from itertools import combinations
from math import prod

import numpy as np

NAMES = {1: ["known"], 2: ["low", "high"], 3: ["low", "medium", "high"]}


def levels_of(x, bins):
    """Each row's level, and each level's median."""
    known = x[~np.isnan(x)]
    values = np.unique(known)
    if len(values) > 2:
        quantiles = np.quantile(known, np.arange(1, bins) / bins, method="closest_observation")
        cuts = np.unique(np.minimum(quantiles, values[-2]))
        labels = [NAMES[len(cuts) + 1][np.sum(value > cuts)] for value in x]
    else:
        labels = list(x)
    labels = np.array(
        ["missing" if np.isnan(v) else label for v, label in zip(x, labels, strict=True)], object
    )
    return labels, {label: np.median(x[labels == label]) for label in set(labels)}


def extract(forest, levels):
    found = Counter()

    def walk(tree, node, allowed):
        if tree.children_left[node] < 0:
            kept = sorted(j for j in allowed if len(allowed[j]) < len(levels[j][1]))
            for row in set(zip(*(levels[j][0] for j in kept), strict=True)):
                if all(level in allowed[j] for j, level in zip(kept, row, strict=True)):
                    found[tuple(zip(kept, row, strict=True))] += 1 / prod(len(allowed[j]) for j in kept)
            return
        j = int(tree.feature[node])
        left = {
            level
            for level, median in levels[j][1].items()
            if (
                tree.missing_go_to_left[node]
                if np.isnan(median)
                else np.float32(median) <= tree.threshold[node]
            )
        }
        before = allowed.get(j, set(levels[j][1]))
        for child, side in (
            (tree.children_left[node], before & left),
            (tree.children_right[node], before - left),
        ):
            if side:
                walk(tree, child, allowed | {j: side})

    for estimator in forest.estimators_:
        walk(estimator.tree_, 0, {})
    return found


class Sample:
    def __init__(self, levels, y, rows, classes):
        self.sets = {
            (j, level): labels[rows] == level for j, (labels, all_) in enumerate(levels) for level in all_
        }
        self.y, self.classes, self.floor = y[rows], classes, 1e-6 * (1 if classes else y.var())
        self.known = {}

    def cover(self, rule):
        return np.logical_and.reduce([np.ones(len(self.y), bool), *(self.sets[c] for c in rule)])

    def error(self, y, p):
        if not self.classes:
            return np.mean((y - p) ** 2)
        return 0.0 if p in (0, 1) else 1 - np.exp(y.mean() * np.log(p) + (1 - y.mean()) * np.log(1 - p))

    def order(self, rule):
        """The lower error, then the larger support, then column order."""
        if rule not in self.known:
            y = self.y[self.cover(rule)]
            self.known[rule] = round(self.error(y, y.mean()), 12), -len(y), [j for j, _ in rule]
        return self.known[rule]

    def prune(self, rule, max_decay):
        full = self.order(rule)[0]

        def best(subsets):
            winner = min(subsets, key=self.order)
            return winner if (self.order(winner)[0] - full) / max(full, self.floor) <= max_decay else None

        for size in range(1, min(4, len(rule)) + 1):
            if subset := best(combinations(rule, size)):
                return subset
        while subset := best(combinations(rule, len(rule) - 1)):
            rule = subset
        return rule

    def measure(self, rule):
        y = self.y[self.cover(rule)]
        error, support = self.error(y, y.mean()), len(y) / len(self.y)
        return support, y.mean(), error, support * (1 - error / self.error(y, self.y.mean()))

    def effects(self, rule):
        y = self.y[self.cover(rule)]
        without = {c: self.cover([other for other in rule if other != c]) for c in rule}
        gain = {c: max(0, self.error(y, self.y[without[c]].mean()) - self.error(y, y.mean())) for c in rule}
        found = {(c,): (gain[c], y.mean() - self.y[without[c]].mean()) for c in rule}
        for a, b in combinations(rule, 2):
            found[a, b] = np.sqrt(gain[a] * gain[b]), y.mean() - self.y[without[a] | without[b]].mean()
        return found


def explain(forest, X, y, classes, bins, resamples, expected_false=20, stability=0.7, max_decay=0.05):
    """Decisions and links, by their conditions. Without resamples nothing is selected."""
    levels = [levels_of(x, bins) for x in X.T]
    rules, passes = extract(forest, levels), []
    for rows in [np.arange(len(y))] if resamples is None else resamples:
        sample, pruned = Sample(levels, y, rows, classes), Counter()
        for rule, multiplicity in rules.items():
            if sample.cover(rule).any():
                pruned[sample.prune(rule, max_decay)] += multiplicity
        passes.append((sample, {rule: (count, *sample.measure(rule)) for rule, count in pruned.items()}))
    top = int(
        max(1, np.sqrt((2 * stability - 1) * expected_false * np.mean([len(held) for _, held in passes])))
    )
    kept = defaultdict(list)
    for _, held in passes:
        scores = np.array([figures[0] * figures[-1] for figures in held.values()])
        for (rule, figures), score in zip(held.items(), scores, strict=True):
            if resamples is None or np.sum(scores > score * (1 + 1e-12)) < top:
                kept[rule].append(figures)
    decisions = {
        rule: [*np.mean(figures, axis=0), len(figures) / len(passes)]
        for rule, figures in kept.items()
        if len(figures) / len(passes) >= stability
    }
    sums = defaultdict(lambda: np.zeros(3))
    for rule, (multiplicity, *_, importance, _) in decisions.items():
        effects = [sample.effects(rule) for sample, held in passes if rule in held]
        for link in effects[0]:
            sums[link] += (
                importance * multiplicity * np.array([*np.mean([each[link] for each in effects], 0), 1])
            )
    return decisions, {
        link: (gain, shift / weight if weight else 0) for link, (gain, shift, weight) in sums.items()
    }
