"""The learners that are compared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline

from hohkit._base.checks import listing, require_known
from hohkit._data.columns import Schema

from . import smooth, trees
from .features import MOST_LEVELS, encoder
from .sample import Sample
from .tuning import MOST_TUNING_ROWS, Fitted

BASELINE = "baseline"

# Past this many cells, a comparison takes minutes on a laptop.
_LARGE = 1_000_000


@dataclass(frozen=True)
class Learner:
    title: str
    tune: Callable[[Sample], Fitted]
    #: Whether it needs complete, scaled numbers rather than the table itself.
    encoded: bool = True
    #: Whether it gets abundances on a log scale. Trees cut them alike on any.
    logs: bool = False

    def fit(self, sample: Sample, schema: Schema) -> Fitted:
        # With groups, a fold may hold one value only, which is then all that can be learnt.
        if (sample.y == sample.y[0]).all():
            return _baseline(sample)
        if not self.encoded:
            return self.tune(sample)
        steps = encoder(schema, sparse.issparse(sample.X), sample.abundances if self.logs else None)
        model, settings = self.tune(replace(sample, X=steps.fit_transform(sample.X)))
        return Pipeline([*steps.steps, ("model", model)]), settings


def _baseline(sample: Sample) -> Fitted:
    return (DummyClassifier() if sample.classify else DummyRegressor()).fit(sample.X, sample.y), {}


LEARNERS = {
    BASELINE: Learner("Baseline", _baseline, encoded=False),
    "glm": Learner("Regularised GLM", smooth.glm, logs=True),
    "svm": Learner("Support vector machine", smooth.svm, logs=True),
    "cart": Learner("CART tree", trees.cart),
    "conditional_tree": Learner("Conditional tree", trees.conditional_tree, encoded=False),
    "bagging": Learner("Bagging", trees.bagging),
    "random_forest": Learner("Random forest", trees.random_forest),
    "conditional_forest": Learner("Conditional forest", trees.conditional_forest, encoded=False),
    "gradient_boosting": Learner("Gradient boosting", trees.gradient_boosting),
    "neural_network": Learner("Neural network", smooth.neural_network, logs=True),
}


def chosen(names: str | Iterable[str] | None) -> list[str]:
    """The learners to run, with the baseline, in their usual order."""
    wanted = list(LEARNERS) if names is None else [names] if isinstance(names, str) else list(names)
    for name in wanted:
        require_known(name, LEARNERS, "model")
    if not set(wanted) - {BASELINE}:
        raise ValueError("Name at least one model besides the baseline.")
    return [name for name in LEARNERS if name in wanted or name == BASELINE]


def scale_notes(names: list[str], sample: Sample) -> list[str]:
    titles = [LEARNERS[name].title for name in names if LEARNERS[name].logs]
    if not titles or sample.abundances is None or not len(sample.abundances):
        return []
    scale = "logarithms" if sparse.issparse(sample.X) else "centred log-ratios"
    return [
        f"The {len(sample.abundances):,} columns of abundances are given as {scale} to: {', '.join(titles)}."
    ]


def shortcuts(names: list[str], sample: Sample, schema: Schema) -> list[str]:
    """What is done differently because the table is large, in plain words."""
    (n_rows, n_columns), encoded = sample.X.shape, any(LEARNERS[name].encoded for name in names)
    levels = {
        schema.names[j]: len(type_.levels) for j, type_ in schema.types.items() if type_.kind == "category"
    }
    many = [name for name, count in levels.items() if count > MOST_LEVELS]
    n_inputs = n_columns + sum(min(count, MOST_LEVELS) - 1 for count in levels.values())
    notes = []
    if "svm" in names and n_rows > smooth.MOST_SVM_ROWS:
        notes.append(
            f"The support vector machine learns from a sample of {smooth.MOST_SVM_ROWS:,} rows, as its time "
            "grows with their square. With all rows it might score higher."
        )
    if encoded and n_rows > MOST_TUNING_ROWS:
        notes.append(f"Settings are tuned on a sample of at most {MOST_TUNING_ROWS:,} rows.")
    if {"bagging", "random_forest"} & set(names) and n_rows > trees.MOST_TREE_ROWS:
        notes.append(f"In bagging and the random forest, each tree draws {trees.MOST_TREE_ROWS:,} rows.")
    if "neural_network" in names and n_inputs > smooth.MOST_NETWORK_INPUTS:
        notes.append(f"The neural network sees up to {smooth.N_COMPONENTS} leading components of the table.")
    if encoded and many:
        notes.append(
            f"Except in conditional trees and forests, the rarer levels of {listing(many)} are merged, "
            f"to leave {MOST_LEVELS}."
        )
    if n_rows * n_inputs > _LARGE and len(names) == len(LEARNERS):
        notes.append("A table of this size takes minutes. Naming fewer models shortens that.")
    return notes
