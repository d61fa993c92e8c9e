"""Data frames: their names and their values."""

from typing import Any

import numpy as np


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


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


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


def frame_values(X: Any) -> Any:
    if hasattr(X, "iloc") and X.ndim == 2 and library_of(X) != "dask":
        return _frame_values(X)
    if library_of(X) == "polars" and hasattr(X, "schema"):
        _refuse_dates([name for name, dtype in X.schema.items() if dtype.is_temporal()])
    return X
