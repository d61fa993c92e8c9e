"""Lazy scores of the rows of a Dask collection."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from .arrays import Array, Rows, as_rows, score_dtype
from .columns import Columns
from .dask_blocks import check_two_dimensions, in_block, names_and_width
from .dask_graphs import row_blocks


def score_blocks(
    X: Any, score: Callable[[Rows], Array], columns: Columns, row_shape: tuple[int, ...], dtype: Any
) -> Any:
    """`score_rows` for Dask. The result is cut as `X` is, so it pairs with the labels of `X`."""
    check_two_dimensions(X)
    names, width = names_and_width(X)
    columns.check_names(names)
    columns.check_width(as_rows(np.empty((0, width)), allow_empty=True))
    rows = X.rechunk({1: -1}) if isinstance(X, da.Array) else _as_array(X)
    empty = np.empty((0, *row_shape), score_dtype(rows) if dtype is None else dtype)
    return rows.map_blocks(
        _score_block,
        dask.delayed(score, traverse=False),
        dask.delayed(empty),
        chunks=(rows.chunks[0], *((size,) for size in row_shape)),
        drop_axis=() if row_shape else 1,
        meta=empty,
    )


def _as_array(frame: Any) -> Any:
    """As ``frame.values``, which would optimize the frame apart from its labels."""
    blocks = row_blocks(frame)
    name = f"rows-{tokenize([block.key for block in blocks])}"
    layer: dict[Any, Any] = {
        (name, number, 0): (in_block, number, _block_values, block.key)
        for number, block in enumerate(blocks)
    }
    graph = HighLevelGraph.from_collections(name, layer, dependencies=blocks[:1])
    chunks = (np.nan,) * len(blocks), (len(frame.columns),)
    return da.Array(graph, name, chunks, meta=_block_values(frame._meta))


def _block_values(block: Any) -> Rows:
    return as_rows(block, allow_empty=True)


def _score_block(
    X: Any, score: Callable[[Rows], Array], empty: Array, block_id: tuple[int, ...]
) -> Array:
    if X.shape[0] == 0:
        return empty
    scores = in_block(block_id[0], lambda: score(as_rows(X, to_score=True)))
    return scores.astype(empty.dtype, copy=False)
