"""Scores of rows on a device, which stay there."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array, Rows, as_rows
from .columns import Columns
from .device import Device, DeviceArray, detached, device_of
from .placement import dtype_name, library_of, on_host


def score_device_rows(
    X: DeviceArray,
    on_device: Callable[..., Any] | None,
    score: Callable[[Rows], Array],
    columns: Columns,
    row_shape: tuple[int, ...],
    classes: Array | None,
    out: Any,
) -> Any:
    """`score_rows` for a device. Where `on_device` is or returns None, `score` reads a copy.

    `classes` are given if the scores are labels.
    """
    device, X = device_of(X), detached(X)
    columns.check_names(None)
    columns.check_width(np.empty((0, X.shape[1])))
    if out is not None:
        _check_output(device, X, out, (X.shape[0], *row_shape))
    dtype = device.score_dtype(X) if out is None else dtype_name(out)
    with device.working():
        # `out` may share memory with `X`, so it is filled only when the rows have been read.
        result = None if on_device is None else on_device(device, X, dtype)
        if result is None:
            device.check_finite(X)
            result = score(as_rows(X))
            if (kind := dtype if classes is None else device.label_dtype(classes)) is not None:
                result = device.put(result, kind)
        if out is None:
            return result
        detached(out)[...] = result
        return out


class DeviceLabels:
    """The labels of the classes, on a device if it has a type for them. It has none for text."""

    def __init__(self, device: Device, classes: Array) -> None:
        self._device = device
        self._classes = classes
        dtype = device.label_dtype(classes)
        self._labels = None if dtype is None else device.put(classes, dtype)

    def at(self, codes: DeviceArray) -> Any:
        if self._labels is None:
            return self._classes.take(on_host(codes))
        xp = self._device.xp
        return xp.reshape(xp.take(self._labels, xp.reshape(codes, (-1,))), codes.shape)


def labels_of(codes: DeviceArray, classes: Array) -> Any:
    """The labels at these positions, which may be of a floating type."""
    device = device_of(codes)
    with device.working():
        return DeviceLabels(device, classes).at(device.cast(codes, device.index_dtype))


def _check_output(device: Device, X: DeviceArray, out: Any, shape: tuple[int, ...]) -> None:
    if library_of(X) == "jax":
        raise TypeError("out cannot be used with JAX, whose arrays never change")
    if not device.holds(out):
        raise TypeError(f"out must be an array of the same library as X, on {X.device}")
    if dtype_name(out) not in ("float32", "float64"):
        raise ValueError(f"out must hold float32 or float64, but it holds {out.dtype}")
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has shape {shape}")
