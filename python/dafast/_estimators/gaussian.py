"""The ways of fitting that LDA, QDA and RDA share: from rows, from a stream, from statistics."""

import copy
from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from .. import _core
from .._data.arrays import Array, as_dense, take_rows
from .._data.dataset import Dataset
from .._data.errors import with_names
from .._data.sources import check_columns, labelled_rows
from .._predictor import files
from .base import fitted
from .costs import COSTS_CONSTRAINT
from .custom_kernel import CustomKernel
from .distances import Measuring
from .outliers import as_mask, find_outliers, without_rows
from .priors import PRIORS_CONSTRAINT, Priors, PriorsLike
from .sklearn_private import Interval, StrOptions, validate_parameters
from .state import Solved, Stream, statistics_of
from .statistics import ClassStatistics

_RULES = _core.Shrinkage.Rule.__members__
_TARGETS = _core.Shrinkage.Target.__members__

SHARE = Interval(Real, 0, 1, closed="both")
COMMON_CONSTRAINTS: dict[str, list[Any]] = {
    "priors": PRIORS_CONSTRAINT,
    "unbiased": ["boolean"],
    "shrinkage_target": [StrOptions(set(_TARGETS))],
    "costs": COSTS_CONSTRAINT,
    "robust": ["boolean"],
    "random_state": ["random_state"],
}


def core_shrinkage(shrinkage: float | str | None, target: str) -> _core.Shrinkage:
    if isinstance(shrinkage, str):
        return _core.Shrinkage(0.0, _TARGETS[target], _RULES[shrinkage])
    return _core.Shrinkage(shrinkage or 0.0, _TARGETS[target], _core.Shrinkage.Rule.fixed)


def common_parameters(options: _core.LinearOptions | _core.QuadraticOptions) -> dict[str, Any]:
    """The parameters that give the core's options, for a model that was fitted in C++."""
    shrinkage = options.shrinkage
    is_fixed = shrinkage.rule == _core.Shrinkage.Rule.fixed
    return {
        "shrinkage": (shrinkage.amount or None) if is_fixed else shrinkage.rule.name,
        "shrinkage_target": shrinkage.target.name,
        "priors": options.priors or None,
        "unbiased": options.unbiased,
    }


class Plan:
    """Checked parameters, which give the core's options once the classes are known."""

    def __init__(self, make_options: Callable[..., Any], priors: Any, is_plain: bool) -> None:
        """`is_plain` says whether the core's fit is all there is to do."""
        self._make_options = make_options
        self._priors = Priors(priors)
        self._fixed_options = None
        #: The core's short way for two small arrays, which returns None if it does not apply.
        self.fit_small: Callable[[Any, Any], Any] | None = None
        if self._priors.depend_on_classes:
            # What the statistics need depends on whether there are priors, not on their values.
            self.per_class: bool = make_options(priors=[1.0]).per_class
        else:
            self._fixed_options = make_options(priors=self._priors.of(np.empty(0)))
            self.per_class = self._fixed_options.per_class
            self.fit_small = self._fixed_options.fit_small if is_plain else None

    def options(self, classes: Array, *, subset: bool = False) -> Any:
        """With `subset`, the priors may name more classes than these."""
        if self._fixed_options is not None:
            return self._fixed_options
        return self._make_options(priors=self._priors.of(classes, subset=subset))


class _needs_no_rows:
    """A method that exists only with settings that class statistics are enough for."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, estimator: Any, owner: type) -> Any:
        if estimator is not None:
            estimator._refuse_without_rows("partial_fit")
        return self._method.__get__(estimator, owner)


class Gaussian(Measuring):
    """A classifier that depends on the rows only through their class statistics."""

    priors: PriorsLike
    shrinkage: float | str | None
    robust: bool
    random_state: Any
    covariance_estimator: Any = None

    def _options_maker(self) -> Callable[..., Any]:
        """The constructor of the core's options, with every argument given but `priors`."""
        raise NotImplementedError

    def _shares_one_covariance(self) -> bool:
        raise NotImplementedError

    def _why_no_tests(self) -> str | None:
        """Any reason that the summary's tests do not hold which the core model does not show."""
        if self.covariance_estimator is not None:
            return "they need the sample covariance, and this model has a covariance_estimator"
        if "outliers" in self._solved().findings:
            return "they need a plain sample, and a robust fit chooses its rows"
        return None

    def _review(self, model: Any) -> None:
        """Warn if a model that has just been solved needs it."""

    def _check_parameters(self) -> None:
        self._plan()

    def _plan(self) -> Plan:
        return self._once_per_setting(self._make_plan)

    def _make_plan(self) -> Plan:
        validate_parameters(self)
        if self.covariance_estimator is not None and self.shrinkage:
            raise ValueError(
                "covariance_estimator and shrinkage parameters are not None. "
                "Only one of the two can be set."
            )
        is_plain = self.covariance_estimator is None and not self.robust and self.costs is None
        return Plan(self._options_maker(), self.priors, is_plain)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If this raises, an earlier model is left whole.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Integer weights equal repeated rows.
        """
        plan = self._plan()
        are_arrays = type(X) is type(y) is np.ndarray and sample_weight is None
        if are_arrays and plan.fit_small and (small := plan.fit_small(X, y)):
            model, classes = small
            self._review(model)
            return self._adopt(Solved(model, classes, None, np.float64))
        rows = labelled_rows(X, y, sample_weight)
        findings = None
        if self.robust:
            outliers = find_outliers(rows, self._shares_one_covariance(), self.random_state)
            rows, findings = without_rows(rows, outliers), {"outliers": outliers}
        if self.covariance_estimator is None:
            model = rows.fit_gaussian(plan)
            self._review(model)
        else:
            data = rows.whole("covariance_estimator", "use shrinkage")
            solve = plan.options(rows.classes).solve
            statistics = with_names(rows.classes, rows.names, self._estimated_statistics, data)
            model = with_names(rows.classes, rows.names, solve, statistics)
        solved = Solved(model, rows.classes, rows.names, rows.dtype, findings=findings)
        return self._adopt(self._with_costs(solved))

    def fit_statistics(self, statistics: ClassStatistics) -> Self:
        """Fit the model that ``fit`` would give on the rows behind `statistics`."""
        if not isinstance(statistics, ClassStatistics):
            raise TypeError(f"expected ClassStatistics, got {type(statistics).__name__}")
        plan = self._plan()
        self._refuse_without_rows("fit_statistics")
        solved = _solve(plan.options(statistics.classes), statistics)
        self._review(solved.model)
        return self._adopt(self._with_costs(solved))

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
        state = self._state
        statistics = state.statistics if type(state) is Stream else self._start_statistics()
        if classes is not None and not np.array_equal(classes, statistics.classes):
            statistics = statistics._declare(classes)
        try:
            statistics.update(X, y, sample_weight)
        except ValueError:
            if state is not None and state.n_features > 0:
                check_columns(X, self._columns(state))
            raise
        # A run of batches that change nothing but the statistics needs no bookkeeping.
        if (
            type(state) is not Stream
            or state.is_read
            or statistics is not state.statistics
            or statistics.classes is not state.classes
            or statistics.feature_names is not state.names
            or state.n_features == 0  # Batches of no weight leave the width open.
        ):
            self._adopt(Stream(statistics))
        return self

    def _start_statistics(self) -> ClassStatistics:
        plan = self._plan()
        if self._state is None:
            return ClassStatistics(plan.per_class)
        return statistics_of(self._solved())

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__.update(vars(self))
        if isinstance(twin._state, Stream):
            stream = Stream(copy.copy(twin._state.statistics))
            twin._adopt(stream)
        return twin

    def _refuse_without_rows(self, method: str) -> None:
        if self.robust:
            raise _core.RowsNeeded(
                f"robust=True needs all the rows at once, which {method} does not have; use fit"
            )
        if self.covariance_estimator is not None or self.shrinkage in ("auto", "ledoit_wolf"):
            setting = f"shrinkage={self.shrinkage!r}" if self.shrinkage else "covariance_estimator"
            raise _core.RowsNeeded(
                f"{setting} needs all the rows at once, which {method} does not have; "
                "use a fixed shrinkage or, for LDA, 'oas'"
            )

    def _solve_stream(self, statistics: ClassStatistics) -> Solved:
        self._refuse_without_rows("partial_fit")
        solved = _solve(self._plan().options(statistics.classes, subset=True), statistics)
        return self._with_costs(solved, subset=True)

    def _estimated_statistics(self, data: Dataset) -> _core.Statistics:
        """Statistics whose class covariances are those of ``covariance_estimator``."""
        plain = _core.Statistics(False)
        plain.update(data)
        repeats = np.ones(len(data.codes)) if data.weights is None else data.weights
        if (repeats % 1).any():
            raise ValueError("covariance_estimator takes only whole numbers as sample_weight")
        covariances = []
        for k in range(data.n_classes):
            members = np.flatnonzero(data.codes == k)
            rows = take_rows(data.X, members.repeat(repeats[members].astype(np.intp)))
            estimator = clone(self.covariance_estimator, safe=False)
            estimator.fit(as_dense(rows))
            if not hasattr(estimator, "covariance_"):
                raise ValueError(
                    f"{type(estimator).__name__} does not have a covariance_ attribute"
                )
            covariances.append(np.atleast_2d(estimator.covariance_))
        stacked = np.concatenate(covariances, dtype=np.float64)
        return _core.Statistics.from_covariances(plain.counts(), plain.means(), stacked)

    def _to_file(self, state: Any) -> _core.ModelFile:
        if isinstance(state, Solved):
            return super()._to_file(state)
        try:
            solved = self._model_of(state)
            content, statistics = solved.model, statistics_of(solved)
        except ValueError:  # It cannot be solved yet, so its statistics take the model's place.
            statistics = state.read()
            content = statistics._core
        attributes = self._file_attributes(statistics._dtype)
        return files.pack(
            content, statistics.classes, statistics.feature_names, attributes, is_stream=True
        )

    def _restore(self, stored: files.Stored, custom: CustomKernel | None = None) -> Self:
        if isinstance(stored.content, _core.Statistics):
            return self._adopt(Stream(ClassStatistics._from_stored(stored)))
        solved = super()._restore(stored)._solved()
        return self._adopt(Stream(statistics_of(solved), solved)) if stored.is_stream else self

    @fitted
    def means_(self) -> Array:
        """Class means, of shape (n_classes, n_features)."""
        return self._typed(self._model.statistics().means())

    @fitted
    def outliers_(self) -> Array:
        """Whether a robust fit set each training row aside, of shape (n_samples,)."""
        found = self._solved().findings.get("outliers")
        if found is None:
            raise AttributeError("outliers_ needs a fit with robust=True")
        return as_mask(found)


def _solve(options: Any, statistics: ClassStatistics) -> Solved:
    classes, names = statistics.classes, statistics.feature_names
    return Solved(
        with_names(classes, names, options.solve, statistics._core),
        classes,
        names,
        statistics._dtype,
    )
