"""What the estimators that choose their regularization by cross-validation share."""

import copy
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import ParameterGrid, check_cv

from .. import _core
from .._data.arrays import Array, for_users
from .._data.dataset import Dataset, as_dataset
from .._data.errors import with_names
from .._data.frames import column_names
from .._data.sources import in_memory
from .._estimators.base import Discriminant
from .._estimators.costs import cost_matrix
from .._estimators.custom_kernel import CustomKernel
from .._estimators.priors import Priors, PriorsLike
from .._estimators.progress import progress_bar
from .._estimators.sklearn_private import parameter_names
from .._predictor import files
from .._predictor.predictor import Method
from .folds import Fit, Split, fit_folds, index_splits
from .scoreboard import Scoreboard, best_index, results_table

type Candidate = dict[str, Any]

_DELEGATED = ("summary", "reconstruct", "mahalanobis", "typicality", "score_samples")


class Task(NamedTuple):
    """The rows of a search, and how they are split."""

    classes: Array
    names: list[str] | None
    data: Dataset
    splits: list[Split]


class Search(Discriminant):
    """A grid search that then behaves as its best estimator, refitted on all rows."""

    priors: PriorsLike
    cv: Any
    scoring: Any
    verbose: bool
    _searched: ClassVar[Any]
    #: For each searched parameter, the name of its list of values.
    _grids: ClassVar[dict[str, str]]

    def _grid(self, data: Dataset) -> dict[str, list[Any]]:
        return {name: as_list(getattr(self, grid), grid) for name, grid in self._grids.items()}

    def _estimator(self, candidate: Candidate) -> Any:
        own: type = type(self)
        shared = {*parameter_names(self._searched)} & {*parameter_names(own)} - {"verbose"}
        # Copied, so that every candidate draws the same landmarks from a `RandomState`.
        fixed = {name: copy.deepcopy(getattr(self, name)) for name in shared}
        return self._searched(**fixed, **candidate)

    @staticmethod
    def _regularization(fitted: Any) -> tuple[float, ...]:
        """Of candidates that tie in score and in log loss, the one with the largest wins."""
        raise NotImplementedError

    def _fit_folds(self, task: Task, estimators: list[Any], visit: Callable[[Fit], None]) -> None:
        candidates = [estimator._plan().options(task.classes) for estimator in estimators]
        fit_folds(task.classes, task.names, task.data, task.splits, candidates, visit)

    def _test_set(self, task: Task, split: Split) -> Dataset:
        return task.data.take(split.test)

    def _refit(self, best: Any, X: Any, y: Any, groups: Any) -> Any:
        return best.fit(X, y)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Score every candidate on every fold, then fit the best on all rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            For splitters such as ``GroupKFold``.
        """
        X, y, groups = in_memory(X, y, groups)
        classes, data = as_dataset(X, y)
        names = column_names(X)
        with_names(None, names, _core.check_finite, data.X)  # A fault of X is no candidate's.
        labels = classes[data.codes]
        candidates = list(ParameterGrid(self._grid(data)))
        estimators = [self._estimator(candidate) for candidate in candidates]
        for estimator in estimators:
            estimator._check_parameters()
        # A wrong label is the caller's fault, and no candidate's.
        Priors(self.priors).of(classes)
        if self.costs is not None:
            cost_matrix(self.costs, classes)
        splitter = check_cv(self.cv, labels, classifier=True)
        splits = index_splits(splitter, for_users(data.X), labels, groups, len(labels))
        if any(len(rows) == 0 for split in splits for rows in split if rows is not None):
            raise ValueError("cv gave an empty training or test set")
        record = self._search(Task(classes, names, data, splits), estimators).finish(candidates)
        best = self._refit(self._estimator(candidates[best_index(record)]), X, labels, groups)
        return self._conclude(best, record)

    def _search(self, task: Task, estimators: list[Any]) -> Scoreboard:
        board = Scoreboard(
            estimators[0], self.scoring, len(estimators), len(task.splits), self._regularization
        )
        test_set = lru_cache(1)(lambda split: self._test_set(task, task.splits[split]))
        with progress_bar(self.verbose, "cross-validation") as progress:

            def score(fit: Fit) -> None:
                if isinstance(fit.outcome, ValueError):
                    board.add_failure(fit.outcome)
                else:
                    solved = self._with_costs(fit.outcome)
                    board.add(fit, solved, estimators[fit.candidate], test_set(fit.split))
                if progress:
                    progress(board.share_done)

            self._fit_folds(task, estimators, score)
        return board

    def _conclude(self, best: Any, record: dict[str, Any]) -> Self:
        self._record = record
        self.cv_results_ = results_table(record)
        self.best_index_ = best_index(record)
        self.best_params_ = record["candidates"][self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.n_splits_ = record["scores"].shape[1]
        self.best_estimator_ = best
        return self._adopt(best._solved())

    def _apply(self, method: Method, X: Any) -> Any:
        self._solved()  # Raises unless fitted.
        return self.best_estimator_._apply(method, X)

    def __getattr__(self, name: str) -> Any:
        """The best estimator's fitted attributes and reports."""
        delegated = name.endswith("_") or name in _DELEGATED
        if delegated and not name.startswith("_") and "best_estimator_" in vars(self):
            return getattr(self.best_estimator_, name)
        return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what `_restore` rebuilds, which would be a second copy of the model."""
        state = super().__getstate__()
        for name in ("best_estimator_", "cv_results_", "_record"):
            state["rest"].pop(name, None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # A pickle of 0.1.0 with a callable kernel has it only in the best estimator.
        if "best_estimator_" in state["rest"]:
            self._adopt(self.best_estimator_._solved())

    def _file_attributes(self, dtype: Any) -> dict[str, Any]:
        return super()._file_attributes(dtype) | {"search": self._record}

    def _restore(self, stored: files.Stored, custom: CustomKernel | None = None) -> Self:
        record = stored.attributes["search"]
        best = record["candidates"][best_index(record)]
        estimator = self._estimator(best)._restore(stored, custom)
        return self._conclude(estimator, record)


def as_list(values: Any, name: str) -> list[Any]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else []
    if not listed:
        raise ValueError(f"{name} must be a list of at least one value, got {values!r}")
    return listed
