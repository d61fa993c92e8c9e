"""Kernel functions, named or callable."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Array, Rows, for_users, result_dtype

#: In the order of the core's `Kernel::Kind`.
KERNELS = ("rbf", "poly", "linear", "sigmoid", "laplacian", "cosine", "precomputed")


def core_kernel(name: str, gamma: float | None, degree: float, coef0: float) -> Any:
    name = "poly" if name == "polynomial" else name
    if name not in KERNELS:
        raise ValueError(f"kernel must be one of {', '.join(KERNELS[:-1])}; got {name!r}")
    try:
        return _core.Kernel(KERNELS.index(name), gamma, degree, coef0)
    except TypeError:
        raise ValueError(
            f"gamma, degree and coef0 must be numbers; got {gamma!r}, {degree!r} and {coef0!r}"
        ) from None


def call_kernel(kernel: Callable[..., Any], X: Rows, Y: Rows) -> Array:
    """Apply a user's kernel, whether it takes two matrices (as for ``SVC``) or two rows."""
    left = _for_kernel(X)
    right = left if Y is X else _for_kernel(Y)
    if _takes_matrices(kernel, left, right):
        values = kernel(left, right)
    else:
        from sklearn.metrics import pairwise_kernels

        values = pairwise_kernels(left, right, metric=kernel)
    values = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    if values.shape != (X.shape[0], Y.shape[0]):
        raise ValueError(
            f"the kernel returned shape {values.shape} for {X.shape[0]} and {Y.shape[0]} rows"
        )
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def _for_kernel(rows: Rows) -> Any:
    """As floats, since the products of small integers would overflow."""
    return for_users(rows).astype(result_dtype(rows), copy=False)


def _takes_matrices(kernel: Callable[..., Any], X: Any, Y: Any) -> bool:
    """Try the kernel on a few rows of each.

    Their numbers differ from each other and from the width. Otherwise a function of two rows,
    such as ``a @ b``, could give the shape of a Gram matrix by chance.
    """
    n_left, n_right = [count for count in (2, 3, 4) if count != X.shape[1]][:2]
    try:
        trial = kernel(X[np.zeros(n_left, np.intp)], Y[np.zeros(n_right, np.intp)])
    except Exception:  # A function of two rows may refuse matrices in any way.
        return False
    return np.shape(trial) == (n_left, n_right)


def blocks_of(n_rows: int, n_support: int) -> Iterator[slice]:
    """Runs of rows whose kernel values take about 32 MB, or as much as the support's own."""
    step = max(2**22 // n_support, min(2 * n_support, 4096))
    return (slice(start, start + step) for start in range(0, n_rows, step))
