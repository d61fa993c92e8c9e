"""Dask arrays and frames: statistics for each block, merged in a tree. Dask does the rest."""

import copy
from collections.abc import Callable
from functools import cached_property, reduce
from operator import add
from typing import Any

import dask
import dask.array as da
import numpy as np
from sklearn.base import clone

from . import _core
from ._base import DECISION_FUNCTION, PREDICT, TRANSFORM
from ._input import Array, SparseRows, as_rows, for_users, is_dask, take_rows
from ._labels import Dataset, as_dataset, encode, union
from ._landmarks import LandmarkFit
from ._statistics import ClassStatistics, positions, result_dtype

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

    def statistics(self, like: ClassStatistics) -> ClassStatistics:
        parts = self.map(_statistics, self.labels, self.weights, self.shared(like.per_class))
        return _tree(add, parts).compute()

    def measure(self, request: Any, classes: Array) -> Array:
        shared = self.shared(classes), self.shared(request)
        return _tree(add, self.map(_measure, self.labels, self.weights, *shared)).compute()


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


def _tree(combine: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    while len(parts) > 1:
        starts = range(0, len(parts), _FAN_IN)
        parts = [dask.delayed(_merge)(combine, *parts[i : i + _FAN_IN]) for i in starts]
    return parts[0]


def _statistics(X: Any, y: Any, weights: Any, per_class: bool) -> ClassStatistics:
    return ClassStatistics(per_class).update(X, y, weights)


def _numbered(X: Any, y: Any, weights: Any, classes: Array) -> Dataset:
    """A block with its labels numbered among all the classes."""
    own, data = as_dataset(X, y, weights, allow_empty=True)
    # Only a row of no weight can have a label beyond the classes.
    codes = np.minimum(positions(own, classes), len(classes) - 1)[data.codes]
    return data._replace(codes=codes, n_classes=len(classes))


def _measure(X: Any, y: Any, weights: Any, classes: Array, request: Any) -> Array:
    return _core.measure(request, _numbered(X, y, weights, classes))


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


def fit_landmarks(estimator: Any, X: Any, y: Any) -> tuple[Any, Array, Any, Any]:
    """The core model, classes, landmarks and dtype of the fit that one machine would make."""
    if estimator.n_landmarks is None or estimator.kernel == "precomputed":
        raise ValueError("a kernel fit on Dask needs n_landmarks and a kernel function")
    blocks = Blocks(X, y)
    surveys = dask.compute(*blocks.map(_survey, blocks.labels))
    classes = reduce(union, (own for own, _, _ in surveys))
    sizes = np.zeros((len(surveys), len(classes)), dtype=np.int64)
    for row, (own, counts, _) in zip(sizes, surveys, strict=True):
        row[positions(own, classes)] = counts
    if sizes.sum() == 0:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")

    seed, resolved = estimator._seed(), clone(estimator)
    if estimator.gamma == "scale":
        entries = reduce(add, (entries for _, _, entries in surveys))
        variance = entries.within.item() / entries.counts.item()
        resolved.gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
    chosen = _core.landmark_rows(int(sizes.sum()), estimator.n_landmarks, seed)
    ends = sizes.sum(axis=1).cumsum()
    parts = np.split(chosen, chosen.searchsorted(ends[:-1]))
    own_rows = [rows - start for rows, start in zip(parts, [0, *ends[:-1]], strict=True)]
    context = blocks.labels, blocks.shared(classes)
    earlier = list(sizes.cumsum(axis=0) - sizes)
    samples = blocks.map(_calibration_sample, *context, blocks.shared(sizes.sum(axis=0)), earlier)
    # The sample stays on the workers. In one graph with the next pass, which needs all of it,
    # it would keep every block in memory.
    stacked, sample = dask.persist(
        dask.delayed(_stack)(*blocks.map(_take, own_rows)), dask.delayed(_join)(*samples)
    )
    landmarks = stacked.compute()

    fit = blocks.shared(LandmarkFit(resolved, landmarks, seed))
    statistics = _tree(add, blocks.map(_landmark_statistics, *context, fit))
    copies = _tree(add, blocks.map(_count_copies, *context, [sample] * len(surveys)))
    stored = dask.delayed(_solve_landmarks)(fit[0], statistics, sample, copies).compute()
    return _core.ModelFile.from_bytes(stored).content, classes, landmarks, result_dtype(landmarks)


def _survey(X: Any, y: Any) -> tuple[Array, Array, ClassStatistics]:
    """A block's classes, their sizes, and the statistics of all its entries as one column."""
    rows = as_rows(X, allow_empty=True)
    _core.check_finite(rows)
    classes, codes = encode(y)
    values = rows.data if isinstance(rows, SparseRows) else rows.ravel(order="K")
    entries = ClassStatistics().update(values[:, np.newaxis], np.zeros(len(values), np.uint8))
    if zeros := rows.shape[0] * rows.shape[1] - len(values):
        entries.update([[0.0]], [0], [zeros])
    return classes, np.bincount(codes, minlength=len(classes)), entries


def _take(X: Any, rows: Array) -> Any:
    return take_rows(as_rows(X, allow_empty=True), rows)


def _stack(*parts: Any) -> Any:
    if not isinstance(parts[0], SparseRows):
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return as_rows(vstack([for_users(part) for part in parts]), allow_empty=True)


def _landmark_statistics(X: Any, y: Any, classes: Array, fit: LandmarkFit) -> ClassStatistics:
    if X.shape[0] == 0:
        return ClassStatistics(per_class=False)
    core = fit.statistics(_numbered(X, y, None, classes))
    return ClassStatistics._of(core, classes, None, np.float64)


def _calibration_sample(X: Any, y: Any, classes: Array, sizes: Array, earlier: Array) -> Dataset:
    data = _numbered(X, y, None, classes)
    return data.take(_core.calibration_rows(data.codes, sizes, earlier))


def _join(*samples: Dataset) -> Dataset:
    codes = np.concatenate([sample.codes for sample in samples])
    return Dataset(_stack(*(sample.X for sample in samples)), codes, samples[0].n_classes)


def _realigned(sample: Dataset) -> Dataset:
    """A copy, because arrays that come off a network may be unaligned."""
    return sample.take(np.arange(len(sample.codes)))


def _count_copies(X: Any, y: Any, classes: Array, sample: Dataset) -> Array:
    if X.shape[0] == 0 or len(sample.codes) == 0:
        return np.zeros(len(sample.codes))
    return _core.count_copies(_realigned(sample), _numbered(X, y, None, classes))


def _solve_landmarks(
    fit: LandmarkFit, statistics: ClassStatistics, sample: Dataset, copies: Array
) -> bytes:
    model = fit.solve(statistics._core, _realigned(sample), np.array(copies))
    return _core.ModelFile(model, [], [], {}).to_bytes()
