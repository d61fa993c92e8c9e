"""Dask arrays and frames: a result for each block, merged in a tree. Dask does the rest."""

from collections.abc import Callable
from functools import cached_property, reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

_FAN_IN = 8  # Results that one task of the tree merges.


class Blocks:
    """The matching row blocks of X, y and the weights."""

    def __init__(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        if X.ndim != 2:
            raise ValueError(f"Expected a 2D array for X, got {X.ndim} dimensions")
        if y is None:
            raise ValueError("fitting requires y to be passed, but the target y is None")
        self._X = X.rechunk({1: -1}) if isinstance(X, da.Array) else X
        self.rows = _row_blocks(self._X)
        self.labels = self._aligned(y, "y")
        self.weights = self._aligned(sample_weight, "sample_weight")

    @cached_property
    def _lengths(self) -> tuple[int, ...]:
        return self._X.chunks[0] if _has_lengths(self._X) else dask.compute(*self.map(_length))

    def _aligned(self, column: Any, name: str) -> list[Any]:
        if column is None or np.isscalar(column):
            return [column] * len(self.rows)
        # Counting rows costs a pass. Blocks of unknown length are cut from one source, so they
        # are taken to match, and each task checks that they do.
        unknown = (
            dask.is_dask_collection(column)
            and not _has_lengths(column)
            and not _has_lengths(self._X)
        )
        if unknown and len(blocks := _row_blocks(column)) == len(self.rows):
            return blocks
        if not dask.is_dask_collection(column):
            column = np.asarray(column)
        elif not isinstance(column, da.Array):
            column = column.to_dask_array(lengths=True)
        elif not _has_lengths(column):
            column = column.copy().compute_chunk_sizes()
        if len(column) != sum(self._lengths):
            raise ValueError(f"X has {sum(self._lengths)} rows but {name} has {len(column)}")
        if isinstance(column, da.Array):
            return _row_blocks(column.rechunk({0: self._lengths}))
        return np.split(column, np.cumsum(self._lengths[:-1], dtype=np.intp))

    def map(self, function: Callable[..., Any], *others: Any) -> list[Any]:
        """A task for each block. `others` are lists with an argument for each block."""
        task = dask.delayed(in_block)
        blocks = enumerate(zip(self.rows, *others, strict=True))
        return [task(number, function, *block) for number, block in blocks]

    def shared(self, value: Any) -> list[Any]:
        """One copy of `value` in the graph, as an argument for every block."""
        return [dask.delayed(value, traverse=False)] * len(self.rows)

    def tasks(self, function: Callable[..., Any], *values: Any) -> list[Any]:
        """``function(X, y, weights, *values)`` for each block."""
        return self.map(function, self.labels, self.weights, *map(self.shared, values))

    def compute(self, build: Callable[[], Any]) -> Any:
        """Compute the tasks that `build` makes of these blocks."""
        return dask.compute(build())[0]


def _has_lengths(collection: Any) -> bool:
    return isinstance(collection, da.Array) and not np.isnan(collection.shape[0])


def _row_blocks(collection: Any) -> list[Any]:
    # Optimized apart, X and y would each read their common source, and might be cut differently.
    blocks = collection.to_delayed(optimize_graph=False)
    return list(blocks.ravel()) if isinstance(collection, da.Array) else blocks


def in_block(number: int, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except ValueError as error:
        # Row numbers in the message count from the start of the block.
        raise ValueError(f"in block {number}: {error}") from error


def _length(X: Any) -> int:
    return X.shape[0]


def _merge(combine: Callable[[Any, Any], Any], *parts: Any) -> Any:
    return reduce(combine, parts)


def tree(combine: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    while len(parts) > 1:
        starts = range(0, len(parts), _FAN_IN)
        parts = [dask.delayed(_merge)(combine, *parts[i : i + _FAN_IN]) for i in starts]
    return parts[0]
