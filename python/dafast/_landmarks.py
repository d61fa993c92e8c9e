"""A landmark fit in steps, for callable kernels and for rows that are spread over workers."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from . import _core
from ._functions import call_kernel
from ._input import Array, Rows, as_rows, for_users
from ._labels import Dataset


def blocks_of(n_rows: int, n_support: int) -> Iterator[slice]:
    """Runs of rows whose kernel values take about 32 MB, or as much as the support's own."""
    step = max(2**22 // n_support, min(2 * n_support, 4096))
    return (slice(start, start + step) for start in range(0, n_rows, step))


class LandmarkFit:
    """The core's ``LandmarkProblem`` for an estimator's parameters, in a form that pickles."""

    def __init__(self, estimator: Any, landmarks: Rows, seed: int) -> None:
        self._estimator = clone(estimator)
        self._landmarks = as_rows(for_users(landmarks))  # Off a network, they may be unaligned.
        self._seed = seed

    def __reduce__(self) -> tuple[Any, ...]:
        return LandmarkFit, (self._estimator, self._landmarks, self._seed)

    @cached_property
    def _problem(self) -> Any:
        options = self._estimator._options(self._landmarks.shape[1], self._seed)
        return _core.LandmarkProblem(self._for_core(self._landmarks), options)

    def _for_core(self, rows: Rows) -> Rows:
        kernel = self._estimator.kernel
        if not callable(kernel):
            return rows
        if rows.shape[0] == 0:
            return np.empty((0, self._landmarks.shape[0]))
        return call_kernel(kernel, rows, self._landmarks)

    def statistics(self, block: Dataset) -> Any:
        if not callable(self._estimator.kernel):
            return self._problem.statistics(block)
        return self._statistics_in_blocks(block, None)

    def _statistics_in_blocks(self, data: Dataset, progress: Any) -> Any:
        total = _core.Statistics(False)
        for rows in blocks_of(len(data.codes), self._landmarks.shape[0]):
            block = data.take(rows)
            total = total.merged(
                self._problem.statistics(block._replace(X=self._for_core(block.X)))
            )
            if progress:
                progress(min(rows.stop / len(data.codes), 1))
        return total

    def solve(self, statistics: Any, calibration: Dataset, copies: Array) -> Any:
        """`copies` counts how often each calibration row occurs among all the rows."""
        sample = calibration._replace(X=self._for_core(calibration.X), weights=copies)
        return self._problem.solve(statistics, sample)

    def fit(self, data: Dataset, progress: Any) -> Any:
        sizes = np.bincount(data.codes, minlength=data.n_classes)
        sample = data.take(_core.calibration_rows(data.codes, sizes, np.zeros_like(sizes)))
        statistics = self._statistics_in_blocks(data, progress)
        return self.solve(statistics, sample, _core.count_copies(sample, data))
