"""Both forms of a callable kernel, at any width and on any rows."""

import pickle

import numpy as np
import pytest
from scenarios import assert_same_posteriors, overlapping
from scipy import sparse
from sklearn.metrics import pairwise

from dafast import GDA, KernelDiscriminantAnalysisCV

ROUTES = pytest.mark.parametrize("route", [{}, {"n_landmarks": 3, "random_state": 0}], ids=str)


@ROUTES
@pytest.mark.parametrize("width", [1, 2, 3, 4, 5])
def test_a_kernel_of_two_rows_at_any_width(width, route):
    X, y = overlapping(24, width)
    fitted = GDA(kernel=lambda a, b: (np.dot(a, b) / 2 + 1) ** 3, **route).fit(X, y)
    assert_same_posteriors(fitted, GDA(kernel="poly", gamma=0.5, **route).fit(X, y), X, 1e-6)


def test_a_kernel_that_indexes_its_rows_and_one_of_small_integers():
    X, y = overlapping(24, 6)
    fitted = GDA(kernel=lambda a, b: sum(a[j] * b[j] for j in range(6))).fit(X, y)
    assert_same_posteriors(fitted, GDA(kernel="linear").fit(X, y), X, 1e-6)
    pixels = (8 * X + 50).astype(np.uint8)
    fitted = GDA(kernel=lambda A, B: A @ B.T).fit(pixels, y)
    assert_same_posteriors(fitted, GDA(kernel="linear").fit(pixels, y), pixels, 1e-6)


@ROUTES
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("name", ["laplacian", "rbf", "cosine", "poly"])
def test_scikit_learns_kernels_on_sparse_rows(name, container, route):
    X, y = overlapping(40, 8)
    rows = container(np.where(X > -0.5, X, 0))
    fitted = GDA(kernel=pairwise.kernel_metrics()[name], **route).fit(rows, y)
    assert_same_posteriors(fitted, GDA(kernel=name, gamma="auto", **route).fit(rows, y), rows, 1e-6)


def test_a_search_with_a_callable_kernel_pickles():
    X, y = overlapping(45)
    search = KernelDiscriminantAnalysisCV([0.1, 1], kernel=pairwise.rbf_kernel).fit(X, y)
    twin = pickle.loads(pickle.dumps(search))
    assert twin.n_features_in_ == 5
    assert_same_posteriors(twin, search, X)
