"""Other libraries' nearest equivalents of kernel discriminant analysis, as classifiers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge

from .data import Unavailable


class OneHotRidge(ClassifierMixin, BaseEstimator):
    """``KernelRidge`` on one-hot targets. Its ``predict`` stands in for every kind of score."""

    def __init__(self, kernel: str = "rbf", gamma: float | None = None, alpha: float = 1) -> None:
        self.kernel, self.gamma, self.alpha = kernel, gamma, alpha

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        targets = np.eye(len(self.classes_), dtype=np.float32)[codes]
        self.ridge_ = KernelRidge(**self.get_params()).fit(X, targets)
        return self

    def transform(self, X: Any) -> np.ndarray:
        return self.ridge_.predict(X)

    decision_function = predict_proba = predict_log_proba = transform

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.transform(X).argmax(axis=1)]


class ScikitKDA:
    def __init__(self, gamma: float, alpha: float) -> None:
        try:
            from skkda.base import KernelDiscriminantAnalysis
        except ImportError:
            raise Unavailable("scikit-kda is not installed") from None
        self.model = KernelDiscriminantAnalysis(lmb=alpha, gamma=gamma)

    def fit(self, X: Any, y: Any) -> Self:
        self.model.fit(X, y)
        self.training = X, y
        return self

    def predict(self, X: Any) -> np.ndarray:
        """It has none, and its projections depend on the batch, so all rows go in one."""
        rows, y = self.training
        scores = self.model.transform(np.vstack([rows, X]))
        return LinearDiscriminantAnalysis().fit(scores[: len(y)], y).predict(scores[len(y) :])
