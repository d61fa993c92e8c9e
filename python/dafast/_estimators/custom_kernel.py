"""A kernel that is the user's own function. The core sees its values as a precomputed kernel."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Array, Rows, as_rows, for_users, result_dtype, score_dtype, take_rows
from .._data.errors import with_names
from .._predictor.predictor import Method, Predictor

#: The function, and the support rows with which it makes the core model's input.
type CustomKernel = tuple[Callable[..., Any], Any]


class CustomKernelPredictor(Predictor):
    """Calls the kernel on each run of rows, and passes its values to `inner`."""

    def __init__(self, inner: Predictor, kernel: Callable[..., Any], support: Any) -> None:
        vars(self).update(vars(inner))
        self._inner = Predictor._of(inner._model, inner._classes, None)
        self._kernel = kernel
        self._support = support

    def __reduce__(self) -> tuple[Any, ...]:
        named = Predictor._of(self._model, self._classes, self._names)
        return type(self), (named, self._kernel, self._support)

    @property
    def n_features(self) -> int:
        return self._support.shape[1]

    def _score(self, method: Method, X: Any, out: Any = None, owner: str | None = None) -> Any:
        return self._convert_and_score(method, X, out, owner)

    def _rank_plain(self, X: Any, k: int) -> None:
        """The core needs the kernel's values, not the rows."""

    def _score_on_device(self, method: str, device: Any, X: Any, dtype: str, k: int = 1) -> None:
        """The kernel is given NumPy arrays, as it was in the fit."""

    def _score_rows(self, method: Method, rows: Rows, out: Array | None = None) -> Array:
        parts = [self._inner._score_rows(method, values) for values in self._kernel_values(rows)]
        return np.concatenate(parts, dtype=None if method == "predict" else score_dtype(rows))

    def _rank_rows(self, k: int, rows: Rows) -> tuple[Array, Array]:
        parts = [self._inner._rank_rows(k, values) for values in self._kernel_values(rows)]
        codes, probabilities = zip(*parts, strict=True)
        return np.concatenate(codes), np.concatenate(probabilities, dtype=score_dtype(rows))

    def _kernel_values(self, rows: Rows) -> Iterator[Array]:
        rows = as_rows(rows)  # The kernel cannot compute with bfloat16.
        with_names(None, self._names, _core.check_finite, rows)
        support = as_rows(self._support)
        for run in blocks_of(rows.shape[0], support.shape[0]):
            yield call_kernel(self._kernel, take_rows(rows, run), support)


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
