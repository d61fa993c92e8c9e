"""Labelled rows on Dask: a result for each block, merged in a tree. Dask does the rest."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import dask
import numpy as np

from .. import _core
from .arrays import Array, Rows, SparseRows, as_rows, result_dtype, stack_rows, take_rows
from .dask_blocks import Block, Blocks, names_and_width, tree
from .dataset import Dataset, as_dataset
from .errors import with_names
from .groups import number_groups
from .labels import encode, positions, union
from .rows import Held, LabelledRows, LandmarkPlan, Progress
from .statistics import LabelledStatistics
from .transport import from_bytes, to_bytes


class _Numbering(NamedTuple):
    """What gives the labels and groups of every block the same numbers."""

    classes: Array
    groups: Array | None = None
    folds: Array | None = None  #: Of each of `groups`.


class _Survey(NamedTuple):
    """What the first pass of a landmark fit finds in a block."""

    classes: Array
    class_sizes: Array
    groups: Array
    group_sizes: Array
    #: Of all the entries as one feature, with their columns as their classes.
    entries: LabelledStatistics


class DaskRows(LabelledRows):
    """The rows stay on the workers, and a held value is a ``Delayed``."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        self._blocks = Blocks(X, y, sample_weight, groups)
        self.names = names_and_width(X)[0]

    def statistics(self, per_class: bool) -> LabelledStatistics:
        blocks = self._blocks
        total = blocks.compute(lambda: tree(add, blocks.tasks(_statistics, per_class, self.names)))
        self.classes = total.classes
        self._numbering = _Numbering(self.classes)
        self.dtype = total._dtype
        return total

    def measure(self, request: _core.SecondPass) -> Array:
        return self.sum_over_blocks(_measure, request).compute()

    def whole(self, purpose: str, remedy: str) -> Dataset:
        raise ValueError(
            f"{purpose} needs all the rows at once, which a fit on Dask does not have; {remedy}"
        )

    def class_sizes(self) -> Array:
        surveys = self._blocks.compute(lambda: self._blocks.tasks(_survey, self.names))
        self._surveys: list[_Survey] = surveys
        self.classes = reduce(union, (survey.classes for survey in surveys))
        self._numbering = _Numbering(self.classes)
        self._block_sizes = np.zeros((len(surveys), len(self.classes)), dtype=np.int64)
        for sizes, survey in zip(self._block_sizes, surveys, strict=True):
            sizes[positions(survey.classes, self.classes)] = survey.class_sizes
        if not self._block_sizes.any():
            raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
        return self._block_sizes.sum(axis=0)

    def gamma(self, rule: str) -> float:
        entries = reduce(add, (survey.entries for survey in self._surveys))
        scatter = entries.within if rule == "spread" else entries.within + entries.between
        return self._block_sizes.sum() / scatter.item() if scatter.item() > 0 else 1.0

    def fold_groups(self) -> int:
        surveys = [survey for survey in self._surveys if len(survey.groups)]
        if not surveys:
            return 0
        listed = np.concatenate([survey.groups for survey in surveys])
        groups, numbers = number_groups(listed, len(listed))
        sizes = np.bincount(numbers, np.concatenate([survey.group_sizes for survey in surveys]))
        folds = _core.folds_of_groups(sizes.astype(np.intp))
        self._numbering = _Numbering(self.classes, groups, folds)
        return int(folds.max()) + 1

    def draw(self, positions: Array) -> tuple[Rows, Held]:
        blocks, sizes = self._blocks, self._block_sizes
        ends = sizes.sum(axis=1).cumsum()
        parts = np.split(positions, positions.searchsorted(ends[:-1]))
        own_rows = [rows - start for rows, start in zip(parts, [0, *ends[:-1]], strict=True)]
        earlier = list(sizes.cumsum(axis=0) - sizes)
        samples = blocks.tasks(
            _calibration_sample, self._numbering, sizes.sum(axis=0), each=earlier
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
        return tree(add, self._blocks.tasks(_on_dataset, self._numbering, function, *arguments))

    def finish(self, solve: Callable[..., Any], *arguments: Held) -> Any:
        return from_bytes(dask.delayed(_solve_to_bytes)(self.classes, solve, *arguments).compute())

    def fit_landmarks(self, plan: LandmarkPlan, progress: Progress) -> tuple[Any, Rows | None]:
        return super().fit_landmarks(plan, None)  # A worker cannot reach this process's bar.


def _numbered(block: Block, numbering: _Numbering) -> Dataset:
    own, data = as_dataset(block.X, block.y, block.weights, allow_empty=True)
    classes, groups, folds = numbering
    # Only a row of no weight can have a label beyond the classes.
    codes = np.minimum(positions(own, classes), len(classes) - 1)[data.codes]
    if groups is not None and folds is not None:
        own, numbers = number_groups(block.groups, len(codes))
        data = data._replace(groups=folds[groups.searchsorted(own)][numbers])
    return data._replace(codes=codes, n_classes=len(classes))


def _on_dataset(
    block: Block, numbering: _Numbering, function: Callable[..., Any], *arguments: Any
) -> Any:
    return function(_numbered(block, numbering), *arguments)


def _statistics(block: Block, per_class: bool, names: list[str] | None) -> LabelledStatistics:
    statistics = LabelledStatistics(per_class)
    statistics._add_rows(block.X, block.y, block.weights, names)
    return statistics


def _measure(block: Dataset, request: _core.SecondPass) -> Array:
    return request.measure(block)


def _survey(block: Block, names: list[str] | None) -> _Survey:
    rows = as_rows(block.X, allow_empty=True)
    with_names(None, names, _core.check_finite, rows)
    classes, codes = encode(block.y)
    groups = numbers = np.empty(0, np.int32)
    if block.groups is not None:
        groups, numbers = number_groups(block.groups, len(codes))
    sizes = np.bincount(codes, minlength=len(classes))
    return _Survey(classes, sizes, groups, np.bincount(numbers), _entry_statistics(rows))


def _entry_statistics(rows: Rows) -> LabelledStatistics:
    n_rows, width = rows.shape
    columns = np.arange(width, dtype=np.int32)
    entries = _core.Statistics(False)
    if isinstance(rows, SparseRows):
        zeros = n_rows - np.bincount(rows.indices, minlength=width).astype(np.float64)
        entries.update(Dataset(rows.data[:, np.newaxis], rows.indices, width))
        entries.update(Dataset(np.zeros((width, 1)), columns, width, zeros))
    else:
        entries.update(Dataset(rows.reshape(-1, 1), np.tile(columns, n_rows), width))
    return LabelledStatistics._of(entries, columns, None, np.float64)


def _take(X: Any, rows: Array) -> Rows:
    return take_rows(as_rows(X, allow_empty=True), rows)


def _calibration_sample(
    block: Block, numbering: _Numbering, sizes: Array, earlier: Array
) -> Dataset:
    data = _numbered(block, numbering)
    return data.take(_core.calibration_rows(data.codes, sizes, earlier))


def _join(*samples: Dataset) -> Dataset:
    rows = stack_rows(*(sample.X for sample in samples))
    codes = np.concatenate([sample.codes for sample in samples])
    folds = [sample.groups for sample in samples if sample.groups is not None]
    return Dataset(
        rows, codes, samples[0].n_classes, None, np.concatenate(folds) if folds else None
    )


def _solve_to_bytes(classes: Array, solve: Callable[..., Any], *arguments: Any) -> bytes:
    return to_bytes(with_names(classes, None, solve, *arguments))
