"""A predictor's arrays on a device such as a GPU, and the scores of rows that are there."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Array
from .._data.device import Device, DeviceArray, block_rows, runs
from .._data.device_kernels import DeviceKernel
from .._data.placement import dtype_name, is_narrow_float, on_host
from .expansion import ExpandedAxes

Arrays = Mapping[str, Array]

# Rows need no centring if that would take less than this from the terms of a score. It then adds
# a rounding of 1e-5 in float32, and of 1e-14 in float64.
_LARGEST_UNCENTRED = 100
# Classes are scored together, as many as have this many columns between them.
_COLUMNS_AT_ONCE = 4096
_LOW_RANK_METRIC = 2  # See docs/predictor.md.


class _Affine:
    """``weights @ (x - origin) + bias`` for each row x."""

    def __init__(
        self, device: Device, dtype: str, weights: Array, bias: Array, origin: Array
    ) -> None:
        weights, origin = weights.astype(np.float64), origin.astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            terms = np.linalg.norm(weights * origin, axis=1) + np.abs(weights @ origin)
        self.is_centred = not (terms < _LARGEST_UNCENTRED).all()
        subtracted = origin.astype(dtype) if self.is_centred else np.zeros_like(origin)
        self.width = max(weights.shape)
        self._origin = device.put(subtracted, dtype)
        self._weights = device.put(weights.T, dtype)
        self._bias = device.put(bias + weights @ (subtracted - origin), dtype)

    def __call__(self, X: DeviceArray) -> DeviceArray:
        values = (X - self._origin if self.is_centred else X) @ self._weights
        values += self._bias
        return values


class _Gaussians:
    """The log likelihoods of a run of classes, plus their biases."""

    def __init__(self, device: Device, dtype: str, arrays: Arrays, classes: slice) -> None:
        self._xp = device.xp
        means, scales = (arrays[name][classes].astype(np.float64) for name in ("means", "scales"))
        offsets = arrays["whitener_offsets"][classes.start : classes.stop + 1]
        weights = np.zeros((*means.shape, max(np.diff(offsets).max(), 1)))
        for k, padded in enumerate(weights):
            whitener = arrays["whiteners"][offsets[k] : offsets[k + 1]]
            padded[:, : len(whitener)] = (whitener * scales[k]).T
        rounded = means.astype(dtype)
        corrections = (means - rounded + arrays["mean_corrections"][classes])[:, None, :]
        is_low_rank = arrays["metrics"][classes] == _LOW_RANK_METRIC

        self._means = device.put(rounded[:, None, :], dtype)
        self._weights = device.put(weights, dtype)
        self._signs = device.put(np.where(is_low_rank, 0.5, -0.5)[:, None], dtype)
        self._bias = device.put(arrays["class_bias"][classes, None], dtype)
        # A correction is worth a pass only if it moves a row by more than a few roundings.
        steps = np.abs(corrections) * np.maximum(scales, np.abs(weights).max(axis=2))[:, None, :]
        matters = steps.max() > 8 * np.finfo(dtype).eps
        self._corrections = device.put(corrections, dtype) if matters else None
        self._scales = None
        if is_low_rank.any():
            self._scales = device.put((scales * is_low_rank[:, None])[:, None, :], dtype)

    def __call__(self, X: DeviceArray) -> DeviceArray:
        """A row for each class."""
        norm = self._xp.linalg.vector_norm
        gaps = X - self._means
        if self._corrections is not None:
            gaps -= self._corrections
        scores = self._signs * norm(gaps @ self._weights, axis=2) ** 2
        if self._scales is not None:
            scores -= norm(gaps * self._scales, axis=2) ** 2 / 2
        return scores + self._bias


class _Quadratic:
    def __init__(self, device: Device, dtype: str, arrays: Arrays) -> None:
        n_classes, n_features = arrays["means"].shape
        step = min(max(_COLUMNS_AT_ONCE // n_features, 1), n_classes)
        self.width = max(step * n_features, n_classes)
        self._xp = device.xp
        self._runs = [_Gaussians(device, dtype, arrays, run) for run in runs(n_classes, step)]

    def __call__(self, X: DeviceArray) -> DeviceArray:
        return self._xp.concat([gaussians(X) for gaussians in self._runs]).mT


class _KernelAxes:
    """All the axes of a kernel model."""

    def __init__(self, device: Device, arrays: Arrays) -> None:
        self._xp = device.xp
        size = arrays["axes"].shape[1]
        self._axes = _Affine(device, "float64", arrays["axes"], arrays["axis_bias"], np.zeros(size))
        self.width = max(size, len(arrays["origin"]))
        self._kernel = None
        if "support_columns" in arrays:
            self._columns = device.put(arrays["support_columns"])
            return
        numbers = (arrays[name].item() for name in ("gamma", "degree", "coef0"))
        function = _core.Kernel(_core.Kernel.Kind(arrays["kernel"].item()), *numbers)
        support = device.put(_support(arrays), "float64")
        self._kernel = DeviceKernel(device, function, support, arrays["origin"])

    def __call__(self, X: DeviceArray) -> DeviceArray:
        xp = self._xp
        if self._kernel is None:
            values, sizes = xp.take(X, self._columns, axis=1), xp.sum(X, axis=1)
        else:
            points = self._kernel.points(X)
            values, sizes = self._kernel.values(points), points.norms
        # A kernel may give an infinite row finite values. This gives it NaN.
        return self._axes(values) + 0 * sizes[:, None]


def _kernel_axes(device: Device, arrays: Arrays) -> Any:
    if "expansion_origin" not in arrays:
        return _KernelAxes(device, arrays)
    put = partial(device.put, dtype="float64")
    return ExpandedAxes(arrays, _support(arrays), put, device.xp.where)


def _support(arrays: Arrays) -> Array:
    if "support" in arrays:
        return arrays["support"]
    sizes = np.diff(arrays["support_offsets"])
    shape = len(sizes), len(arrays["origin"])
    _core.check_memory(8.0 * shape[0] * shape[1], "A dense copy of the support", "Use sparse rows.")
    dense = np.zeros(shape)
    dense[np.arange(len(sizes)).repeat(sizes), arrays["support_indices"]] = arrays["support_values"]
    return dense


class _Then:
    """One map after another."""

    def __init__(self, first: Any, second: Callable[[DeviceArray], DeviceArray]) -> None:
        self.width = first.width
        self._first = first
        self._second = second

    def __call__(self, X: DeviceArray) -> DeviceArray:
        return self._second(self._first(X))


def _maps(device: Device, dtype: str, arrays: Arrays, wanted: set[str]) -> dict[str, Any]:
    """The `wanted` ones of "transform" and "predict", which gives the classes' scores."""
    if "whiteners" in arrays:
        return {"predict": _Quadratic(device, dtype, arrays)}
    kept = slice(int(arrays.get("n_components", 0)))
    if "kernel" in arrays:
        axes = _kernel_axes(device, arrays)
        weights = arrays["coefficients"]
        scores = _Affine(device, dtype, weights, arrays["class_bias"], np.zeros(weights.shape[1]))
        return {"transform": _Then(axes, lambda Z: Z[:, kept]), "predict": _Then(axes, scores)}
    maps, origin = {}, arrays["origin"]
    if "transform" in wanted:
        weights, bias = arrays["axes"][kept], arrays["axis_bias"][kept]
        maps["transform"] = _Affine(device, dtype, weights, bias, origin)
    if "predict" in wanted:
        weights, bias = arrays["coefficients"], arrays["class_bias"]
        maps["predict"] = _Affine(device, dtype, weights, bias, origin)
    return maps


class DeviceModel:
    """One predictor on one device. Its arrays are copied there when a type is first needed."""

    def __init__(self, device: Device, model: _core.Predictor, classes: Array) -> None:
        self._device = device
        self._model = model
        self._classes = classes
        self._maps: dict[str, dict[str, Any]] = {}
        arrays = model.arrays()
        # Without an axis there are no scores in which a NaN would show, so the core looks for it.
        parts = {"transform": model.n_components > 0, "predict": model.n_classes > 0}
        able = {part for part, exists in parts.items() if exists}
        if "kernel" in arrays and len(arrays["axes"]) == 0:
            able = set()
        in_float32 = {part for part in able if arrays.get(f"float32_{part}", 0)}
        self._parts = {
            "float32": set() if "kernel" in arrays else in_float32,
            "float64": able if device.has_float64 else set(),
        }
        self._columns = device.put(arrays["columns"]) if "columns" in arrays else None
        self._costs = None
        if "costs" in arrays and device.has_float64:
            self._costs = device.put(arrays["costs"], "float64")
        self._has_costs = "costs" in arrays
        label_dtype = device.label_dtype(classes)
        self._labels = None if label_dtype is None else device.put(classes, label_dtype)

    def score(self, method: str, X: DeviceArray, result_dtype: str) -> Any:
        """The result of a predictor's method, or None if the device cannot give it."""
        part = "transform" if method == "transform" else "predict"
        needs_float64 = result_dtype == "float64" or (method == "predict" and self._has_costs)
        for dtype in ["float32"] * (is_narrow_float(X) and not needs_float64) + ["float64"]:
            if part not in self._parts[dtype]:
                continue
            if dtype not in self._maps:
                arrays = self._model.arrays() | self._model.expansion()
                self._maps[dtype] = _maps(self._device, dtype, arrays, self._parts[dtype])
            result = self._attempt(method, self._maps[dtype][part], X, dtype, result_dtype)
            if result is not None:
                return result
        return None

    def _attempt(
        self, method: str, scores_of: Any, X: DeviceArray, dtype: str, result_dtype: str
    ) -> Any:
        """None if a score is not finite, or if the products had fewer digits than `dtype`."""
        device, xp, n_rows = self._device, self._device.xp, X.shape[0]
        totals = []

        def result_of(span: slice) -> DeviceArray:
            rows = X[span, :]
            if self._columns is not None:
                rows = xp.take(rows, self._columns, axis=1)
            scores = scores_of(device.cast(rows, dtype))
            if method == "transform":
                scores = device.cast(scores, result_dtype)
                totals.append(xp.sum(scores))
                return scores
            # A prior of zero makes a score infinite, so only the largest must be finite.
            largest = xp.max(scores, axis=1, keepdims=True)
            totals.append(xp.sum(device.cast(largest, result_dtype)))
            result = self._from_class_scores(method, scores, largest)
            return result if method == "predict" else device.cast(result, result_dtype)

        step = block_rows(max(scores_of.width, len(self._classes)), dtype)
        is_one_product = isinstance(scores_of, _Affine) and not scores_of.is_centred
        if method == "transform" and is_one_product and dtype == dtype_name(X) == result_dtype:
            step = n_rows if self._columns is None else step  # There is no temporary to bound.
        result = device.by_blocks(result_of, n_rows, step)
        is_good = xp.isfinite(totals[0] if len(totals) == 1 else xp.sum(xp.stack(totals)))
        if dtype == "float32":
            is_good &= device.keeps_float32()
        if not is_good:  # The one wait for the device.
            return None
        return self._labels_of(result) if method == "predict" else result

    def _from_class_scores(
        self, method: str, scores: DeviceArray, largest: DeviceArray
    ) -> DeviceArray:
        xp = self._device.xp
        if method == "decision_function":
            return scores[:, 1] - scores[:, 0] if len(self._classes) == 2 else scores
        if method == "predict" and self._costs is None:
            return xp.argmax(scores, axis=1)
        scores -= largest
        odds = xp.exp(scores)
        if method == "predict":
            return xp.argmin(odds @ self._costs, axis=1)
        total = xp.sum(odds, axis=1, keepdims=True)
        return odds / total if method == "predict_proba" else scores - xp.log(total)

    def _labels_of(self, codes: DeviceArray) -> Any:
        """On the host if the device has no type for them, as it has none for text."""
        if self._labels is None:
            return self._classes.take(on_host(codes))
        return self._device.xp.take(self._labels, codes)
