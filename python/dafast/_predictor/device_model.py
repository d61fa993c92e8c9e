"""A model on a device such as a GPU, and its results for rows that are there."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._data.arrays import Array, as_rows
from .._data.device import Device, DeviceArray, block_rows
from .._data.device_scores import DeviceLabels
from .._data.placement import dtype_name, is_narrow_float
from .device_maps import Affine, maps_of

# A row's class is a close call if its two best float32 scores are closer than this, or than this
# share of their size. The core has the same limits.
_CLOSE_CALL, _CLOSE_SHARE = 1e-3, 1e-5
# Each place takes a search of all the scores, so for more than this they are sorted once instead.
_MOST_SEARCHES = 8


def copy_on(device: Device, owner: Any, model: Any, classes: Array) -> DeviceModel:
    """The copy of `model` on this device, which lasts as long as `owner`."""
    copies = vars(owner).setdefault("_on_devices", {})
    if device not in copies:
        copies[device] = DeviceModel(device, model, classes)
    return copies[device]


class DeviceModel:
    """The core's ``Predictor`` or ``ClassDistances`` on one device.

    Its arrays are copied there when a type is first needed.
    """

    def __init__(self, device: Device, model: Any, classes: Array) -> None:
        self._device = device
        self._model = model
        self._n_classes = len(classes)
        self._labels = DeviceLabels(device, classes)
        self._maps: dict[str, dict[str, Any]] = {}
        arrays = model.arrays()
        # Without an axis there are no scores in which a NaN would show, so the core looks for it.
        parts = {"transform": arrays.get("n_components", 0) > 0, "predict": len(classes) > 0}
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
        self._log_peaks = None
        if "log_peaks" in arrays:
            widest = "float64" if device.has_float64 else "float32"
            self._log_peaks = device.put(arrays["log_peaks"], widest)

    def score(self, method: str, X: DeviceArray, result_dtype: str, k: int = 1) -> Any:
        """The result of one of the model's methods, or None if the device cannot give it.

        That of "predict_top" has the positions of `k` classes, and then their probabilities.
        """
        part = "transform" if method == "transform" else "predict"
        needs_float64 = result_dtype == "float64" or (method == "predict" and self._has_costs)
        for dtype in ["float32"] * (is_narrow_float(X) and not needs_float64) + ["float64"]:
            if part not in self._parts[dtype]:
                continue
            scores_of = self._maps_in(dtype)[part]
            if method == "transform":
                result = self._transform(scores_of, X, dtype, result_dtype)
            else:
                result = self._classify(method, k, scores_of, X, dtype, result_dtype)
            if result is not None:
                return self._labels.at(result) if method == "predict" else result
        return None

    def _maps_in(self, dtype: str) -> dict[str, Any]:
        if dtype not in self._maps:
            arrays = self._model.arrays()
            if "kernel" in arrays:
                arrays |= self._model.expansion()
            self._maps[dtype] = maps_of(self._device, dtype, arrays, self._parts[dtype])
        return self._maps[dtype]

    def _read(self, X: DeviceArray, span: slice, dtype: str) -> DeviceArray:
        rows = X[span, :]
        if self._columns is not None:
            rows = self._device.xp.take(rows, self._columns, axis=1)
        return self._device.cast(rows, dtype)

    def _are_sound(self, totals: list[DeviceArray], dtype: str) -> bool:
        """Whether these sums are finite, and products have the digits of `dtype`.

        This is where a call waits for the device.
        """
        xp = self._device.xp
        is_sound = xp.isfinite(totals[0] if len(totals) == 1 else xp.sum(xp.stack(totals)))
        if dtype == "float32":
            is_sound &= self._device.keeps_float32()
        return bool(is_sound)

    def _transform(self, axes: Any, X: DeviceArray, dtype: str, result_dtype: str) -> DeviceArray:
        device, n_rows, totals = self._device, X.shape[0], []

        def result_of(span: slice) -> DeviceArray:
            scores = device.cast(axes(self._read(X, span, dtype)), result_dtype)
            totals.append(device.xp.sum(scores))
            return scores

        step = block_rows(axes.width, dtype)
        is_one_product = isinstance(axes, Affine) and not axes.is_centred
        if is_one_product and dtype == dtype_name(X) == result_dtype and self._columns is None:
            step = n_rows  # There is no temporary to bound.
        result = device.by_blocks(result_of, n_rows, step)
        return result if self._are_sound(totals, dtype) else None

    def _classify(
        self, method: str, k: int, scores_of: Any, X: DeviceArray, dtype: str, result_dtype: str
    ) -> DeviceArray:
        """A result that follows from the classes' scores."""
        device, xp = self._device, self._device.xp
        totals, close_calls = [], []

        def result_of(span: slice) -> DeviceArray:
            scores = scores_of(self._read(X, span, dtype))
            if method == "score_samples":
                scores += device.cast(self._log_peaks, dtype)
            # A prior of zero makes a score infinite, so only the largest must be finite.
            largest = xp.max(scores, axis=1, keepdims=True)
            totals.append(xp.sum(device.cast(largest, result_dtype)))
            if dtype == "float32" and method in ("predict", "predict_top"):
                contends = scores >= largest - (_CLOSE_CALL + _CLOSE_SHARE * xp.abs(largest))
                close_calls.append(xp.sum(device.cast(contends, dtype), axis=1) > 1)
            result = self._from_class_scores(method, k, scores, largest)
            return result if method == "predict" else device.cast(result, result_dtype)

        step = block_rows(max(scores_of.width, self._n_classes), dtype)
        result = device.by_blocks(result_of, X.shape[0], step)
        if not self._are_sound(totals, dtype):
            return None
        if close_calls:
            exact = partial(self._on_host, method, k)
            return _with_rows_replaced(device, result, xp.concat(close_calls), X, exact)
        return result

    def _from_class_scores(
        self, method: str, k: int, scores: DeviceArray, largest: DeviceArray
    ) -> DeviceArray:
        xp = self._device.xp
        if method == "decision_function":
            return scores[:, 1] - scores[:, 0] if self._n_classes == 2 else scores
        if method == "mahalanobis":
            scores *= -2
            return xp.abs(scores)  # Rounding can take a distance of nothing below zero.
        if method == "predict" and self._costs is None:
            return xp.argmax(scores, axis=1)
        scores -= largest
        odds = xp.exp(scores)
        if method == "predict":
            return xp.argmin(odds @ self._costs, axis=1)
        total = xp.sum(odds, axis=1, keepdims=True)
        if method == "score_samples":
            return (largest + xp.log(total))[:, 0]
        if method == "predict_top":
            # The scores rank the classes, since the probabilities of distant ones are all zero.
            top = self._highest(scores, k)
            chances = xp.take_along_axis(odds, top, axis=1) / total
            return xp.concat([xp.astype(top, chances.dtype), chances], axis=1)
        return odds / total if method == "predict_proba" else scores - xp.log(total)

    def _highest(self, scores: DeviceArray, k: int) -> DeviceArray:
        """The columns of each row's `k` highest scores. Of equal ones, the first comes first."""
        xp = self._device.xp
        if k > _MOST_SEARCHES:
            return xp.argsort(-scores, axis=1, stable=True)[:, :k]
        # Minus infinity is to mark the classes that have a place.
        corner = scores[:1, :1]
        scores = xp.maximum(scores, xp.full_like(corner, xp.finfo(scores.dtype).min))
        placed = xp.full_like(corner, -np.inf)
        columns = self._device.positions(slice(0, self._n_classes))
        top = [xp.argmax(scores, axis=1, keepdims=True)]
        while len(top) < k:
            scores = xp.where(columns == top[-1], placed, scores)
            top.append(xp.argmax(scores, axis=1, keepdims=True))
        return xp.concat(top, axis=1)

    def _on_host(self, method: str, k: int, rows: DeviceArray) -> Array:
        """The core's result of "predict" or "predict_top", in the form of the device's."""
        if method == "predict":
            return self._model.predict(as_rows(rows), None)
        return np.hstack(self._model.predict_top(as_rows(rows), k))


def _with_rows_replaced(
    device: Device,
    result: DeviceArray,
    is_chosen: DeviceArray,
    X: DeviceArray,
    exact: Callable[[DeviceArray], Array],
) -> DeviceArray:
    """`result`, but with what `exact` gives for the chosen rows of `X`."""
    xp = device.xp
    counts = xp.cumulative_sum(device.cast(is_chosen, device.index_dtype))
    n_chosen = int(counts[-1])
    if n_chosen == 0:
        return result
    # JAX compiles for each shape, so some rows are taken twice, to make a power of two.
    size = 1 << (n_chosen - 1).bit_length()
    positions = xp.searchsorted(counts, device.positions(slice(0, size)) % n_chosen + 1)

    def replacements_of(span: slice) -> DeviceArray:
        return device.put(exact(xp.take(X, positions[span], axis=0)), dtype_name(result))

    replacements = device.by_blocks(replacements_of, size, block_rows(X.shape[1], "float32"))
    by_row = xp.take(replacements, (counts - 1) % size, axis=0)
    return xp.where(is_chosen if result.ndim == 1 else is_chosen[:, None], by_row, result)
