"""Data and comparisons for the tests that reach one model by two routes."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def overlapping(n_rows=120, n_features=5, n_classes=3, seed=0):
    """Shuffled classes with covariances of their own, close enough for mixed posteriors."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % n_classes
    means = rng.normal(size=(n_classes, n_features)) * 1.5 / np.sqrt(n_features)
    spreads = rng.uniform(0.8, 1.25, (n_classes, n_features))
    X = rng.normal(size=(n_rows, n_features)) * spreads[y] + means[y]
    X[:, 1:] += 0.4 * X[:, :-1]
    return X, y


def with_redundant_columns(X, seed=0):
    """Adds a constant column, a full set of one-hot columns and a combination of two columns."""
    one_hot = np.eye(3)[np.random.default_rng(seed).integers(3, size=len(X))]
    return np.column_stack([X, np.full(len(X), 0.3), one_hot, X[:, 0] - 2 * X[:, 1]])


def methods_of(model):
    return METHODS + ("transform",) * hasattr(model, "transform")


def assert_same_posteriors(model, expected, X, tolerance=1e-8):
    assert_array_equal(model.classes_, expected.classes_)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), rtol=0, atol=tolerance)


def assert_same_bits(model, expected, X):
    for method in methods_of(expected):
        got, wanted = getattr(model, method)(X), getattr(expected, method)(X)
        assert_array_equal(got, wanted, strict=True, err_msg=method)
