"""A polynomial kernel model under an offset, as docs/predictor.md defines its expansion.

It is written once for devices and for ONNX. A value is an array, or a result in a graph.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._data.arrays import Array

type Value = Any
type Where = Callable[[Value, Value, Value], Value]

# The reasons for these are in the core's kernels/lanes.hpp and score/expansion.cpp.
_LAST_ORDER = 21
_ROUNDED_ZERO = 1e-12


class ExpandedAxes:
    """All the axes. `put` makes a value of a NumPy array, and `where` is as NumPy's."""

    def __init__(
        self,
        arrays: Mapping[str, Array],
        support: Array,
        put: Callable[[Array], Value],
        where: Where,
    ) -> None:
        origin = arrays["expansion_origin"]
        slopes, intercepts = arrays["expansion_slopes"], arrays["expansion_intercepts"]
        steps = arrays["gamma"] * (support - origin)
        steps -= np.outer(arrays["expansion_excess"], slopes[0])
        self.width = max(support.shape)
        self._degree, self._where = float(arrays["degree"]), where
        self._middle = float(arrays["expansion_bases"][0] - arrays["expansion_excess"][0])
        self._origin, self._ratio_slopes = put(origin), put(slopes[:1].T)
        self._slopes, self._intercepts = put(slopes[1:].T), put(intercepts[1:])
        self._bases, self._steps = put(arrays["expansion_bases"]), put(steps.T)
        self._axes, self._bias = put(arrays["axes"].T), put(arrays["axis_bias"])

    def __call__(self, X: Value) -> Value:
        rows = X - self._origin
        ratio = rows @ self._ratio_slopes + 1
        ratio = self._where(abs(ratio) < _ROUNDED_ZERO, ratio * 0 + _ROUNDED_ZERO, ratio)
        low_orders = ratio ** (self._degree - 1) * (rows @ self._slopes + self._intercepts)
        base, step = ratio * self._bases, rows @ self._steps
        if self._degree.is_integer():
            rest = self._whole_rest(base, step)
        else:
            rest = self._fractional_rest(base, step, (ratio + 1) * (_ROUNDED_ZERO * self._middle))
        return low_orders + self._bias + rest @ self._axes

    def _whole_rest(self, base: Value, step: Value) -> Value:
        total, rest, term = base + step, step * 0, step * step
        for k in range(1, int(self._degree)):
            term = term * base if k > 1 else term
            rest = total * rest + term * k
        return rest

    def _fractional_rest(self, base: Value, step: Value, rounding: Value) -> Value:
        degree, x = self._degree, step / base
        series = 1.0
        for k in range(_LAST_ORDER, 2, -1):
            series = x * ((degree - k + 1) / k) * series + 1
        series = x * x * (degree * (degree - 1) / 2) * series
        total = x + 1
        raised = self._where(total < 0, total * 0, total)
        direct = self._where(abs(base + step) < rounding, raised, total) ** degree - 1 - x * degree
        return base**degree * self._where(abs(x) < 1 / (4 * (degree + 1)), series, direct)
