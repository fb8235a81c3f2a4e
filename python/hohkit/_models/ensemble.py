"""The public face of the readers."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hohkit import _core
from hohkit._base.archive.saved import Saved
from hohkit._base.parallel import running
from hohkit._data.columns import Columns

from . import node_table, sources
from .model import Model, Task

if TYPE_CHECKING:
    from .pipeline import Preparation


class TreeEnsemble(Saved):
    """A fitted tree model, read exactly: every row reaches the library's own leaf, and gets its own output.

    Make one with `from_model` or `from_table`. Its length is the number of trees.

    Attributes
    ----------
    task : {"classification", "regression"} or None
        None where the source does not say, as for node tables.
    classes : ndarray or None
        The model's class labels, in its own order.
    feature_names : list or None
        The columns that X must have. None if the model was fitted without names, and goes by position.
    """

    def __init__(self, model: Model, preparation: "Preparation | None" = None) -> None:
        self._model = model
        self._preparation = preparation

    @classmethod
    def from_model(cls, model: Any) -> Self:
        """Read a fitted model.

        Parameters
        ----------
        model : estimator, booster, path, DataFrame or TreeEnsemble
            A tree, forest or boosted model of scikit-learn, XGBoost, LightGBM or hohkit, which may be inside
            a pipeline or a fitted search. A path names a file from XGBoost's or LightGBM's `save_model`, and
            is never unpickled. A frame, or a CSV, TSV, Excel or Parquet file, is a node table.

        Returns
        -------
        TreeEnsemble

        Raises
        ------
        TypeError, ValueError
            If the model is not fitted, or some part of it cannot be read exactly. The message names the part.
        """
        if isinstance(model, cls):
            return model
        steps, trees = sources.read(model)
        if not steps:
            return cls(trees)
        from .pipeline import Preparation

        return cls(trees, Preparation(steps))

    @classmethod
    def from_table(cls, nodes: Any) -> Self:
        """Read trees from a table with one row a node.

        Parameters
        ----------
        nodes : DataFrame
            With the columns `tree`, `node`, `left`, `right`, `feature` and `threshold`. A tree's first row is
            its root, a leaf has no feature, and values up to the threshold go left. A split on a factor lists
            the levels that go left in a column `levels`, as a list or its JSON text.

            Missing values go to the side that a column `missing` names ("left" or "right"), or else to the
            heavier child: by a column `n` of node sizes, or without one by the rows of X.

            `predict` adds up the leaves' entries in a column `value`, or in `value_a`, `value_b` and so on
            for several outputs. A column `cover`, or else `n`, gives each node's weight in training.

        Returns
        -------
        TreeEnsemble
        """
        return cls(node_table.read(nodes))

    @property
    def task(self) -> Task | None:
        return self._model.task

    @property
    def classes(self) -> np.ndarray | None:
        return self._model.classes

    @property
    def feature_names(self) -> list[Hashable] | None:
        names = (self._preparation or self._model).names
        return None if names is None else list(names)

    def apply(self, X: Any, *, n_jobs: int | None = -1) -> np.ndarray:
        """Find the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The rows as the model, or its pipeline, takes them. A frame's columns are matched by name.
        n_jobs : int, default -1
            The number of threads; -1 uses all cores.

        Returns
        -------
        ndarray of shape (rows, trees)
            The library's own leaf numbers. A boosted model of several classes has its trees round by round.
        """
        trees, columns = self._view(X)
        with running(n_jobs) as runner:
            return self._model.numbered(trees.apply(columns, runner))

    def predict(self, X: Any, *, n_jobs: int | None = -1, progress: bool = True) -> np.ndarray:
        """Compute the model's raw output, before any link function.

        That is `predict_proba` for a tree, forest or bagging of classes, and `predict` for one of numbers.
        For a boosted model it is `decision_function`, XGBoost's margin or LightGBM's raw score.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            As for `apply`.
        n_jobs : int, default -1
            The number of threads; -1 uses all cores.
        progress : bool, default True

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)

        Raises
        ------
        ValueError
            If the model has no leaf values. The message says why.
        """
        outputs = self._model.require_outputs()
        trees, columns = self._view(X)
        with running(n_jobs, progress, "Rows", columns.n_rows) as runner:
            raw = outputs.predict(trees, columns, runner)
        if self._model.gives_two_shares:
            # Rounding can leave a sum of shares just above 1.
            raw = raw.clip(0, 1)
            return np.hstack([1 - raw, raw])
        return raw[:, 0] if raw.shape[1] == 1 else raw

    def _view(self, X: Any) -> tuple[_core.Trees, Columns]:
        model = self._model
        return self._preparation.view(model, X) if self._preparation else model.view(model.select(X))

    def bind(self, X: Any) -> tuple[_core.Trees, Columns]:
        """Rewrite the trees so that they test the columns of X itself, with every transformer undone.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            As for `apply`.

        Returns
        -------
        trees, columns
            The core's trees and the typed columns that they test, among which a column of numbers that the
            model takes as categories has levels. Every row of X reaches the same leaves as in `apply`, known
            here by their positions in their trees. Sets hold only the levels that occur in X.
        """
        return self._preparation.bind(self._model, X) if self._preparation else self._model.bind(X)

    def flat_model(self) -> Model:
        """For hohkit's own methods: the leaves' values and cover, and what its outputs are."""
        return self._model

    def __len__(self) -> int:
        return len(self._model.trees)

    def __repr__(self) -> str:
        return f"<TreeEnsemble of {len(self):,} trees{f' for {self.task}' if self.task else ''}>"
