"""The kernel's side of a landmark fit. `LabelledRows.fit_landmarks` puts the steps in order."""

from typing import Any

import numpy as np
from sklearn.base import clone

from .. import _core
from .._data.arrays import Array, Rows, as_rows, for_users
from .._data.dataset import Dataset
from .._data.rows import LabelledRows, Progress
from .._data.statistics import LabelledStatistics
from .kernel_functions import blocks_of, call_kernel


class LandmarkPlan:
    """An estimator's parameters, before the landmarks are drawn."""

    def __init__(self, estimator: Any, seed: int) -> None:
        self._estimator = estimator
        self.n_landmarks: int = estimator.n_landmarks
        self.seed = seed
        self.kernel_is_callable = callable(estimator.kernel)

    def options(self, classes: Array, n_features: int) -> Any:
        return self._estimator._options(classes, n_features, self.seed)

    def problem(self, rows: LabelledRows, landmarks: Rows) -> "LandmarkProblem":
        settled = clone(self._estimator)
        if settled.gamma == "scale" and not self.kernel_is_callable:
            settled.gamma = rows.scale_gamma()
        return LandmarkProblem(settled, rows.classes, landmarks, self.seed)


class LandmarkProblem:
    """The core's class of this name, in a form that pickles and that takes a callable kernel."""

    def __init__(self, estimator: Any, classes: Array, landmarks: Rows, seed: int) -> None:
        self._estimator = estimator
        self._classes = classes
        self._landmarks = as_rows(for_users(landmarks))  # Off a network, they may be unaligned.
        self._seed = seed
        self._made: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LandmarkProblem, (self._estimator, self._classes, self._landmarks, self._seed)

    def _problem(self) -> Any:
        """Made on first use, so only where there are rows."""
        if self._made is None:
            options = self._estimator._options(self._classes, self._landmarks.shape[1], self._seed)
            self._made = _core.LandmarkProblem(self._for_core(self._landmarks), options)
        return self._made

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

    def _statistics_in_runs(self, block: Dataset, progress: Progress) -> Any:
        total = _core.Statistics(False)
        for rows in blocks_of(len(block.codes), self._landmarks.shape[0]):
            run = block.take(rows)
            total = total.merged(self._problem().statistics(run._replace(X=self._for_core(run.X))))
            if progress:
                progress(min(rows.stop / len(block.codes), 1))
        return total

    def solve(self, statistics: LabelledStatistics, sample: Dataset, copies: Array) -> Any:
        """`copies` counts how often each row of the calibration sample occurs among all rows."""
        sample = sample.copy()
        sample = sample._replace(X=self._for_core(sample.X), weights=np.array(copies))
        return self._problem().solve(statistics._core, sample)
