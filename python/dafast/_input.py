"""Samples and weights, as users hold them, to what the core reads in place."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_READABLE = frozenset(np.dtype(name) for name in ("float64", "float32", "uint8", "int64"))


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
        return sparse.csr_array((self.data, self.indices, self.indptr), shape=self.shape)


Rows = Array | SparseRows


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def as_rows(X: Any, name: str = "X", *, allow_empty: bool = False) -> Rows:
    """Return `X` itself if the core can read it, and else a converted copy."""
    rows: Rows
    readable = type(X) is np.ndarray and X.ndim == 2 and X.dtype in _READABLE and X.flags.aligned
    if readable or isinstance(X, SparseRows):
        rows = X
    elif (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(X):
        rows = _as_sparse(X, name)
    else:
        rows = _as_dense(X, name)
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


def result_dtype(rows: Any) -> Any:
    return np.float32 if rows.dtype.char == "f" else np.float64


def stored_dtype(attributes: dict[str, Any]) -> Any:
    return np.float32 if attributes.get("dtype") == "float32" else np.float64


def as_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        return np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape} but X has {n_rows} rows")
    return np.require(weights, requirements=["C", "A"])


def column_names(X: Any) -> list[str] | None:
    """A frame's column names, if they are all text."""
    if not hasattr(type(X), "columns"):
        return None
    columns = X.column_names if library_of(X) == "pyarrow" else X.columns
    names = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    if all(isinstance(name, str) for name in names):
        return names
    if any(isinstance(name, str) for name in names):
        raise TypeError(
            "X mixes text with other column names, so their order could not be checked; "
            "convert them with X.columns = X.columns.astype(str)"
        )
    return None


def check_names(names: list[str] | None, expected: list[str] | None) -> None:
    if names is None or expected is None or names == expected:
        return
    problem = "The feature names should match those that were passed during fit.\n"
    unseen, missing = sorted(set(names) - set(expected)), sorted(set(expected) - set(names))
    for heading, listed in (
        ("Feature names unseen at fit time", unseen),
        ("Feature names seen at fit time, yet now missing", missing),
    ):
        shown = listed[:5] + ["..."] * (len(listed) > 5)
        problem += f"{heading}:\n" * bool(listed) + "".join(f"- {name}\n" for name in shown)
    if not unseen and not missing:
        problem += "Feature names must be in the same order as they were in fit.\n"
    raise ValueError(problem)


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _check_two_dimensions(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected a 2D array for {name}, got shape {shape}. Reshape your data with "
            "reshape(-1, 1) if it has one feature, or reshape(1, -1) if it is one sample."
        )


def _as_numbers(values: Array, name: str) -> Array:
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported, but {name} has dtype {values.dtype}")
    if kind in "mMV":
        raise ValueError(f"{name} has dtype {values.dtype}; convert it to numbers first")
    if kind == "b":
        return values.view(np.uint8)
    native = values.dtype.newbyteorder("=")
    try:
        return np.require(values, native if native in _READABLE else np.float64, "A")
    except ValueError as error:
        raise ValueError(f"{name} must hold numbers{_first_text(values)}: {error}") from None


def _first_text(values: Array) -> str:
    for position, value in np.ndenumerate(values):
        try:
            float(value)
        except (TypeError, ValueError):
            return f", but row {position[0]}, column {position[-1]} does not"
    return ""


def _refuse_dates(columns: list[Any]) -> None:
    if columns:
        raise ValueError(f"column {columns[0]!r} holds dates or durations; convert it to numbers")


def _frame_values(frame: Any) -> Any:
    """The values of a pandas frame, without boxing each one where its columns' types differ."""
    if frame.iloc[:0].to_numpy().dtype.kind in "biuf":
        return frame.to_numpy()
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        single = all(getattr(dtype, "numpy_dtype", dtype) == np.float32 for dtype in frame.dtypes)
        return frame.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
    _refuse_dates([name for name, dtype in frame.dtypes.items() if dtype.kind in "mM"])
    return frame.to_numpy(object, na_value=np.nan)


def _as_dense(X: Any, name: str) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    elif hasattr(X, "iloc") and X.ndim == 2 and not is_dask(X):
        X = _frame_values(X)
    elif library_of(X) == "polars" and hasattr(X, "schema"):
        _refuse_dates([name for name, dtype in X.schema.items() if dtype.is_temporal()])
    try:
        values = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length: {error}") from None
    _check_two_dimensions(values.shape, name)
    return _as_numbers(values, name)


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
