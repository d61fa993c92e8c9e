"""Sparse input gives what its dense copy gives, wherever dense input is taken."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import assert_same_posteriors, methods_of, overlapping, with_redundant_columns
from scipy import sparse
from sklearn.base import clone
from sklearn.covariance import OAS
from sklearn.metrics.pairwise import rbf_kernel

import dafast
from dafast import GDA, LDA, QDA, RDA

REGULARIZED = [
    LDA(shrinkage=0.2),
    LDA(shrinkage="auto"),
    LDA(shrinkage="ledoit_wolf"),
    QDA(reg_param=0.1),
    RDA(0.5, 0.1),
]
KERNELS = ["rbf", "poly", "linear", "sigmoid", "laplacian", "cosine"]
KERNEL_MODELS = [GDA(), GDA(n_landmarks=25, random_state=0)]


def mostly_zero(n_rows=300, n_features=8, density=0.3):
    X, y = overlapping(n_rows, n_features)
    return X * (np.random.default_rng(1).random(X.shape) < density), y


def untidy(X):
    """Each entry as two halves, with the columns of a row descending, and some stored zeros."""
    rows, columns = np.nonzero((X != 0)[:, ::-1] | (np.arange(X.shape[1]) == 2))
    columns = X.shape[1] - 1 - columns
    offsets = 2 * np.r_[0, np.bincount(rows, minlength=len(X)).cumsum()]
    parts = (X[rows, columns].repeat(2) / 2, columns.repeat(2), offsets)
    return sparse.csr_array(parts, shape=X.shape)


def assert_like_dense(model, X, y, convert=sparse.csr_array, **arguments):
    fitted, expected = (clone(model).fit(rows, y, **arguments) for rows in (convert(X), X))
    assert_array_equal(fitted.predict(convert(X)), expected.predict(X))
    for method in methods_of(model)[1:]:
        wanted = getattr(expected, method)(X)
        for rows in (convert(X), X):
            assert_allclose(getattr(fitted, method)(rows), wanted, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("model", [LDA(), QDA(), *KERNEL_MODELS], ids=repr)
@pytest.mark.parametrize(
    "convert",
    [getattr(sparse, f"{f}_{kind}") for f in ("csr", "csc", "coo") for kind in ("array", "matrix")]
    + [sparse.lil_array, sparse.bsr_array, untidy],
)
def test_every_format(model, convert):
    assert_like_dense(model, *mostly_zero(), convert)


@pytest.mark.parametrize("model", [LDA(), *REGULARIZED, *KERNEL_MODELS], ids=repr)
@pytest.mark.parametrize("shape", ["thin", "wide", "redundant", "offset", "wide with offset"])
def test_shapes(model, shape):
    X, y = mostly_zero(45, 400, 0.05) if "wide" in shape else mostly_zero(900, 60, 0.04)
    if "offset" in shape:
        X[:, 3] = 1e6 + np.random.default_rng(2).normal(size=len(y)) + y
    assert_like_dense(model, with_redundant_columns(X) if shape == "redundant" else X, y)


@pytest.mark.parametrize("model", [LDA(), QDA(), RDA()], ids=repr)
@pytest.mark.parametrize("change", ["weights", "huge", "tiny", "offset in one class"])
def test_weights_and_awkward_numbers(model, change):
    X, y = mostly_zero()
    if change == "offset in one class":
        X[y == 0, 3] += 1e4
    X *= {"huge": 1e160, "tiny": 1e-170}.get(change, 1)
    weights = np.arange(len(y)) % 4 if change == "weights" else None
    assert_like_dense(model, X, y, sample_weight=weights)


@pytest.mark.parametrize(
    "model",
    [
        *(GDA(kernel=kernel) for kernel in KERNELS if kernel != "sigmoid"),
        GDA(kernel=rbf_kernel),
        GDA(kernel=rbf_kernel, n_landmarks=20, random_state=0),
        LDA(solver="lsqr", covariance_estimator=OAS()),
    ],
)
def test_kernels_and_covariance_estimators(model):
    assert_like_dense(model, *mostly_zero(90))


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.int16, np.uint8, bool])
def test_dtypes(dtype):
    X, y = mostly_zero()
    X = np.abs(4 * X).astype(dtype)
    got = LDA().fit(sparse.csr_array(X), y).predict_proba(sparse.csr_array(X))
    assert got.dtype == (np.float32 if dtype is np.float32 else np.float64)
    expected = LDA().fit(X.astype(float), y).predict_proba(X.astype(float))
    assert_allclose(got, expected, atol=1e-5 if dtype is np.float32 else 1e-8)


@pytest.mark.parametrize("kernel", KERNELS)
def test_gram_matrix(kernel):
    X, _ = mostly_zero(50)
    rows, expected = sparse.csr_array(X), dafast.gram_matrix(X, kernel=kernel)
    for pair in [(rows, None), (rows, X), (X, rows), (rows, rows.tocsc())]:
        assert_allclose(dafast.gram_matrix(*pair, kernel=kernel), expected, atol=1e-12)


def test_scatter_matrices_and_their_eigenvalues():
    X, y = mostly_zero()
    got, expected = dafast.scatter_matrices(sparse.csc_array(X), y), dafast.scatter_matrices(X, y)
    for part, wanted in zip(got, expected, strict=True):
        assert_allclose(part, wanted, atol=1e-11)
    values, _ = dafast.generalized_eigh(*map(sparse.csr_array, (got.between, got.within)), 2)
    assert_allclose(values, LDA().fit(X, y).eigenvalues_)


@pytest.mark.parametrize("model", [LDA(shrinkage=0.1), RDA(0.5, 0.1)], ids=repr)
@pytest.mark.parametrize("shape", [(90, 8), (45, 400)])
@pytest.mark.parametrize("size", [1, 15])
def test_a_stream_of_sparse_and_dense_batches(model, shape, size):
    X, y = mostly_zero(*shape)
    streamed = clone(model)
    for batch, rows in enumerate(np.split(np.arange(len(y)), len(y) // size)):
        streamed.partial_fit(X[rows] if batch % 3 == 1 else sparse.csr_array(X[rows]), y[rows])
    assert_same_posteriors(streamed, clone(model).fit(X, y), X)


def test_the_callers_matrix_is_not_tidied():
    X, y = mostly_zero()
    rows = untidy(X)
    LDA().fit(rows, y).predict(rows)
    assert_array_equal(rows.indices, untidy(X).indices)
    assert_array_equal(rows.data, untidy(X).data)


def test_no_dense_copy_is_made():
    rows = sparse.random(
        40000, 200, density=0.01, format="csc", random_state=np.random.default_rng(0)
    )
    y = np.arange(40000) % 2
    LDA().fit(rows[:500], y[:500])
    tracemalloc.start()
    try:
        LDA().fit(rows, y).predict(rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40000 * 200 * 8 / 10


def test_faults_are_named():
    X, y = mostly_zero()
    model = LDA().fit(X, y)
    broken = sparse.csr_array(X)
    broken.indices[-1] = 99
    X[17, 4] = np.nan
    for rows, message in [(sparse.csc_array(X), "row 17, column 4"), (broken, "column|index")]:
        with pytest.raises(ValueError, match=message):
            LDA().fit(rows, y)
        with pytest.raises(ValueError, match=message):
            model.predict(rows)
