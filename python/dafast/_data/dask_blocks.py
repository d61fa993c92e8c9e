"""The matching blocks of X, y, the weights and the groups on Dask, and tasks over them."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from .arrays import Array
from .dask_graphs import check_can_be_recut, row_blocks
from .frames import column_names
from .groups import group_values
from .labels import as_vector
from .weights import weight_values

_FAN_IN = 8  # Results that one task of the tree merges.


class _UnequalCuts(Exception):
    """A block of X met a block of labels or weights of another length."""


class Block(NamedTuple):
    """Some rows, as the user holds them."""

    X: Any
    y: Any
    weights: Any
    groups: Any


class Blocks:
    """The matching row blocks of X, y, the weights and the groups.

    Counting rows costs a pass. So as many blocks of unknown length are taken to match, each task
    checks that they do, and `compute` counts and cuts anew if one does not.
    """

    def __init__(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        check_two_dimensions(X)
        if y is None:
            raise ValueError("fitting requires y to be passed, but the target y is None")
        self.rows = row_blocks(X)
        self._lengths = _known_lengths(X)
        self._y, self._sample_weight, self._groups = y, sample_weight, groups
        self._cut(trust=True)

    def _cut(self, trust: bool) -> None:
        self.labels = self._aligned(self._y, "y", as_vector, trust)
        self.weights = self._aligned(self._sample_weight, "sample_weight", weight_values, trust)
        self.groups = self._aligned(self._groups, "groups", group_values, trust)

    def _aligned(
        self, column: Any, name: str, convert: Callable[[Any], Array], trust: bool
    ) -> list[Any]:
        """A block of `column` for each block of rows. `convert` makes an array of its values."""
        if column is None or np.isscalar(column):
            return [column] * len(self.rows)
        if not dask.is_dask_collection(column):
            values = convert(column)
            return np.split(values, self._edges(len(values), name)[1:-1])
        blocks, lengths = row_blocks(column), _known_lengths(column)
        if lengths is None or self._lengths is None:
            if trust and len(blocks) == len(self.rows):
                return blocks
        elif lengths == self._lengths:
            return blocks
        lengths = lengths or _counted_lengths(blocks)
        edges = self._edges(sum(lengths), name)
        if lengths == self._lengths:
            return blocks
        check_can_be_recut(self.rows, blocks)
        return _recut(blocks, lengths, edges, convert)

    def _edges(self, n_rows: int, name: str) -> Array:
        """Where each block of X starts, and where the last ends, which must be at `n_rows`."""
        self._lengths = self._lengths or _counted_lengths(self.rows)
        if sum(self._lengths) != n_rows:
            raise ValueError(f"X has {sum(self._lengths)} rows but {name} has {n_rows}")
        return np.cumsum([0, *self._lengths])

    def map(self, function: Callable[..., Any], *others: Any) -> list[Any]:
        """A task for each block. `others` are lists with an argument for each block."""
        task = dask.delayed(in_block)
        blocks = enumerate(zip(self.rows, *others, strict=True))
        return [task(number, function, *block) for number, block in blocks]

    def shared(self, value: Any) -> list[Any]:
        """One copy of `value` in the graph, as an argument for every block."""
        return [dask.delayed(value, traverse=False)] * len(self.rows)

    def tasks(
        self, function: Callable[..., Any], *values: Any, each: list[Any] | None = None
    ) -> list[Any]:
        """``function(block, *values)`` for each `Block`, with its own of `each` as a last value."""
        arguments = [*map(self.shared, (function, *values)), *([] if each is None else [each])]
        return self.map(_if_lengths_match, self.labels, self.weights, self.groups, *arguments)

    def compute(self, build: Callable[[], Any]) -> Any:
        """Make the first pass: compute what `build` makes of `tasks`."""
        try:
            return dask.compute(build())[0]
        except _UnequalCuts:
            self._cut(trust=False)
        return dask.compute(build())[0]


def check_two_dimensions(X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D array for X, got {X.ndim} dimensions")


def names_and_width(X: Any) -> tuple[list[str] | None, int]:
    if isinstance(X, da.Array):
        return None, X.shape[1]
    return column_names(X), len(X.columns)


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if known else None


def _counted_lengths(blocks: list[Any]) -> tuple[int, ...]:
    return dask.compute(*map(dask.delayed(_length), blocks))


def _if_lengths_match(
    X: Any, y: Any, weights: Any, groups: Any, function: Callable[..., Any], *values: Any
) -> Any:
    if any(np.ndim(column) > 0 and len(column) != X.shape[0] for column in (y, weights, groups)):
        raise _UnequalCuts("the blocks of X and y differ in length")
    return function(Block(X, y, weights, groups), *values)


def _recut(
    blocks: list[Any], lengths: tuple[int, ...], edges: Array, convert: Callable[[Any], Array]
) -> list[Any]:
    """The same values, in blocks that start and end at `edges`."""
    arrays = [dask.delayed(in_block)(i, convert, block) for i, block in enumerate(blocks)]
    ends = np.cumsum(lengths)
    starts = ends - lengths
    recut = []
    for first, last in pairwise(edges):
        overlapping = np.flatnonzero(np.minimum(ends, last) > np.maximum(starts, first))
        pieces = [arrays[i][max(first - starts[i], 0) : last - starts[i]] for i in overlapping]
        recut.append(dask.delayed(np.concatenate)(pieces or [arrays[0][:0]]))
    return recut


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
