"""Dask arrays and frames: a result for each block, merged in a tree. Dask does the rest."""

import copy
from collections.abc import Callable
from functools import cached_property, reduce
from operator import add
from typing import Any

import dask
import dask.array as da
import numpy as np

from . import _core
from ._input import Array, as_rows, is_dask, result_dtype
from ._labels import Dataset, as_dataset, positions
from ._methods import DECISION_FUNCTION, PREDICT, TRANSFORM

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
        unknown = is_dask(column) and not _has_lengths(column) and not _has_lengths(self._X)
        if unknown and len(blocks := _row_blocks(column)) == len(self.rows):
            return blocks
        if not is_dask(column):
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
        task = dask.delayed(_in_block)
        blocks = enumerate(zip(self.rows, *others, strict=True))
        return [task(number, function, *block) for number, block in blocks]

    def shared(self, value: Any) -> list[Any]:
        """One copy of `value` in the graph, as an argument for every block."""
        return [dask.delayed(value, traverse=False)] * len(self.rows)

    def total(self, function: Callable[..., Any], *values: Any) -> Any:
        """The sum over the blocks of ``function(X, y, weights, *values)``."""
        parts = self.map(function, self.labels, self.weights, *map(self.shared, values))
        return tree(add, parts).compute()

    def measure(self, request: Any, classes: Array) -> Array:
        return self.total(_measure, classes, request)


def _has_lengths(collection: Any) -> bool:
    return isinstance(collection, da.Array) and not np.isnan(collection.shape[0])


def _row_blocks(collection: Any) -> list[Any]:
    # Optimized apart, X and y would each read their common source, and might be cut differently.
    blocks = collection.to_delayed(optimize_graph=False)
    return list(blocks.ravel()) if isinstance(collection, da.Array) else blocks


def _in_block(number: int, function: Callable[..., Any], *arguments: Any) -> Any:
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


def numbered(X: Any, y: Any, weights: Any, classes: Array) -> Dataset:
    """A block with its labels numbered among all the classes."""
    own, data = as_dataset(X, y, weights, allow_empty=True)
    # Only a row of no weight can have a label beyond the classes.
    codes = np.minimum(positions(own, classes), len(classes) - 1)[data.codes]
    return data._replace(codes=codes, n_classes=len(classes))


def _measure(X: Any, y: Any, weights: Any, classes: Array, request: Any) -> Array:
    return _core.measure(request, numbered(X, y, weights, classes))


def apply(estimator: Any, method: int, X: Any) -> Any:
    """A lazy array of the results of one of the estimator's methods."""
    if not isinstance(X, da.Array):
        X = X.map_partitions(as_rows, allow_empty=True)
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D array for X, got {X.ndim} dimensions")
    estimator._checked_rows(np.empty((0, X.shape[1])), allow_empty=True)
    n_classes = len(estimator.classes_)
    shape: tuple[int, ...] = (estimator._model.n_components if method == TRANSFORM else n_classes,)
    if method == PREDICT or (method == DECISION_FUNCTION and n_classes == 2):
        shape = ()
    empty = np.empty(
        (0, *shape), estimator.classes_.dtype if method == PREDICT else result_dtype(X)
    )
    # The estimator may be fitted again before the result is computed.
    frozen = dask.delayed(copy.copy(estimator), traverse=False)
    return X.rechunk({1: -1}).map_blocks(
        _apply_to_block,
        frozen,
        method,
        dask.delayed(empty),
        chunks=(X.chunks[0], *((width,) for width in shape)),
        drop_axis=() if shape else 1,
        meta=empty,
    )


def _apply_to_block(
    X: Any, estimator: Any, method: int, empty: Array, block_id: tuple[int, ...]
) -> Array:
    if X.shape[0] == 0:
        return empty
    result = _in_block(block_id[0], estimator._apply_to_rows, method, estimator._checked_rows(X))
    return estimator._labels_of(result) if method == PREDICT else result
