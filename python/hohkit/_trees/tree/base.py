"""The fit and the structure that conditional trees of every response share."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hohkit._base.files import PathLike
from hohkit._base.parallel import running
from hohkit._data.estimator import TableEstimator
from hohkit._data.training import Response, Training, design_of
from hohkit._models.model import OwnModel
from hohkit._models.values import LeafValues

from .engine import GrownTree, TreeOptions, grow, why_leaf
from .fitted import FittedTree
from .leaves import LeafRows, NumberLeaves, leaves_of

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

PARAMETERS = """
    Parameters
    ----------
    alpha : float
        A node splits only if its best feature's p-value is below this.
    test : {"auto", "permutation", "asymptotic"}
        "auto" shuffles. In tables of over 10,000 rows, nodes of over 1,000 take the chi-square tail where it
        is safe.
    adjust : bool
        Adjust p-values for the number of features. Without it, noise splits far more often than `alpha`.
    scores : {"rank", "raw"}
        Whether numeric features are tested by their ranks or their values.
    n_permutations : int
        Shuffles in a node.
    min_samples_split, min_samples_leaf : int
        The fewest rows in a node that is split, and on each side of a split.
    min_leaf_fraction : float
        The smallest share of its node on each side of a split.
    max_depth : int, optional
        The most splits on a path.
    weighting : {"importance", "counts"}
        Importance weights say how much each row matters, on any scale. A count of k stands for k rows.
    random_state, n_jobs, progress
        The seed, the number of threads, and whether a long fit shows a progress bar.

    Attributes
    ----------
    splits_ : pandas.DataFrame
        One row an inner node, numbered depth first from 0: `node`, `n`, `feature`, `statistic`, `p_value`
        (adjusted if `adjust`), `df`, `test`, `depth`, the children `left` and `right`, the `threshold` or the
        `left_levels` that go left, and the side that `missing` values and unseen levels take.
    n_leaves_ : int
    """


class ConditionalTree(TableEstimator):
    _fitted: FittedTree

    def __init__(
        self,
        alpha: float = 0.05,
        test: str = "auto",
        adjust: bool = True,
        scores: str = "rank",
        n_permutations: int = 9999,
        min_samples_split: int = 20,
        min_samples_leaf: int = 7,
        min_leaf_fraction: float = 0.01,
        max_depth: int | None = None,
        *,
        weighting: str = "importance",
        random_state: Any = 0,
        n_jobs: int | None = -1,
        progress: bool = True,
    ) -> None:
        self.alpha = alpha
        self.test = test
        self.adjust = adjust
        self.scores = scores
        self.n_permutations = n_permutations
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_leaf_fraction = min_leaf_fraction
        self.max_depth = max_depth
        self.weighting = weighting
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _read_response(self, y: Any, n_rows: int) -> Response:
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        blocks: Any = None,
        groups: Any = None,
        covariates: Any = None,
    ) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Numbers, dates, booleans, text and categories, with or without missing values.
        y : series, array or frame
        sample_weight : array, optional
            Importances or counts, as `weighting` says.
        blocks : array, optional
            Rows are only compared within a block, such as a study or a site.
        groups : array, optional
            Rows of one group, such as the samples of one person, need not be independent.
        covariates : frame or series, optional
            Known causes, such as age. A split must hold given them.

        The last three may also name columns of the `metadata` of a frame from `read_abundance`, where they
        are looked for by default. False says that there are none.
        """
        options = TreeOptions(**{field.name: getattr(self, field.name) for field in fields(TreeOptions)})
        columns = self._training_columns(X, y)
        response = self._read_response(y, columns.n_rows)
        design = design_of(X, y, response, sample_weight, groups, blocks, covariates)
        training = Training.of(
            columns, response, self.scores, sample_weight, weighting=self.weighting, design=design
        )
        training.response.require_two_classes()
        grown = grow(training, options, self.random_state, self.n_jobs, self.progress)
        rows = LeafRows(training.response, training.weights, grown.leaves, len(grown.sizes))
        features = np.unique(grown.findings["feature"]).tolist()
        self._remember(columns.schema)
        self.splits_ = self._split_table(grown)
        self.n_leaves_ = len(self.splits_) + 1
        self._fitted = FittedTree(
            grown.trees,
            columns.schema,
            grown.sizes,
            rows.sums(),
            dict(zip(self.splits_["node"].tolist(), self.splits_["p_value"].tolist(), strict=True)),
            leaves_of(rows),
            frozenset(columns.names[at] for at in features if np.isnan(training.columns.column(at)).any()),
            why_leaf(grown, 0, training, options),
        )
        if len(response.classes):
            self.classes_ = response.classes
        return self

    def without_rows(self) -> Self:
        leaves = self._fitted.leaves if hasattr(self, "_fitted") else None
        if not isinstance(leaves, NumberLeaves):
            return self
        return self._replaced(_fitted=replace(self._fitted, leaves=leaves.without_rows()))

    def flat_model(self) -> OwnModel:
        """What `TreeEnsemble.from_model` reads."""
        trees, values = self._fitted.trees, self._fitted.leaves.outputs
        is_leaf = trees.arrays()["feature"] < 0
        leaves = LeafValues.of_matrix(np.where(is_leaf[:, None], values, 0))
        outputs = leaves.build(
            trees, np.where(is_leaf, self._fitted.cover, np.nan), np.zeros(values.shape[1])
        )
        return OwnModel.of(self, trees, self._schema, outputs)

    def apply(self, X: Any) -> np.ndarray:
        """The number of the leaf that each row reaches."""
        columns = self._new_columns(X)
        with running(self.n_jobs) as runner:
            return self._fitted.trees.apply(columns, runner)[:, 0].astype(np.intp)

    def rules(self) -> pd.DataFrame:
        """A row for each leaf: `node`, `rule` (one exact condition a column), `n` and `prediction`.

        A condition ends in "or missing" where it takes the missing values of a column that had some in
        training. Further columns hold the share of each class, the mean of each number, or the events.
        """
        check_is_fitted(self)
        return self._fitted.rules()

    def plot(self, path: PathLike | None = None) -> "Picture":
        """Draw the tree with class bars, box plots or survival curves. `path` is a .png, .svg or .pdf."""
        from .plot import plot_tree

        check_is_fitted(self)
        return plot_tree(self._fitted, path)

    def __str__(self) -> str:
        return f"{self!r}\n{self._fitted.outline()}" if hasattr(self, "splits_") else repr(self)

    def _split_table(self, grown: GrownTree) -> pd.DataFrame:
        found = grown.findings
        nodes = found["node"]
        splits = [split for node in nodes if (split := grown.trees.split(node))]
        thresholds: list[Any] = []
        left_levels: list[tuple | None] = []
        for split in splits:
            type_ = self._schema.type(split.feature)
            if type_.kind == "category":
                left_levels.append(tuple(type_.levels[at] for at in split.left_levels(len(type_.levels))))
                thresholds.append(np.nan)
            else:
                left_levels.append(None)
                thresholds.append(type_.decode(split.threshold))
        return pd.DataFrame(
            {
                "node": nodes,
                "n": grown.sizes[nodes].astype(np.int64),
                "feature": [self._schema.names[feature] for feature in found["feature"]],
                "statistic": found["statistic"],
                "p_value": found["p_adjusted" if self.adjust else "p_value"],
                "df": found["df"],
                "test": np.where(found["shuffled"], "permutation", "asymptotic"),
                "depth": grown.depths[nodes],
                "left": np.array([split.left for split in splits], np.int32),
                "right": np.array([split.right for split in splits], np.int32),
                "threshold": thresholds,
                "left_levels": left_levels,
                "missing": np.where([split.missing_left for split in splits], "left", "right"),
            }
        )
