"""Data, comparisons and long double arithmetic that several test files share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

KERNELS = ("rbf", "poly", "linear", "sigmoid", "laplacian", "cosine")


def gaussians(n=1500, d=8, k=3, seed=0):
    """Shuffled, overlapping classes of unequal size and shape, with columns of unit variance."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.concatenate([np.arange(n - n // 4) % k, rng.integers(k, size=n // 4)]))
    X = rng.normal(size=(n, d)) * rng.uniform(0.8, 1.2, (k, d))[y]
    X += 0.3 * np.roll(X, 1, axis=1)
    return X + rng.normal(size=(k, d))[y] * 1.3 / np.sqrt(d), y


def held_out(n=1500, d=8, k=3, seed=0, extra=100):
    """`gaussians`, and further rows from the same classes."""
    X, y = gaussians(n + extra, d, k, seed)
    return X[:n], y[:n], X[n:]


def assert_close(actual, expected, tolerance=1e-9):
    """The largest difference is within `tolerance` of the largest expected magnitude."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    error, size = np.abs(actual - expected).max(initial=0), np.abs(expected).max(initial=0)
    assert error <= tolerance * size, f"off by {error:.3g} in {size:.3g}; allowed {tolerance:g}"


def figures(name):
    return json.loads((Path(__file__).parent / "data" / f"{name}.json").read_text())


def run_python(*arguments, **environment):
    """The output of a fresh interpreter, which must succeed."""
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _centred(X, y, T):
    """For each class, its rows and the rows of T less its mean, in long double."""
    X, T = np.asarray(X, np.longdouble), np.asarray(T, np.longdouble)
    for label in np.unique(y):
        rows = X[y == label]
        shift = np.median(rows, axis=0)
        mean = (rows - shift).mean(axis=0)
        yield rows - shift - mean, T - shift - mean


def _posteriors(scores, y):
    scores = np.column_stack(scores) + np.log(np.unique(y, return_counts=True)[1])
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(float)


def exact_proba(X, y, T, pooling, shrinkage=0.0, shrinkage_target="identity", reg_param=0.0):
    """Posteriors at T of LDA (pooling 1), QDA (pooling 0) or RDA, in long double.

    Gram-Schmidt on a root of each covariance, so that no condition number is squared.
    """
    classes = list(_centred(X, y, T))
    pooled = np.vstack([rows for rows, _ in classes]) / np.sqrt(np.longdouble(len(X)))
    scores = []
    for rows, gaps in classes:
        root = np.vstack([np.sqrt((1 - pooling) / len(rows)) * rows, np.sqrt(pooling) * pooled])
        variances = (root**2).sum(axis=0)
        if shrinkage_target == "identity":
            variances[:] = variances.mean()
        ridge = np.sqrt((1 - reg_param) * shrinkage * variances + reg_param)
        root = np.vstack([np.sqrt((1 - reg_param) * (1 - shrinkage)) * root, np.diag(ridge)])
        root = root[root.any(axis=1)]
        score = np.zeros(len(gaps), np.longdouble)
        for _ in range(root.shape[1]):
            length = np.sqrt(root[:, 0] @ root[:, 0])
            direction, whitened = root[:, 0] / length, gaps[:, 0] / length
            overlaps = direction @ root[:, 1:]
            root = root[:, 1:] - np.outer(direction, overlaps)
            gaps = gaps[:, 1:] - np.outer(whitened, overlaps)
            score -= whitened**2 / 2 + np.log(length)
        scores.append(score)
    return _posteriors(scores, y)


def exact_truncated_proba(X, y, T, tol=1e-4):
    """LDA's posteriors on the standardized singular directions above `tol`, in long double."""
    classes = list(_centred(X, y, T))
    root = np.vstack([rows for rows, _ in classes]) / np.sqrt(np.longdouble(len(X)))
    spreads = np.sqrt((root**2).sum(axis=0))
    root /= spreads
    # Jacobi rotations make the rows orthogonal, from a start that float64 gets nearly right.
    start = np.linalg.svd(root.astype(float), full_matrices=False)[0].astype(np.longdouble)
    start = start @ (3 * np.eye(start.shape[1]) - start.T @ start) / 2
    root = start.T @ root
    for _ in range(2):
        for i, j in zip(*np.triu_indices(len(root), 1), strict=True):
            a, b = root[i], root[j]
            angle = np.arctan2(2 * a @ b, a @ a - b @ b) / 2
            cos, sin = np.cos(angle), np.sin(angle)
            root[i], root[j] = cos * a + sin * b, cos * b - sin * a
    squares = (root**2).sum(axis=1)
    whiten = (root.T / squares)[:, squares > tol**2]
    return _posteriors(
        [-((gaps / spreads @ whiten) ** 2).sum(axis=1) / 2 for _, gaps in classes], y
    )
