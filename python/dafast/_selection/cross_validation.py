"""Cross-validated predictions at about the cost of one fit."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn import get_config, model_selection
from sklearn.base import clone

from .. import _core
from .._data.arrays import Array, result_dtype, take_rows
from .._data.dataset import Dataset, as_dataset
from .._data.labels import positions
from .._data.sources import in_memory
from .._estimators.linear import LDA
from .._estimators.quadratic import QDA, RDA
from .folds import covers_once, index_splits, trainings, trainings_without

_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def cross_val_predict(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cv: Any = None,
    method: str = "predict",
) -> Array:
    """Predict each row with the model fitted on the other folds.

    The result is that of scikit-learn's function of this name. For LDA, QDA and RDA, each fold's
    model comes from sums of class statistics, and ``LeaveOneOut`` from rank-one updates. Any other
    estimator, and any row or setting without an exact shortcut, is refitted.

    Parameters
    ----------
    estimator : estimator
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    groups : array-like of shape (n_samples,), optional
        For splitters such as ``GroupKFold``.
    cv : int, splitter or iterable of splits, optional
        By default five stratified folds. Each row must be in exactly one test set.
    method : {"predict", "predict_proba", "predict_log_proba", "decision_function"}
        A class that is missing from a training set gets probability zero, or the lowest number.
    """
    X, y, groups = in_memory(X, y, groups)
    # A subclass may fit in its own way, so only these very classes take the shortcuts.
    plain = type(estimator) in (LDA, QDA, RDA) and estimator.covariance_estimator is None
    if not plain or method not in _METHODS:
        grouping: dict[str, Any] = {"groups": groups}
        if groups is not None and get_config()["enable_metadata_routing"]:
            grouping = {"params": grouping}
        return model_selection.cross_val_predict(estimator, X, y, cv=cv, method=method, **grouping)
    estimator = clone(estimator)
    plan = estimator._plan()
    classes, data = as_dataset(X, y)
    options = plan.options(classes)
    _core.check_finite(data.X)  # Here, the error can name the row in X and not in a fold.
    result = _Predictions(classes, data, method)
    if type(cv) is model_selection.LeaveOneOut:
        scores, refit = options.leave_one_out(data)
        result.set_all(scores)
        tests = list(refit.reshape(-1, 1))
        folds = trainings_without(classes, data, tests, options.per_class)
    else:
        labels = classes[data.codes]
        splitter = model_selection.check_cv(cv, labels, classifier=True)
        splits = index_splits(splitter, X, labels, groups, len(labels))
        tests = [split.test for split in splits]
        if not covers_once(tests, len(labels)):
            raise ValueError(
                "cross_val_predict only works for partitions: each row in one test set"
            )
        folds = trainings(classes, data, splits, options.per_class)
    for test, training in zip(tests, folds, strict=True):
        options = plan.options(training.statistics.classes, subset=True)
        result.set(estimator._fit_statistics(options, training.statistics, training.revisit), test)
    return result.values


class _Predictions:
    """The result, filled in a test set at a time."""

    def __init__(self, classes: Array, data: Dataset, method: str) -> None:
        self._classes, self._data, self._method = classes, data, method
        self._flat = method == "decision_function" and len(classes) == 2
        dtype = classes.dtype if method == "predict" else result_dtype(data.X)
        one_column = self._flat or method == "predict"
        self.values = np.zeros((len(data.codes), len(classes))[: 1 if one_column else 2], dtype)

    def set_all(self, scores: Array) -> None:
        if self._method == "predict":
            self.values[:] = self._classes[scores.argmax(axis=1)]
        elif self._method == "decision_function":
            self.values[:] = scores[:, 1] - scores[:, 0] if self._flat else scores
        else:
            normalize = softmax if self._method == "predict_proba" else log_softmax
            self.values[:] = normalize(scores, axis=1)

    def set(self, model: Any, rows: Array) -> None:
        if len(rows) == 0:
            return
        values = getattr(model, self._method)(take_rows(self._data.X, rows))
        if self._method == "predict" or len(model.classes_) == len(self._classes):
            self.values[rows] = values
            return
        if values.ndim == 1:
            raise ValueError(
                f"a training set has only 2 of the {len(self._classes)} classes, so its "
                "decision_function has no column for each; use predict_log_proba or stratify"
            )
        lowest = 0 if self._method == "predict_proba" else np.finfo(self.values.dtype).min
        self.values[rows] = lowest
        self.values[np.ix_(rows, positions(model.classes_, self._classes))] = values
