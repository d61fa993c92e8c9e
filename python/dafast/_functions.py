"""The functions that need no estimator, and so do not import scikit-learn."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._data.arrays import Array, as_rows
from ._data.sources import gram_of
from ._estimators.kernel_functions import core_kernel

__version__: str = _core.build_info().version


def show_config() -> None:
    """Print the version, compiler, Eigen version, instruction set in use and thread count."""
    info = _core.build_info()
    note = "" if info.openmp else " (built without OpenMP)"
    print(
        f"dafast           {info.version}\n"
        f"compiler         {info.compiler}\n"
        f"Eigen            {info.eigen}\n"
        f"instruction set  {info.instruction_set}\n"
        f"threads          {info.threads}{note}"
    )


def generalized_eigh(
    A: ArrayLike, B: ArrayLike, n_components: int | None = None
) -> tuple[Array, Array]:
    """Solve ``A v = value B v`` for symmetric `A` and positive definite `B`.

    Parameters
    ----------
    A, B : array-like of shape (d, d)
    n_components : int, optional
        How many of the largest eigenvalues to return. All by default.

    Returns
    -------
    values : ndarray of shape (n_components,)
        Descending.
    vectors : ndarray of shape (d, n_components)
        ``vectors.T @ B @ vectors`` is the identity. Each one's largest entry is positive.

    Raises
    ------
    numpy.linalg.LinAlgError
        If `B` is not positive definite.
    """
    if n_components is not None and not (isinstance(n_components, Integral) and n_components > 0):
        raise ValueError(f"n_components must be a positive integer or None, got {n_components!r}")
    a, b = as_rows(A, "A"), as_rows(B, "B")
    values, vectors = _core.eigh(a, b, n_components or 0)
    if a.dtype == b.dtype == np.float32:
        return values.astype(np.float32), vectors.astype(np.float32)
    return values, vectors


def gram_matrix(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    kernel: str = "rbf",
    gamma: float | None = None,
    degree: float = 3,
    coef0: float = 1.0,
) -> Array:
    """The kernel of each row of `X` with each row of `Y`, as ``pairwise_kernels`` defines it.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    Y : array-like or sparse matrix of shape (m, d), optional
        By default `X`, which takes half the work and gives an exactly symmetric result.
    kernel : {"rbf", "poly", "linear", "sigmoid", "laplacian", "cosine"}
    gamma : float, optional
        By default ``1 / d``.
    degree, coef0 : float
        ``degree`` is for "poly"; ``coef0`` for "poly" and "sigmoid".

    Returns
    -------
    ndarray of shape (n, m)
    """
    function = core_kernel(kernel, gamma, degree, coef0)
    return gram_of(X, None if Y is X else Y, function)
