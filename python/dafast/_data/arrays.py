"""Rows in memory, as users hold them, to what the core reads in place."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .frames import as_frame, frame_values, plain_pandas_values
from .placement import is_on_device, on_host
from .tensors import BFLOAT16, as_numpy, without_bfloat16

type Array = NDArray[Any]

_READABLE = frozenset(map(np.dtype, ("float64", "float32", "float16", "uint8", "int8", "int64")))
_EMBEDDING_TYPES = frozenset(("float32", "float16", "bfloat16", "int8"))


class SparseRows(NamedTuple):
    """Compressed sparse rows with sorted indices, in the order that the core takes them."""

    data: Array
    indices: Array
    indptr: Array
    n_columns: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.n_columns

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    def to_scipy(self) -> Any:
        sparse = sys.modules["scipy.sparse"]
        # SciPy widens the indices to the offsets' type, and scikit-learn refuses 64-bit indices.
        offsets = self.indptr.astype(np.int32) if self.indptr[-1] < 2**31 else self.indptr
        return sparse.csr_array((self.data, self.indices, offsets), shape=self.shape)


type Rows = Array | SparseRows


def as_rows(X: Any, name: str = "X", *, allow_empty: bool = False, to_score: bool = False) -> Rows:
    """Return `X` itself if the core can read it, and else a converted copy.

    Only the core can compute with bfloat16, so that becomes float32 unless it is `to_score`.
    """
    rows: Rows
    readable = type(X) is np.ndarray and X.ndim == 2 and X.dtype in _READABLE and X.flags.aligned
    if readable or isinstance(X, SparseRows):
        rows = X
    elif (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(X):
        rows = _as_sparse(X, name)
    else:
        rows = _as_dense(X, name) if to_score else without_bfloat16(_as_dense(X, name))
    if rows.shape[1] == 0 or (rows.shape[0] == 0 and not allow_empty):
        what = "sample" if rows.shape[0] == 0 else "feature"
        raise ValueError(
            f"{name} has 0 {what}(s) (shape={rows.shape}) while a minimum of 1 is required."
        )
    return rows


def take_rows(rows: Rows, index: Array | slice) -> Rows:
    return as_rows(for_users(rows)[index], allow_empty=True)


def for_users(rows: Rows) -> Any:
    """The rows as an array or a SciPy sparse array."""
    return rows.to_scipy() if isinstance(rows, SparseRows) else rows


def as_dense(rows: Rows) -> Array:
    return rows.to_scipy().toarray() if isinstance(rows, SparseRows) else rows


def stack_rows(*parts: Rows) -> Rows:
    if not isinstance(parts[0], SparseRows):
        return np.concatenate([as_dense(part) for part in parts])
    from scipy.sparse import vstack

    return as_rows(vstack([for_users(part) for part in parts]), allow_empty=True)


def zeros_and_ones(booleans: Array) -> Array:
    """As uint8, in place unless True is stored as another byte than 1, as Pillow stores it."""
    raw = booleans.view(np.uint8)
    return raw if raw.max(initial=0) <= 1 else np.minimum(raw, 1)


def result_dtype(rows: Any) -> Any:
    """Of what a fit finds out about these rows."""
    return np.float32 if rows.dtype.char == "f" else np.float64


def score_dtype(rows: Any) -> Any:
    """Of their projections and class scores."""
    is_embedding = rows.dtype == BFLOAT16 or rows.dtype.name in _EMBEDDING_TYPES
    return np.float32 if is_embedding else np.float64


def as_any_dimensions(X: Any, name: str = "X") -> Array:
    """Dense numbers, in place where the core can read them."""
    return without_bfloat16(_as_numbers(_dense_values(X, name), name))


def _check_two_dimensions(shape: tuple[int, ...], name: str) -> None:
    if len(shape) == 3:
        raise ValueError(
            f"Expected a 2D array for {name}, got shape {shape}. For a model of each time of rows "
            "x features x times, use dafast.decode; for one of them all, reshape(len(X), -1)."
        )
    if len(shape) != 2:
        raise ValueError(
            f"Expected a 2D array for {name}, got shape {shape}. Reshape your data with "
            "reshape(-1, 1) if it has one feature, or reshape(1, -1) if it is one sample."
        )


def _as_numbers(values: Array, name: str) -> Array:
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported, but {name} has dtype {values.dtype}")
    if values.dtype == BFLOAT16:
        return np.require(values, requirements="A")
    if kind in "mMV":
        raise ValueError(f"{name} has dtype {values.dtype}; convert it to numbers first")
    if kind == "b":
        return zeros_and_ones(values)
    native = values.dtype.newbyteorder("=")
    try:
        return np.require(values, native if native in _READABLE else np.float64, "A")
    except ValueError as error:
        raise ValueError(f"{name} must hold numbers{_first_text(values)}: {error}") from None


def _first_text(values: Array) -> str:
    for position, value in np.ndenumerate(values):
        try:
            float(value)
        except TypeError, ValueError:
            return f", but row {position[0]}, column {position[-1]} does not"
    return ""


def _as_dense(X: Any, name: str) -> Array:
    values = _dense_values(X, name)
    _check_two_dimensions(values.shape, name)
    return _as_numbers(values, name)


def _dense_values(X: Any, name: str) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    elif (plain := plain_pandas_values(X)) is not None:
        X = plain
    elif (frame := as_frame(X)) is not None:
        X = frame_values(frame, name)
    try:
        return as_numpy(on_host(X) if is_on_device(X) or getattr(X, "requires_grad", False) else X)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length: {error}") from None


def _as_sparse(X: Any, name: str) -> SparseRows:
    _check_two_dimensions(X.shape, name)
    if X.shape[1] >= 2**31:
        raise ValueError(f"{name} has {X.shape[1]} columns; the limit is 2**31 - 1")
    csr = X.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return SparseRows(
        np.ascontiguousarray(_as_numbers(csr.data, name)),
        np.require(csr.indices, np.int32, ["C", "A"]),
        np.require(csr.indptr, np.int64, ["C", "A"]),
        X.shape[1],
    )
