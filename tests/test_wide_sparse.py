"""Sparse rows with far more columns than entries give what their dense copies give."""

import numpy as np
import pytest
from helpers import KERNELS, assert_close
from scenarios import methods_of
from scipy import sparse
from sklearn.base import clone

from dafast import GDA, LDA, QDA, RDA, gram_matrix

N, USED, WIDTH = 45, 120, 3000
STREAMING = [
    LDA(),
    LDA(shrinkage=0.2),
    LDA(shrinkage=0.2, shrinkage_target="diagonal"),
    LDA(shrinkage="oas"),
    QDA(reg_param=0.1),
    QDA(shrinkage=0.3),
    RDA(0.5, 0.1),
]
MODELS = [*STREAMING, LDA(shrinkage="auto"), LDA(shrinkage="ledoit_wolf"), QDA(shrinkage="auto")]
KINDS = ["plain", "offset", "offset in one class", "constant", "duplicates", "empty rows"]


def narrow(kind="plain"):
    """Training rows, their labels, and new rows that also use 20 columns of their own."""
    rng = np.random.default_rng(0)
    y = np.arange(N + 12) % 3
    X = (rng.normal(size=(len(y), USED)) + y[:, None]) * (rng.random((len(y), USED)) < 0.08)
    X[:N, 1::6] = 0
    if kind == "offset":
        X[:, [0, 50]] = [1e4, -300] + rng.normal(size=(len(y), 2)) + y[:, None]
    elif kind == "offset in one class":
        X[y == 0, 50] = 30 + rng.normal(size=19)
    elif kind == "constant":
        X[:, [0, 50]] = [1, 0.3]
    elif kind == "duplicates":
        X[30:N] = X[:15]
    elif kind == "empty rows":
        X[[0, 1, 20, N - 1, N]] = 0
    return X[:N], y[:N], X[N:]


def widened(X, width=WIDTH):
    """The same entries, spread from the first to the last of `width` columns."""
    rows, columns = sparse.csr_array(X), np.linspace(0, width - 1, USED).astype(np.int32)
    return sparse.csr_array((rows.data, columns[rows.indices], rows.indptr), (len(X), width))


def assert_same_results(model, inputs, expected, T):
    for method in methods_of(model)[1:]:
        for rows in inputs:
            assert_close(getattr(model, method)(rows), getattr(expected, method)(T), 1e-8)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("kind", [*KINDS, "weights"])
def test_gaussian_models_equal_the_dense_fit(model, kind):
    X, y, T = narrow(kind)
    X, T, weights = widened(X), widened(T), np.arange(N) % 4 if kind == "weights" else None
    fitted, expected = (clone(model).fit(rows, y, weights) for rows in (X, X.toarray()))
    assert_same_results(fitted, [T, T.toarray()], expected, T.toarray())


@pytest.mark.parametrize("model", STREAMING, ids=repr)
@pytest.mark.parametrize("kind", ["plain", "offset", "constant"])
@pytest.mark.parametrize(("size", "mixed"), [(1, False), (9, False), (9, True)])
def test_streams_equal_the_dense_fit(model, kind, size, mixed):
    X, y, T = narrow(kind)
    X, T, streamed = widened(X), widened(T), clone(model)
    for start in range(0, N, size):
        rows = X[start : start + size]
        streamed.partial_fit(rows.toarray() if mixed and start % 2 else rows, y[start:][:size])
    assert_same_results(streamed, [T], clone(model).fit(X.toarray(), y), T.toarray())


@pytest.mark.parametrize("kind", ["plain", "offset"])
def test_a_million_columns_equal_those_in_use(kind):
    X, y, T = narrow(kind)
    model = LDA(shrinkage=0.2, shrinkage_target="diagonal")
    fitted = clone(model).fit(widened(X, 2**20), y)
    assert_same_results(fitted, [widened(T, 2**20)], model.fit(X, y), T)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", KINDS)
def test_gram_matrices_equal_those_of_the_columns_in_use(kernel, kind):
    X, _, T = narrow(kind)
    for A, B in [(X, None), (T, X), (X, T)]:
        wide = [rows if rows is None else widened(rows, 2**20) for rows in (A, B)]
        expected = gram_matrix(A, B, kernel=kernel, gamma=0.05)
        assert_close(gram_matrix(*wide, kernel=kernel, gamma=0.05), expected)
    for pair in [(widened(T).toarray(), widened(X)), (widened(T), widened(X).toarray())]:
        assert_close(gram_matrix(*pair, kernel=kernel, gamma=0.05), expected.T)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", ["plain", "constant", "duplicates", "empty rows"])
@pytest.mark.parametrize("n_landmarks", [None, 12])
def test_kernel_models_equal_those_on_the_columns_in_use(kernel, kind, n_landmarks):
    X, y, T = narrow(kind)
    model = GDA(kernel=kernel, gamma=0.05, n_landmarks=n_landmarks, random_state=0)
    fitted = clone(model).fit(widened(X), y)
    assert_same_results(fitted, [widened(T), widened(T).toarray()], model.fit(X, y), T)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("n_landmarks", [None, 12])
def test_distance_kernels_with_offset_columns(kernel, n_landmarks):
    X, y, T = narrow("offset")
    model = GDA(kernel=kernel, gamma=0.05, n_landmarks=n_landmarks, random_state=0)
    fitted = clone(model).fit(widened(X, 2**20), y)
    assert_same_results(fitted, [widened(T, 2**20)], model.fit(X, y), T)
