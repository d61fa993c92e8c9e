"""A model's arrays on a device such as a GPU, as maps from a block of rows to its scores.

A map is called with the block. Its `width` is the most numbers for a row that it makes at once.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Array
from .._data.device import Device, DeviceArray, runs
from .._data.device_kernels import DeviceKernel, summed_gaps
from .expansion import ExpandedAxes

type Arrays = Mapping[str, Array]

# Rows need no centring if that would take less than this from the terms of a score. It then adds
# a rounding of 1e-5 in float32, and of 1e-14 in float64.
_LARGEST_UNCENTRED = 100
# Classes are scored together, as many as have this many columns between them.
_COLUMNS_AT_ONCE = 4096
# |z|^2 + |m|^2 - 2 z.m is off by the rounding of its terms, which is 1e-10 at this size.
_FARTHEST_FOR_PRODUCTS = 1e5
_LOW_RANK_METRIC = 2  # See docs/predictor.md.


class Affine:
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


class _SharedMetric:
    """`factor` times the squared distances from `points`, after a linear map, plus a `bias`.

    `weights` are a matrix, or a vector for a map that only scales the columns.
    """

    def __init__(
        self, device: Device, dtype: str, weights: Array, points: Array, factor: float, bias: Array
    ) -> None:
        points = points * weights if weights.ndim == 1 else points @ weights
        squares = (points * points).sum(axis=1)
        self._device = device
        self._factor = factor
        self._weights = device.put(weights, dtype)
        self._by_differences = squares.max() > _FARTHEST_FOR_PRODUCTS
        if not self._by_differences:
            points, bias = -2 * factor * points, bias + factor * squares
        self._points = device.put(points, dtype)
        self._bias = device.put(bias, dtype)

    def __call__(self, X: DeviceArray) -> DeviceArray:
        xp = self._device.xp
        mapped = X * self._weights if self._weights.ndim == 1 else X @ self._weights
        if self._by_differences:
            scores = self._factor * summed_gaps(self._device, mapped, self._points, xp.square)
        else:
            scores = mapped @ self._points.mT
            scores += self._factor * xp.linalg.vector_norm(mapped, axis=1, keepdims=True) ** 2
        scores += self._bias
        return scores


class _Pooled:
    """Minus half the squared distances from LDA's classes, which share their metrics."""

    def __init__(self, device: Device, dtype: str, arrays: Arrays) -> None:
        origin = arrays["means"][0]
        rounded = origin.astype(dtype)
        offsets = arrays["class_offsets"] + (origin - rounded)
        whiteners = np.split(arrays["whiteners"], arrays["whitener_offsets"][1:-1])
        terms = []
        for scale, whitener, metric in zip(
            arrays["scales"], whiteners, arrays["metrics"], strict=True
        ):
            if metric == _LOW_RANK_METRIC:
                terms.append((scale, -0.5))
            if len(whitener) > 0:
                terms.append(((whitener * scale).T, 0.5 if metric == _LOW_RANK_METRIC else -0.5))
        self.width = max(offsets.shape)
        self._origin = device.put(rounded, dtype)
        # The bias is zero or minus infinity, so each term can have it.
        self._terms = [
            _SharedMetric(device, dtype, weights, offsets, factor, arrays["class_bias"])
            for weights, factor in terms or [(np.zeros_like(origin), -0.5)]
        ]

    def __call__(self, X: DeviceArray) -> DeviceArray:
        centred = X - self._origin
        scores = self._terms[0](centred)
        for term in self._terms[1:]:
            scores += term(centred)
        return scores


class _KernelAxes:
    """All the axes of a kernel model."""

    def __init__(self, device: Device, arrays: Arrays) -> None:
        self._xp = device.xp
        size = arrays["axes"].shape[1]
        self._axes = Affine(device, "float64", arrays["axes"], arrays["axis_bias"], np.zeros(size))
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


def maps_of(device: Device, dtype: str, arrays: Arrays, wanted: set[str]) -> dict[str, Any]:
    """The `wanted` ones of "transform" and "predict", which gives the classes' scores."""
    if "class_offsets" in arrays:
        return {"predict": _Pooled(device, dtype, arrays)}
    if "whiteners" in arrays:
        return {"predict": _Quadratic(device, dtype, arrays)}
    kept = slice(int(arrays.get("n_components", 0)))
    if "kernel" in arrays:
        axes = _kernel_axes(device, arrays)
        weights = arrays["coefficients"]
        scores = Affine(device, dtype, weights, arrays["class_bias"], np.zeros(weights.shape[1]))
        return {"transform": _Then(axes, lambda Z: Z[:, kept]), "predict": _Then(axes, scores)}
    maps, origin = {}, arrays["origin"]
    if "transform" in wanted:
        weights, bias = arrays["axes"][kept], arrays["axis_bias"][kept]
        maps["transform"] = Affine(device, dtype, weights, bias, origin)
    if "predict" in wanted:
        weights, bias = arrays["coefficients"], arrays["class_bias"]
        maps["predict"] = Affine(device, dtype, weights, bias, origin)
    return maps
