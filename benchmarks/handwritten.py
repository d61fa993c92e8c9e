"""The same calls in hand-tuned NumPy, with no input checks and no guard against cancellation.

NumPy and SciPy each bring a BLAS whose idle threads spin, so a call keeps to one of the two:
SciPy's where it needs syrk, potrf or trmm, and otherwise NumPy's, which is cheaper to call.
"""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.linalg
import scipy.sparse
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from scipy.spatial.distance import cdist

Array = np.ndarray
_BLOCK = 2**19  # Elements of a temporary that stays in cache, yet keeps BLAS's threads busy.


def floats(X: Array) -> Array:
    usable = X.dtype.kind == "f" and X.itemsize in X.strides
    return X if usable else X.astype(np.result_type(X, 1.0))


def slices(n: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, n, step))


def by_blocks(function: Callable[[Array], Array], X: Any, width: int) -> Array:
    X, step = np.asarray(X), max(_BLOCK // width, 256)
    first = function(floats(X[:step]))
    if len(X) <= step:
        return first
    out = np.empty((len(X), *first.shape[1:]), first.dtype)
    for rows in slices(len(X), step):
        out[rows] = function(floats(X[rows])) if rows.start else first
    return out


def product(A: Array, B: Array) -> Array:
    """A @ B by SciPy's BLAS, without copies."""
    a, b = A.flags.f_contiguous, B.flags.f_contiguous
    gemm = get_blas_funcs("gemm", (A, B))
    return gemm(1.0, B if b else B.T, A if a else A.T, trans_a=b, trans_b=a).T


def cross(X: Array, add_to: Array | None = None, sign: float = 1.0) -> Array:
    """The upper triangle of X' X."""
    syrk, f = get_blas_funcs("syrk", (X,)), X.flags.f_contiguous
    return syrk(sign, X if f else X.T, float(add_to is not None), add_to, trans=f, overwrite_c=True)


def solve(C: Array, B: Array) -> Array:
    """Reads and destroys the upper triangle of C."""
    _, solution, failed = get_lapack_funcs("posv", (C,))(C, B, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("not positive definite")
    return solution


def eigh(A: Array, B: Array | None = None) -> tuple[Array, Array]:
    driver = "evd" if B is None else "gvd"
    values, vectors = scipy.linalg.eigh(A, B, lower=False, check_finite=False, driver=driver)
    return values[::-1], vectors[:, ::-1]


def encode(y: Any) -> tuple[Array, Array]:
    if y.dtype.kind == "i":
        return np.arange(y.max() + 1), y
    codes, classes = pd.factorize(y, sort=True)
    return np.asarray(classes), codes


def class_sums(X: Array, codes: Array, K: int, weights: Array) -> Array:
    n = len(X)
    if n * K < 20_000 or not X.flags.c_contiguous:
        indicator = np.zeros((n, K), X.dtype)
        indicator[np.arange(n), codes] = weights
        return product(indicator.T, X)
    return scipy.sparse.csc_array((weights, codes, np.arange(n + 1)), shape=(K, n)) @ X


def moments(
    X: Array, codes: Array, K: int, weights: Array | None = None, features: Any = floats
) -> tuple[Array, Array, Array]:
    """Counts, means and the upper triangle of the within-class scatter, in one pass."""
    n, d = X.shape
    sums, scatter = 0, None
    for rows in slices(n, n if X.flags.f_contiguous else max(2 * _BLOCK // d, 8 * K, 4 * d)):
        block = features(X[rows])
        w = np.ones(len(block), block.dtype) if weights is None else weights[rows]
        sums = sums + class_sums(block, codes[rows], K, w)
        scatter = cross(block if weights is None else block * np.sqrt(w)[:, None], scatter)
    counts = np.bincount(codes, weights).astype(block.dtype)[:, None]
    return counts[:, 0], sums / counts, cross(sums / np.sqrt(counts), scatter, -1.0)


def scatter_matrices(X: Any, y: Any) -> tuple[Array, Array]:
    classes, codes = encode(y)
    counts, means, within = moments(np.asarray(X), codes, len(classes))
    between = cross((means - np.average(means, 0, counts)) * np.sqrt(counts)[:, None])
    return within + np.triu(within, 1).T, between + np.triu(between, 1).T


def centred_classes(X: Array, codes: Array, K: int, weights: Array | None) -> Iterator[tuple]:
    """Each class's weight, mean, and residuals times the roots of their weights."""
    order = codes.astype(np.int16).argsort(kind="stable")  # Radix sort.
    for rows in np.split(order, np.bincount(codes, minlength=K).cumsum()[:-1]):
        part = floats(X.take(rows, 0) if X.flags.c_contiguous else X.T.take(rows, 1).T)
        w = np.ones(len(rows), part.dtype) if weights is None else weights[rows]
        mean = product(w[None], part)[0] / w.sum()
        part -= mean
        if weights is not None:
            part *= np.sqrt(w)[:, None]
        yield w.sum(), mean, part


def shrink(C: Array, amount: float) -> Array:
    if amount:
        level = amount * C.trace() / len(C)
        C *= 1 - amount
        C.flat[:: len(C) + 1] += level
    return C


def ledoit_wolf_scatter(residuals: Array) -> Array:
    n, d = residuals.shape
    scatter = cross(residuals)
    diagonal = scatter.diagonal().copy()
    norm = 2 * np.einsum("ij,ij,i,j->", scatter, scatter, 1 / diagonal, 1 / diagonal) - d
    lengths = product(np.square(residuals, out=residuals), (n / diagonal)[:, None])
    amount = min((np.square(lengths).mean() - norm) / n / (norm - d), 1)
    scatter *= 1 - amount
    scatter.flat[:: d + 1] = diagonal
    return scatter


class Classifier:
    classes_: Array
    width: int  # Of the widest temporary.

    def scores(self, X: Array, by_column: bool = False) -> Array:
        """`by_column` asks for Fortran order, where NumPy reduces short rows much faster."""
        raise NotImplementedError

    def _shifted(self, X: Array) -> Array:
        scores = self.scores(X, len(self.classes_) < 64)
        scores -= scores.max(axis=1, keepdims=True)
        return scores

    def _proba(self, X: Array) -> Array:
        scores = self._shifted(X)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def _log_proba(self, X: Array) -> Array:
        scores = self._shifted(X)
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
        return scores

    def decision_function(self, X: Any) -> Array:
        return by_blocks(self.scores, X, self.width)

    def predict(self, X: Any) -> Array:
        return self.classes_[by_blocks(lambda X: self.scores(X).argmax(axis=1), X, self.width)]

    def predict_proba(self, X: Any) -> Array:
        return by_blocks(self._proba, X, self.width)

    def predict_log_proba(self, X: Any) -> Array:
        return by_blocks(self._log_proba, X, self.width)


class LDA(Classifier):
    def __init__(self, shrinkage: Any = None, singular: bool = False) -> None:
        self.shrinkage, self.singular = shrinkage, singular

    def fit(self, X: Any, y: Any, sample_weight: Array | None = None) -> Self:
        X, (self.classes_, codes) = np.asarray(X), encode(y)
        (n, d), K = X.shape, len(self.classes_)
        amount, wide = self.shrinkage, d > n and self.shrinkage != "auto"
        if wide:
            X, counts = floats(X), np.bincount(codes)
            means = class_sums(X, codes, K, np.ones(n)) / counts[:, None]
        elif amount == "auto":
            sizes, centres, parts = zip(*centred_classes(X, codes, K, None), strict=True)
            counts, means, amount = np.array(sizes), np.array(centres), None
            C = sum(map(ledoit_wolf_scatter, parts))
        else:
            counts, means, C = moments(X, codes, K, sample_weight)
        priors = counts / counts.sum()
        centre = np.einsum("k,kj->j", priors, means)
        M, roots = means - centre, np.sqrt(priors)[:, None]
        if wide:
            self.coef = self._solve_wide(X - means[codes], M.T)
        else:
            C /= counts.sum()
            shrink(C, amount)
            if d < K:
                self.axes = eigh(cross(M * roots), C)[1]
            self.coef = (self._solve_singular if self.singular else solve)(C, M.T)
        if d >= K:
            values, vectors = eigh(product(M, self.coef) * roots * roots.T)
            self.axes = product(self.coef, vectors[:, :-1] * roots / np.sqrt(values[:-1]))
        self.intercept = np.log(priors) - np.einsum("kj,jk->k", M / 2 + centre, self.coef)
        self.offset = np.einsum("j,ja->a", centre, self.axes)
        self.width = max(K, d // 4)
        return self

    @staticmethod
    def _solve_singular(C: Array, B: Array) -> Array:
        factor, pivots, rank, _ = get_lapack_funcs("pstrf", (C,))(C, tol=1e-9 * C.trace() / len(C))
        kept, solution = pivots[:rank] - 1, np.zeros_like(B)
        solution[kept] = get_lapack_funcs("potrs", (C,))(factor[:rank, :rank], B[kept])[0]
        return solution

    def _solve_wide(self, R: Array, B: Array) -> Array:
        n, d = R.shape
        if self.shrinkage:  # Woodbury's identity.
            G = cross(R.T)
            level = self.shrinkage * G.trace() / (n * d)
            G.flat[:: n + 1] += level * n / (1 - self.shrinkage)
            return (B - product(R.T, solve(G, product(R, B)))) / level
        spreads = np.sqrt(np.einsum("ij,ij->j", R, R))
        R /= spreads
        values, U = eigh(cross(R.T))
        rank = n - B.shape[1]
        U = U[:, :rank] / values[:rank]
        inner = product(U, product(U.T, product(R, B / spreads[:, None])))
        return product(R.T, inner) * (n / spreads[:, None])

    def scores(self, X: Array, by_column: bool = False) -> Array:
        scores = (self.coef.T @ X.T).T if by_column else X @ self.coef
        scores += self.intercept
        return scores

    def transform(self, X: Any) -> Array:
        scores = floats(np.asarray(X)) @ self.axes
        scores -= self.offset
        return scores


class QDA(Classifier):
    def __init__(self, pooling: float = 0.0, shrinkage: float = 0.0) -> None:
        self.pooling, self.shrinkage = pooling, shrinkage

    def fit(self, X: Any, y: Any, sample_weight: Array | None = None) -> Self:
        X, (self.classes_, codes) = np.asarray(X), encode(y)
        d, K = X.shape[1], len(self.classes_)
        parts = centred_classes(X, codes, K, sample_weight)
        found = [(count, mean, cross(part)) for count, mean, part in parts]
        counts, means, scatters = zip(*found, strict=True)
        total = sum(counts)
        pooled = sum(scatters) * (self.pooling / total) if self.pooling else None
        potrf, trtri = get_lapack_funcs(("potrf", "trtri"), scatters[:1])
        self.roots = np.empty((K, d, d), means[0].dtype)  # C^-1 = root' root
        for root, count, C in zip(self.roots, counts, scatters, strict=True):
            C *= (1 - self.pooling) / count
            if pooled is not None:
                C += pooled
            factor = potrf(shrink(C, self.shrinkage), overwrite_a=True)[0]
            root[:] = trtri(factor, overwrite_c=True)[0].T
        self.centres = np.einsum("kij,kj->ki", self.roots, np.array(means))
        self.intercept = np.log(np.array(counts) / total)
        self.intercept += np.log(self.roots.diagonal(0, 1, 2)).sum(axis=1)
        self.width = K * d if d < 200 else d
        return self

    def scores(self, X: Array, by_column: bool = False) -> Array:
        (n, d), K = X.shape, len(self.roots)
        if d < 200 or n < 50:  # One product for all classes beats K triangular ones.
            Z = (self.roots.reshape(K * d, d) @ X.T).reshape(K, d, n)
            Z -= self.centres[:, :, None]
            distances = np.einsum("kjn,kjn->kn", Z, Z)
        else:
            trmm, distances = get_blas_funcs("trmm", (X,)), np.empty((K, n), X.dtype)
            for root, centre, out in zip(self.roots, self.centres, distances, strict=True):
                Z = trmm(1.0, root.T, X.T, trans_a=True)
                Z -= centre[:, None]
                np.einsum("jn,jn->n", Z, Z, out=out)
        distances *= -0.5
        distances += self.intercept[:, None]
        return distances.T


class Kernel:
    """A kernel as one product of prepared rows, then one function in place."""

    def __init__(self, name: str, gamma: float) -> None:
        self.name, self.gamma = name, gamma

    def prepared(self, X: Any, left: bool) -> Array:
        X = floats(np.asarray(X))
        if self.name in ("linear", "laplacian"):
            return X
        squares, ones = np.einsum("ij,ij->i", X, X)[:, None], np.ones((len(X), 1), X.dtype)
        if self.name == "cosine":
            return X / np.sqrt(squares)
        if self.name != "rbf":
            return np.hstack([X if left else self.gamma * X, ones])
        squares *= -self.gamma
        return np.hstack([X, squares, ones] if left else [2 * self.gamma * X, ones, squares])

    def __call__(self, A: Array, B: Array, multiply: Any = np.matmul) -> Array:
        G = cdist(A, B, "cityblock") if self.name == "laplacian" else multiply(A, B.T)
        if self.name in ("linear", "cosine"):
            return G
        for rows in slices(len(G), 2**16 // len(B) + 1):
            part = G[rows]
            if self.name == "laplacian":
                part *= -self.gamma
            if self.name == "poly":
                part *= np.square(part)
            else:
                (np.tanh if self.name == "sigmoid" else np.exp)(part, out=part)
        return G


def gram_matrix(X: Any, Y: Any, kernel: str) -> Array:
    function = Kernel(kernel, 1 / X.shape[1])
    return function(function.prepared(X, True), function.prepared(X if Y is None else Y, False))


class GDA(Classifier):
    """Only the heavy part: ridge regression on the classes, without axes or calibration."""

    def __init__(self, kernel: str, gamma: float, alpha: float, n_landmarks: int | None) -> None:
        self.kernel, self.alpha, self.n_landmarks = Kernel(kernel, gamma), alpha, n_landmarks

    def fit(self, X: Any, y: Any) -> Self:
        X, (self.classes_, codes) = np.asarray(X), encode(y)
        K, m = len(self.classes_), self.n_landmarks or len(X)
        left, self.support = self.kernel.prepared(X[:m], True), self.kernel.prepared(X[:m], False)
        G = np.zeros((m, m), left.dtype)
        for rows in slices(m, 256):  # One triangle.
            G[rows, : rows.stop] = self.kernel(left[rows], self.support[: rows.stop], product)
        self.width = m
        if self.n_landmarks is None:
            G.flat[:: m + 1] += self.alpha
            self.coef, self.intercept = solve(G.T, np.eye(K, dtype=G.dtype)[codes]), 0.0
            return self

        def features(rows: Array) -> Array:
            return self.kernel(self.kernel.prepared(rows, True), self.support, product)

        counts, means, within = moments(X, codes, K, features=features)
        within += self.alpha * G.T
        self.coef = solve(within, means.T * len(X))
        self.intercept = np.log(counts) - np.einsum("kj,jk->k", means, self.coef) / 2
        return self

    def scores(self, X: Array, by_column: bool = False) -> Array:
        return self.kernel(self.kernel.prepared(X, True), self.support) @ self.coef + self.intercept

    transform = Classifier.decision_function
