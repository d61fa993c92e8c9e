"""The eigen-solve on hard matrices, beside LAPACK's divide and conquer."""

from functools import cache

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from dafast import generalized_eigh

EPSILON = np.finfo(float).eps
# Each error may be this many times LAPACK's, which counts as at least a few roundings: on an easy
# matrix it can happen to be 0.
FACTOR, LEAST = 4, 4 * EPSILON


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def with_spectrum(values):
    basis = np.linalg.qr(normal(len(values), len(values)))[0]
    return basis * values @ basis.T


def tridiagonal(diagonal, subdiagonal):
    return np.diag(diagonal) + np.diag(subdiagonal, 1) + np.diag(subdiagonal, -1)


def gram(rows):
    return rows.T @ rows


def in_units(matrix, units):
    return matrix * np.outer(units, units)


def glued_wilkinson(d, glue):
    """Copies of a matrix whose eigenvalues come in close pairs, barely joined."""
    place = np.arange(d) % 21
    return tridiagonal(np.abs(place - 10.0), np.where(place[:-1] == 20, glue, 1))


def between_classes(d, classes):
    means = normal(classes, d)
    return gram(means - means.mean(axis=0))


MATRICES = {
    "random": lambda d: normal(d, d),
    "one cluster": lambda d: with_spectrum(1 + EPSILON * np.arange(d)),
    "loose cluster": lambda d: with_spectrum(1 + 1e-10 * np.arange(d)),
    "three clusters": lambda d: with_spectrum(np.arange(d) % 3 + 1e-14 * normal(d)),
    "close pairs": lambda d: with_spectrum(np.arange(d) // 2 + 1e-12 * normal(d)),
    "graded spectrum": lambda d: with_spectrum(np.geomspace(1, 1e-30, d)),
    "graded to the top": lambda d: with_spectrum(-np.geomspace(1, 1e-18, d)),
    "graded rows": lambda d: in_units(normal(d, d), np.geomspace(1, 1e-100, d)),
    "graded rows, reversed": lambda d: in_units(normal(d, d), np.geomspace(1e-12, 1, d)),
    "half rank": lambda d: gram(normal(d // 2, d)),
    "low rank": lambda d: between_classes(d, 8),
    "rank below the count": lambda d: between_classes(d, 2),
    "low rank, graded": lambda d: gram(normal(7, d) * np.geomspace(1, 1e-7, 7)[:, None]),
    "low rank, indefinite": lambda d: gram(normal(3, d)) - gram(normal(2, d)),
    "ones": lambda d: np.ones((d, d)),
    "second differences": lambda d: tridiagonal(np.full(d, 2.0), np.full(d - 1, -1.0)),
    "zero diagonal": lambda d: tridiagonal(np.zeros(d), np.ones(d - 1)),
    "Wilkinson": lambda d: tridiagonal(np.abs(np.arange(d) - d // 2.0), np.ones(d - 1)),
    "glued Wilkinson": lambda d: glued_wilkinson(d, 1e-8),
    "barely glued Wilkinson": lambda d: glued_wilkinson(d, 1e-14),
    "diagonal": lambda d: np.diag(np.arange(d) % 5 - 2.0),
}


def symmetric(name, d):
    matrix = MATRICES[name](d)
    return (matrix + matrix.T) / 2


@cache
def metric(name, d):
    if name == "identity":
        return np.eye(d)
    return gram(normal(2 * d, d)) if name == "scatter" else with_spectrum(np.geomspace(1, 1e-8, d))


def errors(A, B, values, vectors):
    """The largest relative residual, and the largest departure from V' B V = I."""
    sizes = np.linalg.norm(A, 2) + np.abs(values) * np.linalg.norm(B, 2)
    residuals = np.linalg.norm(A @ vectors - B @ vectors * values, axis=0)
    residuals /= sizes * np.linalg.norm(vectors, axis=0)
    return residuals.max(), np.abs(vectors.T @ B @ vectors - np.eye(len(values))).max()


def assert_as_good_as_lapack(A, B, counts):
    expected, theirs = scipy.linalg.eigh(A, B, driver="gvd")
    allowed = FACTOR * np.maximum(errors(A, B, expected, theirs), LEAST)
    # A backward error of that size moves an eigenvalue by at most this.
    reach = np.linalg.norm(A, 2) + np.abs(expected).max() * np.linalg.norm(B, 2)
    moved = allowed[0] * reach / np.linalg.eigvalsh(B)[0]
    for count in counts:
        values, vectors = generalized_eigh(A, B, count)
        residual, skew = errors(A, B, values, vectors)
        assert (np.diff(values) <= 0).all()
        assert np.abs(values - expected[::-1][:count]).max() <= moved
        assert residual <= allowed[0]
        assert skew <= allowed[1]


@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize("d", [4, 24, 25, 73, 210])
def test_hard_matrices(name, d):
    counts = [None, 1, min(d, 6), d // 7 + 1, max(d // 7, 1)]  # Both sides of "a few".
    assert_as_good_as_lapack(symmetric(name, d), metric("identity", d), counts)


@pytest.mark.parametrize("name", ["random", "graded spectrum", "half rank", "low rank", "ones"])
@pytest.mark.parametrize("b", ["scatter", "ill-conditioned"])
def test_hard_pairs(name, b):
    assert_as_good_as_lapack(symmetric(name, 130), metric(b, 130), [None, 6])


def test_every_small_order():
    for d in range(1, 52):
        assert_as_good_as_lapack(symmetric("random", d), metric("scatter", d), [None, 1])


@pytest.mark.parametrize("size", [1e-13, 1e-9, 1])
@pytest.mark.parametrize("where", ["one pair of entries", "off the diagonal", "everywhere"])
def test_what_lies_beside_a_low_rank_is_not_lost(where, size):
    d = 120
    extra = np.zeros((d, d)) if where == "one pair of entries" else gram(normal(d, d)) / d
    extra[70, 101] = extra[101, 70] = 1
    if where == "off the diagonal":
        np.fill_diagonal(extra, 0)
    assert_as_good_as_lapack(between_classes(d, 4) + size * extra, np.eye(d), [6])


def test_tiny_rows_beside_a_low_rank_count_where_b_is_small():
    half = 60
    tiny = 1e-17 * gram(normal(half, half))
    weak = with_spectrum(np.r_[1e-10, np.ones(half - 1)])
    A = scipy.linalg.block_diag(between_classes(half, 3), tiny)
    B = scipy.linalg.block_diag(np.eye(half), weak)
    expected = scipy.linalg.eigh(tiny, weak, eigvals_only=True)[-1]
    assert generalized_eigh(A, B, 3)[0][2] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
@pytest.mark.parametrize("name", ["random", "low rank"])
@pytest.mark.parametrize("count", [None, 6])
def test_a_power_of_two_scales_only_the_values(name, scale, count):
    A, B = symmetric(name, 100), metric("scatter", 100)
    values, vectors = generalized_eigh(A, B, count)
    scaled_values, scaled_vectors = generalized_eigh(scale * A, B, count)
    assert_array_equal(scaled_values, scale * values)
    assert_array_equal(scaled_vectors, vectors)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_any_number_of_threads_is_accurate_and_repeats_its_bits(threads):
    d = 490  # Enough for three threads to share the reduction.
    A, B = symmetric("random", d), metric("scatter", d)
    with threadpool_limits(threads, "openmp"):
        assert_as_good_as_lapack(A, B, [None])
        for matrix, count in [(A, None), (A, 6), (symmetric("low rank", d), 6)]:
            first, second = (generalized_eigh(matrix, B, count) for _ in range(2))
            assert_array_equal(first[0], second[0])
            assert_array_equal(first[1], second[1])
