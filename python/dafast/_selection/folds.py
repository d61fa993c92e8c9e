"""A splitter's splits, and the core's fits on their training sets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Array, result_dtype
from .._data.dataset import Dataset
from .._data.errors import with_names
from .._estimators.state import Solved


class Split(NamedTuple):
    """Row numbers, in the order that the core takes them."""

    test: Array
    #: None for all the other rows in order, so that many splits take little memory.
    train: Array | None

    def training_rows(self, n_rows: int) -> Array:
        return _all_but(self.test, n_rows) if self.train is None else self.train


class Fit(NamedTuple):
    """One candidate, fitted on one training set."""

    split: int
    candidate: int
    seconds: float
    outcome: Solved | ValueError


def index_splits(cv: Any, X: Any, y: Any, groups: Any, n_rows: int) -> list[Split]:
    """The splitter's splits, with masks and negative indices as row numbers."""
    rows, splits = np.arange(n_rows), []
    for train_index, test_index in cv.split(X, y, groups):
        train, test = rows[train_index], rows[test_index]
        is_the_rest = len(train) > 0 and np.array_equal(train, _all_but(test, n_rows))
        splits.append(Split(test, None if is_the_rest else train))
    return splits


def _all_but(rows: Array, n_rows: int) -> Array:
    mask = np.ones(n_rows, bool)
    mask[rows] = False
    return np.flatnonzero(mask)


def fit_folds(
    classes: Array,
    names: list[str] | None,
    data: Dataset,
    splits: list[Split],
    candidates: list[Any],
    visit: Callable[[Fit], None],
) -> None:
    """Fit each of the core's options on each training set, and visit the fits split by split.

    Every model has all the `classes`. One that its training set lacks has a prior of zero.
    `names` are for errors.
    """

    def pass_on(fit: _core.FoldFit) -> None:
        outcome: Solved | ValueError
        try:
            model = with_names(classes, names, fit.model)
            outcome = Solved(model, classes, None, result_dtype(data.X))
        except ValueError as error:
            outcome = error
        visit(Fit(fit.split, fit.candidate, fit.seconds, outcome))

    with_names(classes, names, _core.fit_folds, data, splits, candidates, pass_on)
