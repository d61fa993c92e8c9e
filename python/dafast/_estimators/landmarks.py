"""The kernel's side of a landmark fit. `LabelledRows.fit_landmarks` puts the steps in order."""

from typing import Any

import numpy as np
from sklearn.base import clone

from .. import _core
from .._data.arrays import Array, Rows, as_rows, for_users
from .._data.dataset import Dataset
from .._data.rows import LabelledRows, Progress
from .._data.statistics import LabelledStatistics
from .custom_kernel import blocks_of, call_kernel


class LandmarkPlan:
    """An estimator's parameters, before the landmarks are drawn."""

    def __init__(self, estimator: Any, seed: int) -> None:
        self._estimator = estimator
        self.n_landmarks: int = estimator.n_landmarks
        self.seed = seed
        self.kernel_is_callable = callable(estimator.kernel)

    def options(self, rows: LabelledRows, n_features: int) -> _core.KernelOptions:
        return self._estimator._options_for(rows, n_features, self.seed)

    def problem(self, rows: LabelledRows, landmarks: Rows) -> LandmarkProblem:
        settled = clone(self._estimator)
        settled.gamma = self._estimator._gamma_for(rows, landmarks.shape[1])
        return LandmarkProblem(settled, rows.classes, landmarks, self.seed)


class LandmarkProblem:
    """The core's class of this name, in a form that pickles and that takes a callable kernel."""

    def __init__(self, estimator: Any, classes: Array, landmarks: Rows, seed: int) -> None:
        self._estimator = estimator
        self._classes = classes
        self._landmarks = as_rows(for_users(landmarks))  # Off a network, they may be unaligned.
        self._seed = seed
        self._made: _core.LandmarkProblem | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LandmarkProblem, (self._estimator, self._classes, self._landmarks, self._seed)

    def _problem(self) -> _core.LandmarkProblem:
        """Made on first use, so only where there are rows."""
        if self._made is None:
            options = self._estimator._options(self._classes, self._estimator.gamma, self._seed)
            self._made = _core.LandmarkProblem(self._for_core(self._landmarks), options)
        return self._made

    def features(self) -> tuple[_core.Kernel, Rows, Array, Array]:
        """The kernel and the landmarks, with the core's ``origin`` and ``basis`` for them."""
        options = self._estimator._options(self._classes, self._estimator.gamma, self._seed)
        return options.kernel, self._landmarks, self._problem().origin(), self._problem().basis()

    def _for_core(self, rows: Rows) -> Rows:
        kernel = self._estimator.kernel
        if not callable(kernel):
            return rows
        if rows.shape[0] == 0:
            return np.empty((0, self._landmarks.shape[0]))
        return call_kernel(kernel, rows, self._landmarks)

    def statistics(self, block: Dataset, progress: Progress) -> LabelledStatistics:
        """The class statistics of a block's coordinates in the span of the landmarks."""
        if len(block.codes) == 0:
            return LabelledStatistics(per_class=False)
        if callable(self._estimator.kernel):
            core = self._statistics_in_runs(block, progress)
        else:
            core = self._problem().statistics(block)
        return LabelledStatistics._of(core, self._classes, None, np.float64)

    def _statistics_in_runs(self, block: Dataset, progress: Progress) -> _core.Statistics:
        total = _core.Statistics(False)
        for rows in blocks_of(len(block.codes), self._landmarks.shape[0]):
            run = block.take(rows)
            total = total.merged(self._problem().statistics(run._replace(X=self._for_core(run.X))))
            if progress:
                progress(min(rows.stop / len(block.codes), 1))
        return total

    def fold_statistics(self, block: Dataset, n_folds: int, progress: Progress) -> Array:
        """`statistics` of each fold's rows, in an array, so that those of blocks add up."""
        folds = np.empty(n_folds, object)
        for fold in range(n_folds):
            folds[fold] = self.statistics(block.take(np.flatnonzero(block.groups == fold)), None)
            if progress:
                progress((fold + 1) / n_folds)
        return folds

    def solve(self, statistics: LabelledStatistics, sample: Dataset, copies: Array) -> Any:
        """`copies` counts how often each row of the calibration sample occurs in each class."""
        return self._problem().solve(statistics._core, self._sample_for_core(sample), copies)

    def solve_grouped(self, folds: Array, sample: Dataset) -> Any:
        cores = [statistics._core for statistics in folds]
        return self._problem().solve_grouped(cores, self._sample_for_core(sample))

    def _sample_for_core(self, sample: Dataset) -> Dataset:
        sample = sample.copy()
        return sample._replace(X=self._for_core(sample.X))
