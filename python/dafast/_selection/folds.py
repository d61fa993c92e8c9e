"""The statistics of each training set, from sums of the statistics of the test sets."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Array, for_users
from .._data.dataset import Dataset
from .._data.labels import positions
from .._estimators.statistics import ClassStatistics

# With more folds than this, keeping the statistics of each would take too much memory.
_MOST_KEPT = 16


class Split:
    """Training and test rows. Many splits take little memory, as a complement is not stored."""

    def __init__(self, train: Array, test: Array, n_rows: int) -> None:
        self.test, self._n_rows = test, n_rows
        rest = _all_but(test, n_rows)
        self.is_partition = len(train) + len(test) == n_rows and bool(
            (_all_but(train, n_rows) != rest).all()
        )
        # The order is kept too, because it decides which rows become landmarks.
        in_order = self.is_partition and (train[1:] > train[:-1]).all()
        self._train = None if in_order else train
        self.has_empty_side = len(train) == 0 or len(test) == 0

    @property
    def train(self) -> Array:
        if self._train is None:
            return np.flatnonzero(_all_but(self.test, self._n_rows))
        return self._train


def _all_but(rows: Array, n_rows: int) -> Array:
    mask = np.ones(n_rows, bool)
    mask[rows] = False
    return mask


def index_splits(cv: Any, X: Any, y: Any, groups: Any, n_rows: int) -> list[Split]:
    """The splitter's splits, with masks and negative indices as row numbers."""
    rows = np.arange(n_rows)
    return [Split(rows[train], rows[test], n_rows) for train, test in cv.split(X, y, groups)]


def covers_once(parts: list[Array], n_rows: int) -> bool:
    rows = np.concatenate(parts) if parts else np.empty(0, np.intp)
    return len(rows) == n_rows and bool((np.bincount(rows, minlength=n_rows) == 1).all())


class Training:
    """One training set: its statistics, and its rows for a solver that asks for them again."""

    def __init__(
        self, statistics: ClassStatistics, classes: Array, data: Dataset, rows: Array
    ) -> None:
        self.statistics = statistics
        self._classes, self._data, self._rows = classes, data, rows
        self._dataset: Dataset | None = None

    def _take(self) -> Dataset:
        subset, present = self._data.take(self._rows), self.statistics.classes
        codes = positions(self._classes, present)[subset.codes]
        return subset._replace(codes=codes, n_classes=len(present))

    def revisit(self, request: Any) -> Array:
        if self._dataset is None:
            self._dataset = self._take()
        return _core.measure(request, self._dataset)


def trainings(
    classes: Array, data: Dataset, splits: list[Split], per_class: bool
) -> Iterator[Training]:
    """Yield the training set of each split."""
    n_rows, tests = len(data.codes), [split.test for split in splits]
    if covers_once(tests, n_rows) and all(split.is_partition for split in splits):
        return trainings_without(classes, data, tests, per_class)
    return (
        Training(_statistics(classes, data, per_class, train), classes, data, train)
        for train in (split.train for split in splits)
    )


def trainings_without(
    classes: Array, data: Dataset, tests: list[Array], per_class: bool
) -> Iterator[Training]:
    """Yield the complement of each of some disjoint sets of rows.

    Statistics are only ever added. Subtracting a fold from the total would lose every digit to
    an outlier in that fold.
    """
    if not tests:
        return
    of_rows = partial(_statistics, classes, data, per_class)
    kept = [of_rows(test) for test in tests] if len(tests) <= _MOST_KEPT else None

    def of_folds(folds: slice) -> ClassStatistics:
        return reduce(add, kept[folds]) if kept else of_rows(np.concatenate(tests[folds]))

    never_tested = of_rows(_all_but(np.concatenate(tests), len(data.codes)))
    for test, held in zip(tests, _complements(of_folds, 0, len(tests), never_tested), strict=True):
        yield Training(held, classes, data, _all_but(test, len(data.codes)))


def _statistics(classes: Array, data: Dataset, per_class: bool, rows: Array) -> ClassStatistics:
    subset = data.take(rows)
    return ClassStatistics(per_class).update(for_users(subset.X), classes[subset.codes])


def _complements(
    of_folds: Callable[[slice], ClassStatistics], first: int, last: int, outside: ClassStatistics
) -> Iterator[ClassStatistics]:
    """For each fold in [first, last), `outside` plus the others, by halving."""
    if last - first == 1:
        yield outside
        return
    middle = (first + last) // 2
    yield from _complements(of_folds, first, middle, outside + of_folds(slice(middle, last)))
    yield from _complements(of_folds, middle, last, outside + of_folds(slice(first, middle)))
