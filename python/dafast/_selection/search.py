"""Estimators that choose their regularization by cross-validation."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, check_cv

from .. import _core
from .._data.arrays import Array, Rows, as_rows, for_users, result_dtype, take_rows
from .._data.dataset import Dataset, as_dataset, without_absent_classes
from .._data.sources import in_memory
from .._estimators.base import Discriminant
from .._estimators.kernel import GDA
from .._estimators.linear import LDA
from .._estimators.priors import Priors, PriorsLike
from .._estimators.progress import progress_bar
from .._estimators.projector import Projector
from .._estimators.quadratic import RDA
from .._estimators.sklearn_private import parameter_names, validate_parameters
from .._estimators.state import Solved
from .folds import Split, index_splits, trainings
from .scoreboard import Scoreboard, best_index, results_table

Candidate = dict[str, Any]
#: Fits some candidates, given by their positions, and returns a fitted estimator for each.
Fit = Callable[[list[int]], list[Any]]

_SHRINKAGES = (0.0, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_GAMMA_FACTORS = (0.25, 0.5, 1, 2, 4)


class _Search(Discriminant):
    """A grid search that then behaves as its best estimator, refitted on all rows."""

    priors: PriorsLike
    cv: Any
    scoring: Any
    verbose: bool
    _searched: ClassVar[Any]
    #: For each searched parameter, the name of its list of values.
    _grids: ClassVar[dict[str, str]]

    def _grid(self, data: Dataset) -> dict[str, list[Any]]:
        return {name: _as_list(getattr(self, grid), grid) for name, grid in self._grids.items()}

    def _estimator(self, candidate: Candidate) -> Any:
        shared = set(parameter_names(self._searched)) - {"verbose"}
        parameters = self.get_params(deep=False).items()
        # Copied, so that every candidate draws the same landmarks from a `RandomState`.
        fixed = {name: copy.deepcopy(value) for name, value in parameters if name in shared}
        return self._searched(**fixed, **candidate)

    @staticmethod
    def _regularization(fitted: Any) -> tuple[float, ...]:
        """Of candidates that tie in score and in log loss, the one with the largest wins."""
        raise NotImplementedError

    def _groups(self, candidates: list[Candidate]) -> list[list[int]]:
        """The candidates that are fitted together."""
        return [[position] for position in range(len(candidates))]

    def _folds(
        self, estimators: list[Any], classes: Array, data: Dataset, splits: list[Split]
    ) -> Iterator[tuple[Fit, Rows]]:
        """For each split, a function that fits on its training rows, and its test rows."""
        plans = [estimator._plan() for estimator in estimators]
        folds = trainings(classes, data, splits, any(plan.per_class for plan in plans))
        for split, training in zip(splits, folds, strict=True):

            def fit(group: list[int], training: Any = training) -> list[Any]:
                held = training.statistics
                chosen = [plans[i].options(held.classes, subset=True) for i in group]
                if len(group) == 1:
                    return [estimators[group[0]]._fit_statistics(chosen[0], held, training.revisit)]
                models = _core.solve_linear_path(held._core, chosen, training.revisit)
                return [
                    estimators[i]._adopt(Solved(model, held.classes, None, held._dtype))
                    for i, model in zip(group, models, strict=True)
                ]

            yield fit, take_rows(data.X, split.test)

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
        _core.check_finite(data.X)  # Here, the error can name the row in X and not in a fold.
        labels = classes[data.codes]
        candidates = list(ParameterGrid(self._grid(data)))
        estimators = [self._estimator(candidate) for candidate in candidates]
        for estimator in estimators:
            validate_parameters(estimator)
        Priors(self.priors).of(classes)  # A wrong label is the caller's fault, and no candidate's.
        splitter = check_cv(self.cv, labels, classifier=True)
        splits = index_splits(splitter, for_users(data.X), labels, groups, len(labels))
        if any(split.has_empty_side for split in splits):
            raise ValueError("cv gave an empty training or test set")
        board = Scoreboard(
            estimators[0], self.scoring, len(candidates), len(splits), self._regularization
        )
        with progress_bar(self.verbose, "cross-validation") as progress:
            for fold, (fit, rows) in enumerate(self._folds(estimators, classes, data, splits)):
                truth = labels[splits[fold].test]
                for group in self._groups(candidates):
                    board.run(fit, group, fold, rows, truth)
                    if progress:
                        progress(board.share_done)
        record = board.finish(candidates)
        best = self._estimator(candidates[best_index(record)]).fit(X, labels)
        return self._conclude(best, record)

    def _conclude(self, best: Any, record: dict[str, Any]) -> Self:
        self._record = record
        self.cv_results_ = results_table(record)
        self.best_index_ = best_index(record)
        self.best_params_ = record["candidates"][self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.n_splits_ = record["scores"].shape[1]
        self.best_estimator_ = best
        return self._adopt(best._solved())

    def _apply(self, method: int, X: Any) -> Any:
        self._solved()  # Raises unless fitted.
        return self.best_estimator_._apply(method, X)

    def __getattr__(self, name: str) -> Any:
        """The best estimator's fitted attributes and reports."""
        delegated = name.endswith("_") or name in ("summary", "reconstruct")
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

    def _file_attributes(self, stored: Solved) -> dict[str, Any]:
        return super()._file_attributes(stored) | {"search": self._record}

    def _restore(self, stored: Solved, attributes: dict[str, Any]) -> Self:
        record = attributes["search"]
        best = record["candidates"][best_index(record)]
        estimator = self._estimator(best)._restore(stored, attributes)
        return self._conclude(estimator, record)


def _as_list(values: Any, name: str) -> list[Any]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else []
    if not listed:
        raise ValueError(f"{name} must be a list of at least one value, got {values!r}")
    return listed


class LinearDiscriminantAnalysisCV(Projector, _Search):
    """LDA with its shrinkage chosen by cross-validation, from one pass over the rows.

    Parameters
    ----------
    shrinkages : sequence, default=15 values from 0 to 1
        Values of LDA's `shrinkage`.
    cv : int, splitter or iterable of splits, default=5
        An int gives stratified folds.
    scoring : str or callable, default=None
        As for ``GridSearchCV``; by default accuracy.
    priors, n_components, unbiased, shrinkage_target
        As for LDA.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, n_splits_
        As for ``GridSearchCV``. The best estimator's attributes are available too.
    """

    __module__ = "dafast"
    _searched = LDA
    _grids: ClassVar[dict[str, str]] = {"shrinkage": "shrinkages"}

    def __init__(
        self,
        shrinkages: Sequence[float | str | None] | Array = _SHRINKAGES,
        cv: Any = 5,
        scoring: Any = None,
        *,
        priors: PriorsLike = None,
        n_components: int | None = None,
        unbiased: bool = False,
        shrinkage_target: str = "identity",
        verbose: bool = False,
    ) -> None:
        self.shrinkages = shrinkages
        self.cv = cv
        self.scoring = scoring
        self.priors = priors
        self.n_components = n_components
        self.unbiased = unbiased
        self.shrinkage_target = shrinkage_target
        self.verbose = verbose

    @staticmethod
    def _regularization(fitted: Any) -> tuple[float, ...]:
        return (fitted._model.shrinkage().mean(),)

    def _groups(self, candidates: list[Candidate]) -> list[list[int]]:
        return [list(range(len(candidates)))]


class RegularizedDiscriminantAnalysisCV(_Search):
    """RDA with its pooling and shrinkage chosen by cross-validation, from one pass over the rows.

    Parameters
    ----------
    poolings : sequence of float, default=(0, 0.25, 0.5, 0.75, 1)
    shrinkages : sequence of float, default=(1e-6, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75)
    cv, scoring, verbose
        As for `LinearDiscriminantAnalysisCV`, whose attributes this has too.
    priors, unbiased, shrinkage_target
        As for RDA.
    """

    __module__ = "dafast"
    _searched = RDA
    _grids: ClassVar[dict[str, str]] = {"pooling": "poolings", "shrinkage": "shrinkages"}

    def __init__(
        self,
        poolings: Sequence[float] | Array = (0.0, 0.25, 0.5, 0.75, 1.0),
        shrinkages: Sequence[float] | Array = (1e-6, 1e-3, 0.01, 0.1, 0.25, 0.5, 0.75),
        cv: Any = 5,
        scoring: Any = None,
        *,
        priors: PriorsLike = None,
        unbiased: bool = False,
        shrinkage_target: str = "identity",
        verbose: bool = False,
    ) -> None:
        self.poolings = poolings
        self.shrinkages = shrinkages
        self.cv = cv
        self.scoring = scoring
        self.priors = priors
        self.unbiased = unbiased
        self.shrinkage_target = shrinkage_target
        self.verbose = verbose

    @staticmethod
    def _regularization(fitted: Any) -> tuple[float, ...]:
        return fitted.shrinkage, fitted.pooling


class KernelDiscriminantAnalysisCV(Projector, _Search):
    """Kernel discriminant analysis with alpha and gamma chosen by cross-validation.

    All alphas of a gamma and fold share one Gram matrix.

    Parameters
    ----------
    alphas : sequence of float, default=(0.01, 0.03, 0.1, 0.3, 1, 3)
    gammas : sequence, default=None
        By default 1/4, 1/2, 1, 2 and 4 times the value of "scale", if the kernel has a gamma.
    cv, scoring, verbose
        As for `LinearDiscriminantAnalysisCV`, whose attributes this has too.
    n_components, kernel, degree, coef0, priors, n_landmarks, random_state
        As for `KernelDiscriminantAnalysis`.
    """

    __module__ = "dafast"
    _searched = GDA
    _grids: ClassVar[dict[str, str]] = {"alpha": "alphas", "gamma": "gammas"}

    def __init__(
        self,
        alphas: Sequence[float] | Array = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0),
        gammas: Sequence[float | str] | Array | None = None,
        cv: Any = 5,
        scoring: Any = None,
        *,
        n_components: int | None = None,
        kernel: str | Callable[..., Any] = "rbf",
        degree: float = 3,
        coef0: float = 1.0,
        priors: PriorsLike = None,
        n_landmarks: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.alphas = alphas
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.n_components = n_components
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.priors = priors
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @staticmethod
    def _regularization(fitted: Any) -> tuple[float, ...]:
        return fitted.alpha, -(fitted.gamma_ or 0)  # A smaller gamma is a wider kernel.

    def _grid(self, data: Dataset) -> dict[str, list[Any]]:
        if self.gammas is not None:
            return super()._grid(data)
        gammas: list[Any] = ["scale"]
        if self.kernel in ("rbf", "poly", "polynomial", "sigmoid", "laplacian"):
            scale = _core.scale_gamma(data.X)
            gammas = [scale * factor for factor in _GAMMA_FACTORS]
        return {"alpha": _as_list(self.alphas, "alphas"), "gamma": gammas}

    def _groups(self, candidates: list[Candidate]) -> list[list[int]]:
        if callable(self.kernel):
            return super()._groups(candidates)
        by_gamma: dict[Any, list[int]] = {}
        for position, candidate in enumerate(candidates):
            by_gamma.setdefault(candidate["gamma"], []).append(position)
        return list(by_gamma.values())

    def _folds(
        self, estimators: list[Any], classes: Array, data: Dataset, splits: list[Split]
    ) -> Iterator[tuple[Fit, Rows]]:
        seed, priors = clone(estimators[0])._seed(), Priors(self.priors)
        if self.kernel == "precomputed" and data.X.shape[0] != data.X.shape[1]:
            raise ValueError(f"a precomputed kernel must be square, got shape {data.X.shape}")
        for split in splits:
            train, test = split.train, split.test
            present, subset = without_absent_classes(classes, data.take(train))
            rows = take_rows(data.X, test)
            if self.kernel == "precomputed":
                subset = subset._replace(X=as_rows(for_users(subset.X)[:, train]))
                rows = as_rows(for_users(rows)[:, train])

            def fit(group: list[int], present: Array = present, subset: Any = subset) -> list[Any]:
                members = [estimators[i] for i in group]
                if priors.depend_on_classes:
                    shares = np.array(priors.of(present, subset=True))
                    for member in members:
                        member.priors = shares / (shares.sum() or 1)
                if len(members) == 1:
                    return [clone(members[0]).fit(subset.X, present[subset.codes])]
                options = members[0]._options(present, subset.X.shape[1], seed)
                models = options.fit_path(subset, [member.alpha for member in members], None)
                return [
                    member._adopt(Solved(model, present, None, result_dtype(subset.X)))
                    for member, model in zip(members, models, strict=True)
                ]

            yield fit, rows
