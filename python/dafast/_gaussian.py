"""The ways of fitting that LDA, QDA and RDA share: from rows, from a stream, from statistics."""

import copy
from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils._param_validation import Interval, StrOptions

from . import _core
from ._base import Discriminant, fitted
from ._input import Array, column_names, for_users, is_dask, result_dtype, stored_dtype, take_rows
from ._labels import Dataset, as_dataset, naming_classes, without_absent_classes
from ._statistics import ClassStatistics, statistics_of

# In the order of the core's `Shrinkage::Rule` and `Shrinkage::Target`.
RULES = (None, "auto", "ledoit_wolf", "oas")
TARGETS = ("identity", "diagonal")

SHARE = Interval(Real, 0, 1, closed="both")
COMMON_CONSTRAINTS: dict[str, list[Any]] = {
    "priors": ["array-like", None],
    "unbiased": ["boolean"],
    "shrinkage_target": [StrOptions(set(TARGETS))],
}


def core_shrinkage(shrinkage: float | str | None, target: str) -> Any:
    if isinstance(shrinkage, str):
        return _core.Shrinkage(0.0, TARGETS.index(target), RULES.index(shrinkage))
    return _core.Shrinkage(shrinkage or 0.0, TARGETS.index(target), 0)


def common_parameters(options: Any) -> dict[str, Any]:
    """The parameters that give the core's options, for a model that was fitted in C++."""
    return {
        "shrinkage": RULES[options.shrinkage.rule] or options.shrinkage.amount or None,
        "shrinkage_target": TARGETS[options.shrinkage.target],
        "priors": options.priors or None,
        "unbiased": options.unbiased,
    }


class _RowsNeededError(ValueError, AttributeError):
    """As an AttributeError, it makes ``hasattr(estimator, "partial_fit")`` false."""


class _needs_no_rows:
    """A method that exists only with settings that class statistics are enough for."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, estimator: Any, owner: type) -> Any:
        if estimator is not None:
            estimator._refuse_without_rows("partial_fit")
        return self._method.__get__(estimator, owner)


class Gaussian(Discriminant):
    """A classifier that depends on the rows only through their class statistics."""

    priors: ArrayLike | None
    shrinkage: float | str | None
    covariance_estimator: Any = None
    _stream: ClassStatistics | None

    def _make_options(self) -> Any:
        raise NotImplementedError

    def _options(self) -> Any:
        return self._once_per_setting(self._check_options)

    def _check_options(self) -> Any:
        self._validate_params()
        if self.covariance_estimator is not None and self.shrinkage:
            raise ValueError(
                "covariance_estimator and shrinkage parameters are not None. "
                "Only one of the two can be set."
            )
        return self._make_options()

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If this raises, an earlier model is left whole.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Integer weights equal repeated rows.
        """
        options = self._options()
        names = None
        if type(X) is not np.ndarray:
            if is_dask(X):
                return self._fit_blocks(options, X, y, sample_weight)
            names = column_names(X)
        classes, data = as_dataset(X, y, sample_weight)
        if sample_weight is not None:
            classes, data = without_absent_classes(classes, data)
        if self.covariance_estimator is None:
            model = naming_classes(classes, options.fit, data)
        else:
            model = naming_classes(classes, options.solve, self._estimated_statistics(data), None)
        return self._adopt(model, classes, names, result_dtype(data.X))

    def fit_statistics(self, statistics: ClassStatistics) -> Self:
        """Fit the model that ``fit`` would give on the rows behind `statistics`."""
        if not isinstance(statistics, ClassStatistics):
            raise TypeError(f"expected ClassStatistics, got {type(statistics).__name__}")
        options = self._options()
        self._refuse_without_rows("fit_statistics")
        return self._fit_statistics(options, statistics, None)

    @_needs_no_rows
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch to the rows seen so far. The solve waits until the model is next used.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            May be a single row, or rows of one class. A rejected batch changes nothing.
        y : array-like of shape (n_samples,)
            May bring new classes.
        classes : array-like, optional
            Classes to list in ``classes_`` before they have rows, with probability zero.
        sample_weight : array-like of shape (n_samples,), optional
        """
        stream = self._stream
        if stream is None:
            stream = self._start_stream()
        if classes is not None and not np.array_equal(classes, stream.classes):
            stream = stream._declare(classes)
        try:
            stream.update(X, y, sample_weight)
        except ValueError:
            if self.__sklearn_is_fitted__() and self.n_features_in_ > 0 and not is_dask(X):
                self._check_names(X)
                self._checked_rows(X, allow_empty=True)
            raise
        # A run of batches that change nothing but the statistics needs no bookkeeping.
        if stream is not self._stream or "_model" in vars(self) or not self._is_current(stream):
            self._adopt_stream(stream)
        return self

    def _is_current(self, stream: ClassStatistics) -> bool:
        return (
            self.n_features_in_ > 0  # Batches of no weight leave the width open.
            and stream.classes is self.classes_
            and stream.feature_names is self._names
            and stream._dtype is self._dtype
        )

    def _start_stream(self) -> ClassStatistics:
        per_class = self._options().per_class
        return self._statistics() if self.__sklearn_is_fitted__() else ClassStatistics(per_class)

    def _statistics(self) -> ClassStatistics:
        if self._stream is not None:
            return copy.copy(self._stream)
        core = self._model.statistics()
        return ClassStatistics._of(core, self.classes_, self._names, self._dtype)

    def _adopt_stream(self, stream: ClassStatistics) -> Self:
        self.__dict__.pop("_model", None)
        self._stream = stream
        return self._describe(
            stream.classes, stream.n_features, stream.feature_names, stream._dtype
        )

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__.update(vars(self), _stream=copy.copy(self._stream))
        return twin

    def _refuse_without_rows(self, method: str) -> None:
        if self.covariance_estimator is not None or self.shrinkage in ("auto", "ledoit_wolf"):
            setting = f"shrinkage={self.shrinkage!r}" if self.shrinkage else "covariance_estimator"
            raise _RowsNeededError(
                f"{setting} needs all the rows at once, which {method} does not have; "
                "use a fixed shrinkage or, for LDA, 'oas'"
            )

    def _solve_pending(self) -> Any:
        if self._stream is None:
            return super()._solve_pending()
        self._refuse_without_rows("partial_fit")
        return _solve(self._options(), self._stream, None)

    def _fit_statistics(self, options: Any, statistics: ClassStatistics, revisit: Any) -> Self:
        model = _solve(options, statistics, revisit)
        return self._adopt(model, statistics.classes, statistics.feature_names, statistics._dtype)

    def _fit_blocks(self, options: Any, X: Any, y: Any, sample_weight: Any) -> Self:
        from ._dask import Blocks

        if self.covariance_estimator is not None:
            self._refuse_without_rows("a fit on Dask")
        blocks = Blocks(X, y, sample_weight)
        statistics = blocks.total(statistics_of, options.per_class)
        return self._fit_statistics(
            options, statistics, lambda request: blocks.measure(request, statistics.classes)
        )

    def _estimated_statistics(self, data: Dataset) -> Any:
        """Statistics whose class covariances are those of ``covariance_estimator``."""
        plain = _core.Statistics(False)
        plain.update(data)
        repeats = np.ones(len(data.codes)) if data.weights is None else data.weights
        if (repeats % 1).any():
            raise ValueError("covariance_estimator takes only whole numbers as sample_weight")
        covariances = []
        for k in range(data.n_classes):
            members = np.flatnonzero(data.codes == k)
            rows = for_users(take_rows(data.X, members.repeat(repeats[members].astype(np.intp))))
            estimator = clone(self.covariance_estimator, safe=False)
            estimator.fit(rows if isinstance(rows, np.ndarray) else rows.toarray())
            if not hasattr(estimator, "covariance_"):
                raise ValueError(
                    f"{type(estimator).__name__} does not have a covariance_ attribute"
                )
            covariances.append(np.atleast_2d(estimator.covariance_))
        stacked = np.concatenate(covariances, dtype=np.float64)
        return _core.Statistics.from_moments(plain.counts(), plain.means(), stacked)

    def _file_content(self) -> Any:
        try:
            return self._model
        except ValueError:
            if self._stream is None:
                raise
            return self._stream._core  # A stream that cannot be solved yet.

    def _restore(
        self, content: Any, classes: Array, names: list[str] | None, attributes: dict[str, Any]
    ) -> Self:
        if not isinstance(content, _core.Statistics):
            return super()._restore(content, classes, names, attributes)
        stream = ClassStatistics._of(content, classes, names, stored_dtype(attributes))
        return self._adopt_stream(stream)

    @fitted
    def means_(self) -> Array:
        """Class means, of shape (n_classes, n_features)."""
        return self._typed(self._model.statistics().means())


def _solve(options: Any, statistics: ClassStatistics, revisit: Any) -> Any:
    return naming_classes(statistics.classes, options.solve, statistics._core, revisit)
