"""Labelled rows on a device such as a GPU. The device reads the rows, and the core solves.

What the device cannot do, or would do no sooner, is done on a copy on the host. That is also how
bad labels and weights come to be refused in the usual words.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from .. import _core
from . import device_sums
from .arrays import Array, Rows, as_rows
from .dataset import Dataset
from .device import DeviceArray, block_rows, detached, device_of, runs
from .device_kernels import DeviceKernel, solve_ridge
from .device_sums import ClassOrder
from .errors import with_names
from .groups import number_groups
from .labels import encode
from .memory_rows import MemoryRows, memory_rows
from .placement import dtype_name, is_narrow_float, on_host
from .rows import GaussianPlan, LabelledRows, LandmarkPlan, Progress
from .statistics import LabelledStatistics
from .weights import as_weights

# Up to this many entries, the copy and the core take less time than the device's launches.
FEWEST_ENTRIES = 2**16
_SORTABLE = ("int8", "int16", "int32", "int64", "uint8")


class DeviceRows(LabelledRows):
    """`X` is a matrix of real numbers. The labels, weights and groups may be anywhere."""

    def __init__(self, X: DeviceArray, y: Any, sample_weight: Any, groups: Any) -> None:
        self.names = None
        self.dtype = np.float32 if is_narrow_float(X) else np.float64
        self._device = device_of(X)
        self._X = detached(X)
        self._y = y
        self._sample_weight = sample_weight
        self._groups = groups
        self._folds: Array | None = None

    @cached_property
    def _host(self) -> MemoryRows:
        rows = memory_rows(self._X, self._y, self._sample_weight, self._groups, None)
        self.classes = rows.classes
        return rows

    @cached_property
    def _order(self) -> ClassOrder | None:
        """The rows that have weight. None if the labels or weights need the host."""
        device, xp, n_rows = self._device, self._device.xp, self._X.shape[0]
        if self._sample_weight is not None and not device.has_float64:
            return None
        if self._is_column(self._y) and dtype_name(self._y) in _SORTABLE:
            labels, keys = None, self._y
        else:
            labels, codes = encode(self._y)
            if len(codes) != n_rows:
                return None
            keys = device.put(codes, "int32")

        weights = self._weights()
        if weights is None:
            positions = xp.argsort(keys, stable=True)
        elif xp.all((weights >= 0) & xp.isfinite(weights)) & xp.any(weights > 0):
            weighted = xp.nonzero(weights)[0]
            if weighted.shape[0] < n_rows:
                device.check_finite(self._X)  # No pass will read the others.
            positions = xp.take(weighted, xp.argsort(xp.take(keys, weighted), stable=True))
        else:
            return None

        keys = xp.take(keys, positions)
        is_first = xp.concat([keys[:1] == keys[:1], keys[1:] != keys[:-1]])
        starts = xp.nonzero(is_first)[0]
        present = on_host(xp.take(keys, starts))
        self.classes = present.copy() if labels is None else labels[present]
        sizes = np.diff(on_host(starts).astype(np.int64), append=positions.shape[0])
        return ClassOrder(device, positions, sizes, weights)

    def _is_column(self, values: Any) -> bool:
        return self._device.holds(values) and tuple(values.shape) == (self._X.shape[0],)

    def _weights(self) -> DeviceArray | None:
        given = self._sample_weight
        if given is None:
            return None
        if self._is_column(given):
            return self._device.cast(detached(given), "float64")
        return self._device.put(as_weights(given, self._X.shape[0]), "float64")

    def _read(self, positions: DeviceArray, dtype: str) -> DeviceArray:
        return self._device.cast(self._device.xp.take(self._X, positions, axis=0), dtype)

    def _fetch(self, positions: DeviceArray) -> Array:
        """These rows on the host, in the type that all the rows would have there."""
        rows = self._device.xp.take(self._X, positions, axis=0)
        return as_rows(rows, allow_empty=True)  # type: ignore[return-value]

    # LDA, QDA and RDA

    def _working(self) -> Any:
        return self._device.working("give partial_fit fewer rows at a time")

    def _is_worthwhile(self) -> bool:
        """Wide rows are their own statistics, so they would have to come to the host anyway."""
        n_rows, width = self._X.shape
        if n_rows * width <= FEWEST_ENTRIES or n_rows <= width:
            return False
        with self._working():
            order = self._order
        return order is not None and (order.sizes - 1).sum() >= width

    def fit_gaussian(self, plan: GaussianPlan) -> Any:
        return (
            super().fit_gaussian(plan) if self._is_worthwhile() else self._host.fit_gaussian(plan)
        )

    def first_statistics(self, per_class: bool) -> LabelledStatistics:
        with self._working():
            has_weights = self._sample_weight is not None  # Their range may exceed float32's.
            in_float32 = is_narrow_float(self._X) and not has_weights
            dtype = "float32" if in_float32 and self._device.keeps_float32() else "float64"
        return self._statistics(per_class, dtype) or self._host.statistics(per_class)

    def statistics(self, per_class: bool) -> LabelledStatistics:
        return self._statistics(per_class, "float64") or self._host.statistics(per_class)

    def for_stream(self, stream: LabelledStatistics) -> LabelledStatistics | None:
        """The statistics to add to `stream`, or None if it should read a copy of the rows."""
        batch = self._statistics(stream.per_class, "float64")
        if batch is not None and stream._core.needs_class_scatter(batch._core):
            return self._statistics(True, "float64")
        return batch

    def _statistics(self, per_class: bool, dtype: str) -> LabelledStatistics | None:
        device = self._device
        if not self._is_worthwhile() or (dtype == "float64" and not device.has_float64):
            return None
        order = self._order
        assert order is not None
        # A class of no more rows than columns is kept as its rows, so the core reads those.
        is_large = order.sizes > self._X.shape[1]
        if per_class and not is_large.any():
            return None
        with self._working():
            large = np.flatnonzero(is_large) if per_class else None
            n_rows = order.sizes[is_large].sum() if per_class else order.sizes.sum()
            sample = self._fetch(self._sampled(order, int(n_rows), large))
            core = device_sums.take_statistics(order, self._read, dtype, large, sample)
            if core is None:
                device.check_finite(self._X)
                return None
            if per_class and not is_large.all():
                self._add_small_classes(core, order, np.flatnonzero(~is_large))
        return LabelledStatistics._of(core, self.classes, None, self.dtype)

    def _sampled(self, order: ClassOrder, n_rows: int, classes: Array | None) -> DeviceArray:
        """The rows that show how the columns were recorded, as the core would choose them."""
        xp, chosen = self._device.xp, self._device.put(_core.rows_to_sample(n_rows))
        if n_rows == self._X.shape[0]:
            return chosen
        return xp.take(xp.sort(order.members(classes)), chosen)

    def _add_small_classes(self, core: _core.Statistics, order: ClassOrder, small: Array) -> None:
        positions = order.members(small)
        rows = self._fetch(positions)
        if not np.isfinite(rows).all():
            self._device.check_finite(self._X)  # The core would count the row among these few.
        codes = small.repeat(order.sizes[small]).astype(np.int32)
        weights = None
        if order.weights is not None:
            weights = on_host(self._device.xp.take(order.weights, positions))
        core.update(Dataset(rows, codes, len(self.classes), weights))

    def measure(self, request: _core.SecondPass) -> Array:
        # Values that the first pass had to leave to the core would spoil this one too.
        if "_host" in vars(self) or not self._device.has_float64 or self._order is None:
            return self._host.measure(request)
        with self._working():
            return device_sums.measure(self._order, self._read, request)

    # Exact GDA

    def whole(self, purpose: str, remedy: str) -> Dataset:
        return self._host.whole(purpose, remedy)

    def ridge_solver(self, progress: Progress) -> Callable[..., Any] | None:
        return partial(self._solve_ridge, progress) if self._device.has_float64 else None

    def _solve_ridge(self, progress: Progress, system: _core.RidgeSystem) -> Any:
        with self._device.working("set n_landmarks"):
            return solve_ridge(self._device, self._X, system, progress)

    def beside_rows(self, scores: Array) -> DeviceArray:
        with self._device.working():
            return self._device.put(scores, self._device.score_dtype(self._X))

    # GDA with landmarks

    def fit_landmarks(self, plan: LandmarkPlan, progress: Progress) -> tuple[Any, Rows | None]:
        with self._device.working("lower n_landmarks"):
            if self._device.has_float64 and not plan.kernel_is_callable and self._order:
                return super().fit_landmarks(plan, progress)
        return self._host.fit_landmarks(plan, progress)

    @cached_property
    def _codes(self) -> Array:
        order = self._order
        assert order is not None
        codes = np.empty(self._X.shape[0], np.int32)
        codes[on_host(order.positions)] = np.arange(len(order.sizes)).repeat(order.sizes)
        return codes

    def class_sizes(self) -> Array:
        self._device.check_finite(self._X)
        return np.bincount(self._codes)

    def gamma(self, rule: str) -> float:
        if "_host" in vars(self):
            return self._host.gamma(rule)
        device, xp, (n_rows, width) = self._device, self._device.xp, self._X.shape
        spans = list(runs(n_rows, block_rows(width, "float64")))

        def about(centre: DeviceArray) -> Any:
            return (device.cast(self._X[span, :], "float64") - centre for span in spans)

        first = device.cast(self._X[0, :], "float64")  # It keeps a constant column exact.
        means = first + sum(xp.sum(gaps, axis=0) for gaps in about(first)) / n_rows
        total = float(sum(xp.sum(gaps * gaps) for gaps in about(means))) / n_rows
        if rule == "scale":
            total += width * (on_host(means) - float(means[0])).var()
        return 1 / total if 1e-200 < total < 1e200 else self._host.gamma(rule)

    def fold_groups(self) -> int:
        if self._groups is None:
            return 0
        numbers = number_groups(self._groups, self._X.shape[0])[1]
        self._folds = _core.folds_of_groups(np.bincount(numbers))[numbers]
        return int(self._folds.max()) + 1

    def draw(self, positions: Array) -> tuple[Rows, Dataset]:
        sizes = np.bincount(self._codes)
        sample = self._dataset(_core.calibration_rows(self._codes, sizes, np.zeros_like(sizes)))
        return self._fetch(self._device.put(positions)), sample

    def _dataset(self, positions: Array) -> Dataset:
        folds = None if self._folds is None else self._folds[positions]
        rows = self._fetch(self._device.put(positions))
        return Dataset(rows, self._codes[positions], len(self.classes), None, folds)

    def landmark_statistics(self, problem: Any, progress: Progress) -> Any:
        (statistics,) = self._feature_statistics(problem, [self._codes >= 0], progress)
        return statistics

    def fold_statistics(self, problem: Any, n_folds: int, progress: Progress) -> Any:
        folds = [np.asarray(self._folds) == fold for fold in range(n_folds)]
        return self._feature_statistics(problem, folds, progress)

    def _feature_statistics(
        self, problem: Any, subsets: list[Array], progress: Progress
    ) -> list[LabelledStatistics]:
        """The statistics of the features that the landmarks give, for each subset of the rows."""
        device = self._device
        function, landmarks, origin, basis = problem.features()
        kernel = DeviceKernel(device, function, device.put(landmarks, "float64"), origin)
        axes = device.put(basis.T, "float64") if basis.size else None

        def features(positions: DeviceArray) -> DeviceArray:
            values = kernel.values(kernel.points(self._read(positions, "float64")))
            return values if axes is None else values @ axes

        def read(positions: DeviceArray, dtype: str) -> DeviceArray:
            step = block_rows(max(landmarks.shape), dtype)
            return device.by_blocks(
                lambda span: features(positions[span]), positions.shape[0], step
            )

        results = []
        for subset in subsets:
            members = np.flatnonzero(subset)
            codes = self._codes[members]
            positions = device.put(members[codes.argsort(kind="stable")])
            order = ClassOrder(device, positions, np.bincount(codes, minlength=len(self.classes)))
            core = device_sums.take_statistics(order, read, "float64", None, None)
            if core is None:
                results.append(problem.statistics(self._dataset(members), None))
            else:
                results.append(LabelledStatistics._of(core, self.classes, None, np.float64))
            if progress:
                progress(len(results) / len(subsets))
        return results

    def count_copies(self, sample: Dataset) -> Array:
        """The device finds the rows that may be copies, and the core compares those."""
        if len(sample.codes) == 0:
            return np.zeros((0, len(self.classes)))
        device, xp, (n_rows, width) = self._device, self._device.xp, self._X.shape
        mix = device.put(2 + np.sin(np.arange(width) ** 2.0), "float64")

        def hashes(rows: DeviceArray) -> DeviceArray:
            # A sum of integers is the same in any order, wherever in a block a row lies.
            terms = xp.sin(device.cast(rows, "float64") * mix) * 2.0**40
            return xp.sum(device.cast(terms, "int64"), axis=1)

        wanted = xp.sort(hashes(device.put(sample.X, "float64")))

        def are_wanted(span: slice) -> DeviceArray:
            found = hashes(self._X[span, :])
            return xp.take(wanted, xp.searchsorted(wanted, found) % wanted.shape[0]) == found

        step = block_rows(width, "float64")
        candidates = np.flatnonzero(on_host(device.by_blocks(are_wanted, n_rows, step)))
        blocks = (self._dataset(candidates[span]) for span in runs(len(candidates), step))
        return sum(_core.copies_by_class(sample, block) for block in blocks)  # type: ignore[return-value]

    def sum_over_blocks(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self._dataset(np.arange(self._X.shape[0])), *arguments)

    def finish(self, solve: Callable[..., Any], *arguments: Any) -> Any:
        return with_names(self.classes, None, solve, *arguments)
