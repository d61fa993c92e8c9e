"""Labelled rows in this process's memory, dense or sparse."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .arrays import Array, Rows, result_dtype, take_rows
from .dataset import Dataset, as_dataset, without_absent_classes
from .errors import with_names
from .groups import number_groups
from .rows import GaussianPlan, LabelledRows, LandmarkPlan, Progress
from .statistics import LabelledStatistics


def memory_rows(
    X: Any, y: Any, sample_weight: Any, groups: Any, names: list[str] | None
) -> MemoryRows:
    classes, data = as_dataset(X, y, sample_weight)
    if sample_weight is not None:
        classes, data = without_absent_classes(classes, data)
    if groups is not None:
        data = data._replace(groups=number_groups(groups, len(data.codes))[1])
    return MemoryRows(classes, data, names)


class MemoryRows(LabelledRows):
    """One block. The core reads it in place, so it can make a whole fit in one call."""

    def __init__(self, classes: Array, data: Dataset, names: list[str] | None) -> None:
        self.names = names
        self.classes = classes
        self.dtype = result_dtype(data.X)
        self._data = data

    def statistics(self, per_class: bool) -> LabelledStatistics:
        core = _core.Statistics(per_class)
        with_names(self.classes, self.names, core.update, self._data)
        return LabelledStatistics._of(core, self.classes, self.names, self.dtype)

    def measure(self, request: _core.SecondPass) -> Array:
        return request.measure(self._data)

    def whole(self, purpose: str, remedy: str) -> Dataset:
        return self._data

    def class_sizes(self) -> Array:
        with_names(None, self.names, _core.check_finite, self._data.X)
        return np.bincount(self._data.codes, minlength=len(self.classes))

    def gamma(self, rule: str) -> float:
        compute = _core.spread_gamma if rule == "spread" else _core.scale_gamma
        return with_names(None, self.names, compute, self._data.X)

    def fold_groups(self) -> int:
        if (groups := self._data.groups) is None:
            return 0
        folds = _core.folds_of_groups(np.bincount(groups))
        self._data = self._data._replace(groups=folds[groups])
        return int(folds.max()) + 1

    def draw(self, positions: Array) -> tuple[Rows, Dataset]:
        sizes = np.bincount(self._data.codes, minlength=len(self.classes))
        sampled = _core.calibration_rows(self._data.codes, sizes, np.zeros_like(sizes))
        return take_rows(self._data.X, positions), self._data.take(sampled)

    def sum_over_blocks(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self._data, *arguments)

    def finish(self, solve: Callable[..., Any], *arguments: Any) -> Any:
        return with_names(self.classes, None, solve, *arguments)

    def fit_gaussian(self, plan: GaussianPlan) -> Any:
        return with_names(self.classes, self.names, plan.options(self.classes).fit, self._data)

    def fit_landmarks(self, plan: LandmarkPlan, progress: Progress) -> tuple[Any, Rows | None]:
        if plan.kernel_is_callable:
            return super().fit_landmarks(plan, progress)
        fit = plan.options(self, self._data.X.shape[1]).fit
        return with_names(self.classes, self.names, fit, self._data, progress), None
