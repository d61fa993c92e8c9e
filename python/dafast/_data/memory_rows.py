"""Labelled rows in this process's memory, dense or sparse."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .arrays import Array, Rows, result_dtype, take_rows
from .dataset import Dataset, as_dataset, without_absent_classes
from .labels import naming_classes
from .rows import GaussianPlan, LabelledRows, LandmarkPlan, Progress
from .statistics import LabelledStatistics


class MemoryRows(LabelledRows):
    """One block. The core reads it in place, so it can make a whole fit in one call."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, names: list[str] | None) -> None:
        classes, data = as_dataset(X, y, sample_weight)
        if sample_weight is not None:
            classes, data = without_absent_classes(classes, data)
        self.names = names
        self.classes = classes
        self.dtype = result_dtype(data.X)
        self._data = data

    def statistics(self, per_class: bool) -> LabelledStatistics:
        core = _core.Statistics(per_class)
        core.update(self._data)
        return LabelledStatistics._of(core, self.classes, self.names, self.dtype)

    def measure(self, request: Any) -> Array:
        return _core.measure(request, self._data)

    def whole(self, purpose: str, remedy: str) -> Dataset:
        return self._data

    def class_sizes(self) -> Array:
        _core.check_finite(self._data.X)
        return np.bincount(self._data.codes, minlength=len(self.classes))

    def scale_gamma(self) -> float:
        return _core.scale_gamma(self._data.X)

    def draw(self, positions: Array) -> tuple[Rows, Dataset]:
        sizes = np.bincount(self._data.codes, minlength=len(self.classes))
        sampled = _core.calibration_rows(self._data.codes, sizes, np.zeros_like(sizes))
        return take_rows(self._data.X, positions), self._data.take(sampled)

    def sum_over_blocks(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self._data, *arguments)

    def finish(self, solve: Callable[..., Any], *arguments: Any) -> Any:
        return solve(*arguments)

    def fit_gaussian(self, plan: GaussianPlan) -> Any:
        return naming_classes(self.classes, plan.options(self.classes).fit, self._data)

    def fit_landmarks(self, plan: LandmarkPlan, progress: Progress) -> tuple[Any, Rows | None]:
        if plan.kernel_is_callable:
            return super().fit_landmarks(plan, progress)
        options = plan.options(self.classes, self._data.X.shape[1])
        return options.fit_path(self._data, [options.alpha], progress)[0], None
