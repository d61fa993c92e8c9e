"""generalized_eigh, gram_matrix and show_config."""

import inspect

import numpy as np
import pytest
from helpers import KERNELS, assert_close, run_python
from sklearn.metrics import pairwise_kernels

import dafast
from dafast import generalized_eigh, gram_matrix, reference


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def with_spectrum(values):
    basis = np.linalg.qr(normal(len(values), len(values)))[0]
    return basis * values @ basis.T


SPECTRA = {
    "zero": np.zeros,
    "equal": np.ones,
    "repeated": lambda d: np.arange(d) % 3 - 1.0,
    "clustered": lambda d: 1 + 1e-13 * np.arange(d),
    "graded": lambda d: np.geomspace(1, 1e-20, d),
    "rank-one": lambda d: np.eye(d)[0],
    "huge": lambda d: 1e250 * np.arange(d),
    "tiny": lambda d: -1e-250 * np.arange(d),
}


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize(("d", "count"), [(1, None), (2, 1), (7, None), (130, None), (130, 5)])
def test_eigh_recovers_a_known_spectrum(spectrum, diagonal, d, count):
    known = SPECTRA[spectrum](d)
    root = np.eye(d) if diagonal else np.eye(d) + normal(d, d) / (3 * np.sqrt(d))
    A, B = root @ (np.diag(known) if diagonal else with_spectrum(known)) @ root.T, root @ root.T
    values, vectors = generalized_eigh(A, B, count)
    bound = 1e-12 * np.abs(known).max()
    assert (np.diff(values) <= 0).all()
    assert np.abs(values - np.sort(known)[::-1][:count]).max() <= bound
    assert np.abs(A @ vectors - B @ vectors * values).max() <= bound
    assert_close(vectors.T @ B @ vectors, np.eye(count or d), 1e-12)


def test_eigh_separates_wilkinsons_close_pairs():
    A = np.diag(np.abs(np.arange(-20.0, 21))) + np.eye(41, k=1) + np.eye(41, k=-1)
    values, vectors = generalized_eigh(A, np.eye(41))
    assert_close(vectors.T @ vectors, np.eye(41), 1e-13)
    assert_close(vectors * values @ vectors.T, A, 1e-13)


def test_eigh_does_not_depend_on_units():
    A, B = with_spectrum(np.arange(9.0)), np.cov(normal(9, 30))
    units = np.logspace(-100, 100, 9)
    values, vectors = generalized_eigh(A * np.outer(units, units), B * np.outer(units, units))
    expected = reference.generalized_eigh(A, B)
    assert_close(values, expected[0])
    assert_close(np.abs(vectors * units[:, None]), np.abs(expected[1]))


@pytest.mark.parametrize("smallest", [0, -1e-9, -1])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_eigh_refuses_b_that_is_not_positive_definite(smallest, dtype):
    for d in range(1, 60):
        B = with_spectrum(np.r_[np.ones(d - 1), smallest]).astype(dtype)
        with pytest.raises(np.linalg.LinAlgError, match="B is not positive definite"):
            generalized_eigh(np.eye(d, dtype=dtype), B)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 3)), np.eye(2)), "A must be square"),
        ((np.eye(2), np.eye(3)), "order 2 but B has order 3"),
        ((np.eye(2), np.tri(2)), "B is not symmetric"),
        ((np.diag([1, np.nan]), np.eye(2)), "row 1, column 1"),
        ((np.eye(2), np.eye(2), 3), "n_components"),
        ((np.eye(2), np.eye(2), 0), "n_components"),
        ((1e300 * np.eye(2), 1e-300 * np.eye(2)), "finite|overflow"),
    ],
)
def test_eigh_refuses_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        generalized_eigh(*arguments)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("arguments", [{}, {"gamma": 0.05, "degree": 2.5, "coef0": 4}], ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-13), (np.float32, 1e-5)])
def test_gram_equals_pairwise_kernels(kernel, arguments, dtype, tolerance):
    X, Y = normal(70, 9).astype(dtype), normal(33, 9).astype(dtype)
    X[4] = 0
    for left, right in [(X, X), (X, Y), (Y, X)]:
        expected = pairwise_kernels(
            np.float64(left), np.float64(right), kernel, filter_params=True, **arguments
        )
        actual = gram_matrix(left, right, kernel, **arguments)
        assert actual.dtype == dtype
        assert_close(actual, expected, tolerance)
        assert left is not right or (actual == actual.T).all()


PLACES = {
    "offset": lambda X, far: X + far,
    "clusters": lambda X, far: X + far * (np.arange(len(X)) % 3)[:, None],
    "outlier": lambda X, far: X + far * (np.arange(len(X)) == 0)[:, None],
}


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("far", [3, 90, 1e4, 1e12])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-5)])
def test_distance_kernels_far_from_the_origin(kernel, place, far, dtype, tolerance):
    X = PLACES[place](normal(90, 6), far).astype(dtype)
    for Y in (None, X[:20], X[1:3]):
        actual = gram_matrix(X, Y, kernel)
        assert_close(actual, reference.gram_matrix(X, Y, kernel), tolerance)
        assert actual.max() <= 1


@pytest.mark.parametrize(
    ("dtype", "unit"),
    [(np.float64, 1e-100), (np.float64, 1e100), (np.float32, 1e-25), (np.float32, 1e25)],
)
def test_cosine_does_not_depend_on_the_length_of_a_row(dtype, unit):
    X = normal(40, 5).astype(dtype)
    scaled = X.copy()
    scaled[::7] *= unit
    expected = reference.gram_matrix(X, kernel="cosine")
    assert_close(gram_matrix(scaled, kernel="cosine"), expected, 1e-5)
    assert_close(gram_matrix(scaled, X[:9], "cosine"), expected[:, :9], 1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "sigmoid"])
@pytest.mark.parametrize("gamma", [1e-12, 1e-3, 30])
def test_small_kernel_values_keep_their_digits(kernel, gamma):
    X = np.abs(normal(50, 3))
    actual, expected = (
        f(X, None, kernel, gamma, 3, 0) for f in (gram_matrix, reference.gram_matrix)
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-11, atol=1e-300)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel": "gauss"}, "kernel must be one of"),
        ({"kernel": "precomputed"}, "needs a kernel function"),
        ({"gamma": -1}, "gamma"),
        ({"Y": np.ones((2, 4))}, "3 features but Y has 4"),
        ({"Y": [[0, 0, 0], [0, 0, np.inf]]}, "Y.*row 1, column 2"),
        ({"kernel": "poly", "degree": 0.5, "coef0": -9}, "not finite"),
        ({"kernel": "poly", "gamma": 1e200}, "not finite"),
    ],
)
def test_gram_refuses_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        gram_matrix(normal(5, 3), **arguments)


def test_plain_functions_do_not_import_scikit_learn():
    script = """
import sys, dafast
s = dafast.scatter_matrices([[0.0], [1.0], [3.0], [5.0]], ["a", "a", "b", "b"])
dafast.generalized_eigh(s.between, s.within)
dafast.gram_matrix(s.means)
dafast.reference.gram_matrix(s.means)
print({"sklearn", "scipy", "pandas"} & set(sys.modules))
"""
    assert run_python("-c", script).strip() == "set()"


def test_show_config_reports_what_is_in_use():
    output = run_python(
        "-c", "import dafast; dafast.show_config()", DAFAST_ISA="baseline", OMP_NUM_THREADS="1"
    )
    lines = {line[:16].strip(): line[16:].split()[0] for line in output.splitlines()}
    assert lines.keys() == {"dafast", "compiler", "Eigen", "instruction set", "threads"}
    assert lines["dafast"] == dafast.__version__
    assert (lines["instruction set"], lines["threads"]) == ("baseline", "1")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("n", "m", "d"), [(413, 203, 5), (203, 413, 5), (130, 97, 300)])
def test_gram_of_many_tiles_on_both_sides(kernel, dtype, n, m, d):
    X, Y = normal(n, d).astype(dtype), normal(m, d).astype(dtype)
    expected = pairwise_kernels(X.astype(float), Y.astype(float), metric=kernel)
    assert_close(gram_matrix(X, Y, kernel), expected, 1e-12 if dtype is np.float64 else 1e-5)


@pytest.mark.parametrize("module", [dafast, dafast.plot, dafast.onnx], ids=lambda m: m.__name__)
def test_every_public_signature_can_be_inspected(module):
    """That evaluates the annotations, which fails for a name that only type checkers import."""
    public = [getattr(module, name) for name in module.__all__]
    for kind in filter(inspect.isclass, public.copy()):
        public += [member for name, member in vars(kind).items() if not name.startswith("_")]
    functions = list(filter(inspect.isfunction, public))
    assert functions
    for function in functions:
        inspect.signature(function)
