"""Lazy scores of the rows of a Dask collection."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from .arrays import Array, Rows, as_rows, result_dtype
from .columns import Columns
from .dask_blocks import in_block
from .frames import column_names


def score_blocks(
    X: Any, score: Callable[[Rows], Array], columns: Columns, row_shape: tuple[int, ...], dtype: Any
) -> Any:
    """`score_rows` for Dask."""
    columns.check_names(column_names(X))
    if not isinstance(X, da.Array):
        X = X.map_partitions(as_rows, allow_empty=True)
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D array for X, got {X.ndim} dimensions")
    columns.check_width(as_rows(np.empty((0, X.shape[1])), allow_empty=True))
    empty = np.empty((0, *row_shape), result_dtype(X) if dtype is None else dtype)
    return X.rechunk({1: -1}).map_blocks(
        _score_block,
        dask.delayed(score, traverse=False),
        dask.delayed(empty),
        chunks=(X.chunks[0], *((width,) for width in row_shape)),
        drop_axis=() if row_shape else 1,
        meta=empty,
    )


def _score_block(
    X: Any, score: Callable[[Rows], Array], empty: Array, block_id: tuple[int, ...]
) -> Array:
    if X.shape[0] == 0:
        return empty
    return in_block(block_id[0], lambda: score(as_rows(X))).astype(empty.dtype, copy=False)
