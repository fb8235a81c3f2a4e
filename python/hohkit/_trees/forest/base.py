"""The fit and the importance that both conditional forests share."""

import copy
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hohkit._base.archive.saved import needs_rows
from hohkit._base.checks import require_choice, require_integer, require_number, seed_of
from hohkit._base.files import PathLike
from hohkit._base.parallel import running
from hohkit._data.columns import Columns
from hohkit._data.design import Partition
from hohkit._data.estimator import TableEstimator
from hohkit._data.training import Response, Training, design_of
from hohkit._models.model import OwnModel

from .builder import ForestBuilder, features_per_node

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

MOST_TREES = 1_000_000
MOST_ROWS_TIMES_TREES = 2_000_000_000
_SUBSAMPLE = 0.632
_OUT_OF_BAG_BY_ROW = "oob_decision_function_", "oob_prediction_"

PARAMETERS = """min_samples_split, min_samples_leaf : int
        The fewest rows in a node that is split, and on each side of a split.
    max_depth : int, optional
        The most splits on a path.
    bootstrap : bool
        Draw with replacement. Without it, importance is not biased towards features with many values.
    sample_fraction : float, optional
        The share of rows or groups that each tree draws: by default 0.632, or 1 with `bootstrap`.
    scores : {"rank", "raw"}
        Whether numeric features are tested by their ranks or their values.
    weighting : {"importance", "counts"}
        Importance weights say how much each row matters, on any scale. A count of k stands for k rows.
    random_state, n_jobs, progress
        The seed, the number of threads, and whether a long call shows a progress bar.

    Attributes
    ----------
    max_features_ : int
        The features tested in each node.
    max_features_losses_ : dict
        With ``max_features="oob"``, the out-of-bag loss of each size that was tried."""


class OutOfBag:
    """An attribute worked out when first read. Forests in folds, maps and null tests never need it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, forest: "ConditionalForest | None", owner: type) -> Any:
        if forest is None:
            return self
        if vars(forest).get("_builder") is None:
            raise AttributeError(f"{self.name} needs a fitted forest that holds its training rows.")
        forest._predict_out_of_bag()  # noqa: SLF001
        return vars(forest)[self.name]


class ConditionalForest(TableEstimator):
    _builder: ForestBuilder | None
    _groups: Partition | None

    oob_prediction_: Any = OutOfBag()
    oob_score_: Any = OutOfBag()

    def __init__(
        self,
        n_estimators: int = 500,
        max_features: Any = 0.5,
        min_samples_split: int = 5,
        min_samples_leaf: int = 1,
        *,
        max_depth: int | None = None,
        bootstrap: bool = False,
        sample_fraction: float | None = None,
        scores: str = "rank",
        weighting: str = "importance",
        random_state: Any = 0,
        n_jobs: int | None = -1,
        progress: bool = True,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.bootstrap = bootstrap
        self.sample_fraction = sample_fraction
        self.scores = scores
        self.weighting = weighting
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _read_response(self, y: Any, n_rows: int) -> Response:
        raise NotImplementedError

    def _from_core(self, predicted: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _record_out_of_bag(
        self, predicted: np.ndarray, known: np.ndarray, response: Response, weights: Any
    ) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the forest, which keeps a copy of the data for its importance and its quantiles.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Numbers, dates, booleans, text and categories, with or without missing values.
        y : series, array or frame
        sample_weight : array, optional
            Importances or counts, as `weighting` says.
        groups : array, optional
            Trees draw whole groups, such as one person's samples, so out-of-bag results hold for new ones.
            They are looked for in the `metadata` of a frame from `read_abundance`, unless this is False.
        """
        n_trees = require_integer("n_estimators", self.n_estimators, 1, MOST_TREES)
        columns = self._training_columns(X, y)
        if n_trees * columns.n_rows > MOST_ROWS_TIMES_TREES:
            raise ValueError(
                f"{n_trees:,} trees of {columns.n_rows:,} rows are past the limit of "
                f"{MOST_ROWS_TIMES_TREES:,} for their product. Lower n_estimators."
            )
        response = self._read_response(y, columns.n_rows)
        own = Columns(columns.schema, copy.deepcopy(columns.values))
        design = design_of(X, y, response, sample_weight, groups, False, False)
        training = Training.of(
            own, response, self.scores, sample_weight, weighting=self.weighting, design=design
        )
        training.response.require_two_classes()
        builder = self._checked_builder(training)
        losses = builder.trials(n_trees, self.n_jobs, self.progress) if self.max_features == "oob" else {}
        if losses:
            builder = replace(builder, max_features=min(losses, key=losses.__getitem__))
        forest = builder.grow(n_trees, self.n_jobs, self.progress)

        for name in ("oob_score_", *_OUT_OF_BAG_BY_ROW):
            self.__dict__.pop(name, None)
        if len(response.classes):
            self.classes_ = response.classes
        self._forest, self._builder, self._groups = forest, builder, design.groups
        self._scale = None if len(response.classes) else training.response.scale
        self._importances: dict[bool, pd.DataFrame] = {}
        self.max_features_, self.max_features_losses_ = builder.max_features, losses
        self._remember(columns.schema)
        # Rows of weight 0 are not kept for later, and heavy rows may call for a warning.
        if training.weights is not None or not training.kept.all():
            self._predict_out_of_bag(columns, response)
        return self

    def _predict_out_of_bag(self, columns: Columns | None = None, response: Response | None = None) -> None:
        """The arguments are all the rows of `fit`, where some were not kept."""
        builder = self._builder_for("An out-of-bag prediction")
        training = builder.training
        predicted = np.empty((len(training.kept), self._forest.width))
        predicted[training.kept] = builder.out_of_bag(self._forest, self.n_jobs)
        if columns is not None and not training.kept.all():
            predicted[~training.kept] = self._average(columns.take(~training.kept))
        known = ~np.isnan(predicted[:, 0])
        self._warn_if_always_drawn(training, known)
        weights = None if training.weights is None else training.weights[known[training.kept]]
        self._record_out_of_bag(
            self._from_core(predicted), known & training.kept, response or training.response, weights
        )

    def _checked_builder(self, training: Training) -> ForestBuilder:
        balanced = getattr(self, "balanced", False)
        require_choice("balanced", balanced, (True, False))
        require_choice("bootstrap", self.bootstrap, (True, False))
        fraction = (
            self.sample_fraction if self.sample_fraction is not None else 1 if self.bootstrap else _SUBSAMPLE
        )
        return ForestBuilder(
            training,
            require_number("sample_fraction", fraction, 0, 1, above=True),
            bool(self.bootstrap),
            bool(balanced),
            seed_of(self.random_state),
            features_per_node(self.max_features, len(training.columns.names)),
            require_integer("min_samples_split", self.min_samples_split, 1),
            require_integer("min_samples_leaf", self.min_samples_leaf, 1),
            None if self.max_depth is None else require_integer("max_depth", self.max_depth, 0),
        )

    def _warn_if_always_drawn(self, training: Training, known: np.ndarray) -> None:
        """Few trees leave some rows out by chance, which biases nothing. Heavy rows do so by design."""
        if training.weights is not None and training.weights_are_frequencies and not known.all():
            warnings.warn(
                f"{(~known).sum():,} rows are in every tree, because their weights count as so many rows. "
                "Out-of-bag scores and importance leave them out.",
                stacklevel=4,
            )

    def groups_of(self, columns: Columns) -> pd.Series | None:
        """The groups that it was fitted with, if these are its training rows."""
        if self._groups is None or not self._was_fitted_on(columns):
            return None
        return pd.Series(self._groups.codes, name=self._groups.name)

    def holds_out(self, columns: Columns, groups: Partition | None) -> bool:
        """Whether its out-of-bag predictions are for these rows, by trees that saw none of their group."""
        if not self._was_fitted_on(columns):
            return False
        return groups is None or not groups.repeats or bool(self._groups and groups.lies_within(self._groups))

    def _was_fitted_on(self, columns: Columns) -> bool:
        if self._builder is None:
            return False
        training = self._builder.training
        if columns.values.shape != (len(training.kept), self.n_features_in_):
            return False
        some = range(0, self.n_features_in_, max(1, self.n_features_in_ // 20))
        return all(
            np.array_equal(columns.column(at)[training.kept], training.columns.column(at), equal_nan=True)
            for at in some
        )

    def flat_model(self) -> OwnModel:
        """What `TreeEnsemble.from_model` reads: the mean of the trees, in the response's own units."""
        forest = self._forest
        base, scale = np.zeros(forest.width), np.full(forest.width, 1 / len(forest.trees))
        if self._scale:
            base, scale = self._scale.from_scores(base), np.ldexp(scale, self._scale.exponents)
        return OwnModel.of(self, forest.trees, self._schema, forest.outputs(base.tolist(), scale.tolist()))

    def without_rows(self) -> Self:
        if not hasattr(self, "_forest"):
            return self
        bare = self._replaced(oob_score_=self.oob_score_, _builder=None, _groups=None)
        for name in _OUT_OF_BAG_BY_ROW:
            bare.__dict__.pop(name, None)
        return bare

    def _builder_for(self, purpose: str) -> ForestBuilder:
        if self._builder is None:
            raise needs_rows(purpose, "forest")
        return self._builder

    def _average(self, columns: Columns) -> np.ndarray:
        with running(self.n_jobs, self.progress, "Rows", columns.n_rows) as runner:
            return self._forest.predict(columns, runner).reshape(columns.n_rows, -1)

    def apply(self, X: Any) -> np.ndarray:
        """Rows by trees: the leaf that each row reaches."""
        columns = self._new_columns(X)
        with running(self.n_jobs) as runner:
            return self._forest.trees.apply(columns, runner)

    def permutation_importance(self, conditional: bool = False) -> pd.DataFrame:
        """The rise in each tree's out-of-bag loss when a feature takes other rows' values.

        Parameters
        ----------
        conditional : bool
            Take values only from rows that agree on the features related to this one. A mere correlate of a
            cause then scores near zero, and so do two copies of one cause.

        Returns
        -------
        pandas.DataFrame
            One row a feature, in X's order: `feature`, `importance` and `standard_error`. The loss is the
            Brier score, or squared error as a share of the response's variance. The standard error
            counts both the choice of rows and the finite number of trees.
        """
        check_is_fitted(self, "n_features_in_")
        conditional = bool(conditional)
        if conditional not in self._importances:
            builder = self._builder_for("Importance")
            weights = builder.channel_weights().tolist()
            with running(self.n_jobs, self.progress, "Importance", len(self._forest.trees)) as runner:
                means, errors = self._forest.importance(builder, weights, conditional, runner)
            table = {"feature": list(self._schema.names), "importance": means, "standard_error": errors}
            self._importances[conditional] = pd.DataFrame(table)
        return self._importances[conditional].copy()

    @property
    def feature_importances_(self) -> np.ndarray:
        """The plain permutation importance of each feature, computed on first use."""
        return self.permutation_importance()["importance"].to_numpy(copy=True)

    def plot_importance(
        self, conditional: bool = False, top: int = 25, path: PathLike | None = None
    ) -> "Picture":
        """Draw the `top` features with two standard errors, and with `conditional` both kinds."""
        from .plot import plot_importance

        tables = {"Plain": self.permutation_importance()}
        if conditional:
            tables["Conditional"] = self.permutation_importance(conditional=True)
        loss = "squared error (share of variance)" if self._scale else "Brier score"
        return plot_importance(tables, require_integer("top", top, 1), f"Rise in out-of-bag {loss}", path)
