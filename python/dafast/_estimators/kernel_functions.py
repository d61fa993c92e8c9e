"""Kernel functions, named or callable."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Array, Rows, for_users, take_rows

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
    first = np.zeros(3, dtype=np.intp)
    try:
        trial = kernel(for_users(take_rows(X, first[:2])), for_users(take_rows(Y, first)))
    except (ValueError, TypeError):
        trial = None
    if np.shape(trial) == (2, 3):
        values = kernel(for_users(X), for_users(Y))
    else:
        from sklearn.metrics import pairwise_kernels

        values = pairwise_kernels(for_users(X), for_users(Y), metric=kernel)
    values = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    if values.shape != (X.shape[0], Y.shape[0]):
        raise ValueError(
            f"the kernel returned shape {values.shape} for {X.shape[0]} and {Y.shape[0]} rows"
        )
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def blocks_of(n_rows: int, n_support: int) -> Iterator[slice]:
    """Runs of rows whose kernel values take about 32 MB, or as much as the support's own."""
    step = max(2**22 // n_support, min(2 * n_support, 4096))
    return (slice(start, start + step) for start in range(0, n_rows, step))
