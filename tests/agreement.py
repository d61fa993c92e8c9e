"""Compares the core with the reference at ragged sizes, and prints the build that it ran on.

A script, because a process reads its instruction set and thread count once. The sizes lie on
both sides of each edge: vectors of 2 to 16 lanes, tiles of 4 and 8 rows, panels of 24 and 48
lanes, blocks of 96 to 256 rows, chunks of 1024 features, and the work at which threads start.
"""

import itertools
import json

import numpy as np
from helpers import KERNELS, assert_close, gaussians

import dafast
from dafast import GDA, LDA, QDA, RDA, _core, reference

EDGES = [size + step for size in (24, 48, 96, 128, 192, 256) for step in (-1, 0, 1)]
SIZES = [*range(1, 18), *EDGES]
DTYPES = (np.float64, np.float32, np.uint8, np.int64)
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
}
FORMS = list(itertools.product(DTYPES, LAYOUTS))


def data(n, d, k, dtype=np.float64, layout="C"):
    X, y = gaussians(n, d, k, seed=n + d)
    if np.issubdtype(dtype, np.integer):
        X = np.clip(np.rint(128 + 25 * X), 0, 255)
    return LAYOUTS[layout](X.astype(dtype)), y


def tolerance(X):
    return 1e-4 if X.dtype == np.float32 else 1e-9


def check_scatter(n, d, k, dtype, layout):
    X, y = data(n, d, k, dtype, layout)
    for weights in (None, np.random.default_rng(0).integers(4, size=n) / 2):
        actual = dafast.scatter_matrices(X, y, weights)
        for name, expected in reference.scatter_matrices(X, y, weights)._asdict().items():
            assert_close(getattr(actual, name), expected, tolerance(X))


def check_linear(n, d, k, dtype, layout, shrinkage=None):
    X, y = data(n, d, k, dtype, layout)
    model, expected = LDA(shrinkage=shrinkage).fit(X, y), reference.lda(X, y, shrinkage=shrinkage)
    assert_close(model.scalings_, expected.axes, tolerance(X))
    assert_close(model.eigenvalues_, expected.eigenvalues, tolerance(X))
    assert_close(model.transform(X), expected.transform(X), tolerance(X))
    check_scores(model, expected, X)


def check_quadratic(n, d, k, dtype, layout, arguments):
    X, y = data(n, d, k, dtype, layout)
    model = (RDA if "pooling" in arguments else QDA)(**arguments).fit(X, y)
    check_scores(model, reference.qda(X, y, **arguments), X)


def check_scores(model, expected, X):
    logs = expected.predict_log_proba(X)
    assert_close(model.predict_log_proba(X), logs, tolerance(X))
    assert_close(model.predict_proba(X), np.exp(logs), tolerance(X))
    chosen = logs[np.arange(len(X)), model.predict(X)]
    assert_close(np.exp(chosen), np.exp(logs.max(axis=1)), tolerance(X))
    for rows in (1, 2, 3, 5):
        assert_close(model.predict_log_proba(X[:rows]), logs[:rows], tolerance(X))


def check_gram(n, m, d, kernel, dtype, layout):
    X, Y = np.split(data(n + m, d, 1, dtype, layout)[0], [n])
    gamma = 1 / (d * np.mean(np.float64(X) ** 2))
    for other in (None, Y):
        expected = reference.gram_matrix(X, other, kernel, gamma)
        assert_close(dafast.gram_matrix(X, other, kernel, gamma), expected, tolerance(X))


def check_kernel(n, d, k, kernel, dtype, layout, n_landmarks=None):
    X, y = data(n, d, k, dtype, layout)
    arguments = {"kernel": kernel, "gamma": 1 / (d * np.mean(np.float64(X) ** 2))}
    model, expected = GDA(**arguments, n_landmarks=n_landmarks), reference.gda(X, y, **arguments)
    scores = expected.transform(X)
    assert_close(model.fit_transform(X, y), scores, tolerance(X))
    assert_close(model.transform(X), scores, tolerance(X))
    probabilities = expected.predict_proba(X, model.temperature_)
    assert_close(model.predict_proba(X), probabilities, tolerance(X))


def check_eigh(d):
    A, root = np.random.default_rng(d).normal(size=(2, d, d))
    A, B = A + A.T, root @ root.T / d + np.eye(d)
    pairs = zip(dafast.generalized_eigh(A, B), reference.generalized_eigh(A, B), strict=True)
    for actual, expected in pairs:
        assert_close(actual, expected)


def cases():
    plain, forms, kernels = FORMS[0], itertools.cycle(FORMS[1:]), itertools.cycle(KERNELS)
    for size, other in zip(SIZES, reversed(SIZES), strict=True):
        yield check_eigh, size
        for form in (plain, next(forms)):
            yield check_scatter, 2 * size + 31, size, 3, *form
            yield check_scatter, size + 256, 17, 1, *form
            yield check_linear, 2 * size + 101, size, 3, *form
            yield check_gram, size, other, other % 19 + 1, next(kernels), *form
        next(kernels)
        yield check_quadratic, 4 * size + 41, size, 2, *next(forms), {"pooling": 0.2}
        yield check_linear, size + 7, 2 * size + 9, 4, *plain, 0.4
    for size in EDGES:
        yield check_kernel, size, 9, 3, next(kernels), *plain
    for k in (2, 4, 5, 7, 8, 9, 17, 25, 47, 48, 49, 50, 97):
        yield check_linear, 8 * k, 11, k, *plain
        yield check_quadratic, 24 * k, 3, k, *next(forms), {}
    for form in FORMS:
        yield check_scatter, 9001, 49, 3, *form
        yield check_linear, 9001, 49, 5, *form
        yield check_quadratic, 3001, 49, 3, *form, {}
        yield check_linear, 51, 131, 3, *form, "auto"
        yield check_gram, 289, 131, 49, next(kernels), *form
    for d in (1023, 1025):
        yield check_linear, 99, d, 3, *plain, "ledoit_wolf"
        yield check_gram, 49, 25, d, "rbf", *plain
    yield check_linear, 70_001, 3, 2, *plain
    yield check_linear, 5001, 33, 3, *plain, "auto"
    yield check_quadratic, 101, 257, 3, *plain, {"reg_param": 0.2}
    for form in FORMS[::5]:
        yield check_kernel, 385, 49, 4, "rbf", *form
    yield check_kernel, 385, 49, 4, "laplacian", *plain, 385


if __name__ == "__main__":
    failures = []
    for check, *arguments in cases():
        try:
            check(*arguments)
        except AssertionError as error:
            failures.append(f"{check.__name__}{tuple(arguments)}: {error}")
    info = _core.build_info()
    print(
        json.dumps(
            {
                "instruction_set": info.instruction_set,
                "threads": info.threads,
                "openmp": info.openmp,
                "failures": failures,
            }
        )
    )
