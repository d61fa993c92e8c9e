"""Labelled rows on Dask: a result for each block, merged in a tree. Dask does the rest."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import dask
import numpy as np

from .. import _core
from .arrays import Array, Rows, SparseRows, as_rows, result_dtype, stack_rows, take_rows
from .dask_blocks import Blocks, names_and_width, tree
from .dataset import Dataset, as_dataset
from .labels import encode, positions, union
from .rows import Held, LabelledRows, LandmarkPlan, Progress
from .statistics import LabelledStatistics
from .transport import from_bytes, to_bytes


class DaskRows(LabelledRows):
    """The rows stay on the workers, and a held value is a ``Delayed``."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        self._blocks = Blocks(X, y, sample_weight)
        self.names, self._n_features = names_and_width(X)

    def statistics(self, per_class: bool) -> LabelledStatistics:
        blocks = self._blocks
        total = blocks.compute(lambda: tree(add, blocks.tasks(_statistics, per_class, self.names)))
        self.classes = total.classes
        self.dtype = total._dtype
        return total

    def measure(self, request: Any) -> Array:
        return self.sum_over_blocks(_measure, request).compute()

    def whole(self, purpose: str, remedy: str) -> Dataset:
        raise ValueError(
            f"{purpose} needs all the rows at once, which a fit on Dask does not have; {remedy}"
        )

    def class_sizes(self) -> Array:
        surveys = self._blocks.compute(lambda: self._blocks.tasks(_survey))
        self.classes = reduce(union, (classes for classes, _, _ in surveys))
        self._entries = reduce(add, (entries for _, _, entries in surveys))
        self._block_sizes = np.zeros((len(surveys), len(self.classes)), dtype=np.int64)
        for sizes, (classes, counts, _) in zip(self._block_sizes, surveys, strict=True):
            sizes[positions(classes, self.classes)] = counts
        if not self._block_sizes.any():
            raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
        return self._block_sizes.sum(axis=0)

    def scale_gamma(self) -> float:
        variance = self._entries.within.item() / self._entries.counts.item()
        return 1 / (self._n_features * variance) if variance > 0 else 1.0

    def draw(self, positions: Array) -> tuple[Rows, Held]:
        blocks, sizes = self._blocks, self._block_sizes
        ends = sizes.sum(axis=1).cumsum()
        parts = np.split(positions, positions.searchsorted(ends[:-1]))
        own_rows = [rows - start for rows, start in zip(parts, [0, *ends[:-1]], strict=True)]
        samples = blocks.map(
            _calibration_sample,
            blocks.labels,
            blocks.shared(self.classes),
            blocks.shared(sizes.sum(axis=0)),
            list(sizes.cumsum(axis=0) - sizes),
        )
        # The sample stays on the workers. In one graph with the next pass, which needs all of it,
        # it would keep every block in memory.
        stacked, sample = dask.persist(
            dask.delayed(stack_rows)(*blocks.map(_take, own_rows)), dask.delayed(_join)(*samples)
        )
        landmarks = stacked.compute()
        self.dtype = result_dtype(landmarks)
        return landmarks, sample

    def sum_over_blocks(self, function: Callable[..., Any], *arguments: Held) -> Held:
        return tree(add, self._blocks.tasks(_on_dataset, self.classes, function, *arguments))

    def finish(self, solve: Callable[..., Any], *arguments: Held) -> Any:
        return from_bytes(dask.delayed(_solve_to_bytes)(solve, *arguments).compute())

    def fit_landmarks(self, plan: LandmarkPlan, progress: Progress) -> tuple[Any, Rows | None]:
        return super().fit_landmarks(plan, None)  # A worker cannot reach this process's bar.


def _numbered(X: Any, y: Any, weights: Any, classes: Array) -> Dataset:
    """A block with its labels numbered among all the classes."""
    own, data = as_dataset(X, y, weights, allow_empty=True)
    # Only a row of no weight can have a label beyond the classes.
    codes = np.minimum(positions(own, classes), len(classes) - 1)[data.codes]
    return data._replace(codes=codes, n_classes=len(classes))


def _on_dataset(
    X: Any, y: Any, weights: Any, classes: Array, function: Callable[..., Any], *arguments: Any
) -> Any:
    return function(_numbered(X, y, weights, classes), *arguments)


def _statistics(
    X: Any, y: Any, weights: Any, per_class: bool, names: list[str] | None
) -> LabelledStatistics:
    statistics = LabelledStatistics(per_class)
    statistics._add_rows(X, y, weights, names)
    return statistics


def _measure(block: Dataset, request: Any) -> Array:
    return _core.measure(request, block)


def _survey(X: Any, y: Any, weights: Any) -> tuple[Array, Array, LabelledStatistics]:
    """A block's classes, their sizes, and the statistics of all its entries as one column."""
    rows = as_rows(X, allow_empty=True)
    _core.check_finite(rows)
    classes, codes = encode(y)
    values = rows.data if isinstance(rows, SparseRows) else rows.ravel(order="K")
    entries = _statistics(values[:, np.newaxis], np.zeros(len(values), np.uint8), None, True, None)
    if zeros := rows.shape[0] * rows.shape[1] - len(values):
        entries._add_rows([[0.0]], [0], [zeros], None)
    return classes, np.bincount(codes, minlength=len(classes)), entries


def _take(X: Any, rows: Array) -> Rows:
    return take_rows(as_rows(X, allow_empty=True), rows)


def _calibration_sample(X: Any, y: Any, classes: Array, sizes: Array, earlier: Array) -> Dataset:
    data = _numbered(X, y, None, classes)
    return data.take(_core.calibration_rows(data.codes, sizes, earlier))


def _join(*samples: Dataset) -> Dataset:
    codes = np.concatenate([sample.codes for sample in samples])
    return Dataset(stack_rows(*(sample.X for sample in samples)), codes, samples[0].n_classes)


def _solve_to_bytes(solve: Callable[..., Any], *arguments: Any) -> bytes:
    return to_bytes(solve(*arguments))
