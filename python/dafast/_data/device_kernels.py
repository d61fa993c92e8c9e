"""Kernel values on a device: Gram matrices, and the ridge regression of an exact fit."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .arrays import Array, as_dense, as_rows
from .device import Device, DeviceArray, block_rows, detached, device_of, runs
from .placement import dtype_name, is_device_matrix, is_narrow_float, is_on_device, on_host
from .rows import Progress

_Kind = _core.Kernel.Kind

# |x|^2 + |y|^2 - 2 x.y is off by their rounding. Past these values of gamma |x|^2, float32 gives
# way to float64, and that to differences. The core has the same limits.
_LARGEST_EXPONENT = {"float32": 16, "float64": 1e4}
# Wider panels make the products faster, and the inverses on the diagonal slower.
PANEL_COLUMNS = 1024


class Points(NamedTuple):
    """Rows as a kernel reads them, with their squared norms."""

    rows: DeviceArray
    norms: DeviceArray

    def part(self, span: slice) -> Points:
        return Points(self.rows[span, :], self.norms[span])


class DeviceKernel:
    """A kernel function of rows less `origin`, and the `support` that they are compared with."""

    def __init__(
        self,
        device: Device,
        kernel: _core.Kernel,
        support: DeviceArray,
        origin: Array,
        dtype: str = "float64",
    ) -> None:
        self._device = device
        self._kernel = kernel
        self._dtype = dtype
        self._gamma = 1 / support.shape[1] if kernel.gamma is None else kernel.gamma
        self._origin = device.put(origin, dtype)
        self.support = self.points(support)
        self.by_differences = kernel.kind == _Kind.laplacian
        if kernel.kind == _Kind.rbf:
            exponent = self._gamma * float(device.xp.max(self.support.norms))
            self.by_differences = not exponent < _LARGEST_EXPONENT[dtype]
        if self.by_differences:  # They need no origin, and subtracting one would round the rows.
            self._origin = device.xp.zeros_like(self._origin)
            self.support = self.points(support)

    def points(self, X: DeviceArray) -> Points:
        xp = self._device.xp
        rows = self._device.cast(X, self._dtype) - self._origin
        norms = xp.sum(rows * rows, axis=1)
        if self._kernel.kind == _Kind.cosine:
            rows /= xp.sqrt(xp.where(norms > 0, norms, xp.ones_like(norms)))[:, None]
        return Points(rows, norms)

    def values(self, left: Points, right: Points | None = None) -> DeviceArray:
        """The kernel of each of `left` with each of `right`, which by default is the support."""
        xp, kernel = self._device.xp, self._kernel
        right = right or self.support
        if self.by_differences:
            measure = xp.square if kernel.kind == _Kind.rbf else xp.abs
            return xp.exp(-self._gamma * summed_gaps(self._device, left.rows, right.rows, measure))
        values = left.rows @ right.rows.mT
        if kernel.kind in (_Kind.linear, _Kind.cosine):
            return values
        if kernel.kind == _Kind.rbf:
            values -= left.norms[:, None] / 2
            values -= right.norms / 2
            values *= 2 * self._gamma
            return xp.exp(xp.minimum(values, xp.zeros_like(self._origin[:1])))
        values *= self._gamma
        values += kernel.coef0
        return xp.tanh(values) if kernel.kind == _Kind.sigmoid else values**kernel.degree


def summed_gaps(
    device: Device, left: DeviceArray, right: DeviceArray, measure: Callable[..., DeviceArray]
) -> DeviceArray:
    """For each pair of rows, the sum of `measure` over the differences of their entries."""

    def of_rows(span: slice) -> DeviceArray:
        return device.xp.sum(measure(left[span, None, :] - right), axis=2)

    step = block_rows(right.shape[0] * right.shape[1], dtype_name(right))
    return device.by_blocks(of_rows, left.shape[0], step)


def gram_matrix(X: Any, Y: Any, kernel: _core.Kernel) -> DeviceArray:
    """As the core's ``gram``, for arrays of which one at least is on a device."""
    device = device_of(X if is_on_device(X) else Y)
    with device.working():
        left = _onto(device, X, "X")
        right = left if Y is None else _onto(device, Y, "Y")
        _check(kernel, left.shape[1], right.shape[1])
        dtype = device.result_dtype(left, right)
        attempts = ["float32"] * (is_narrow_float(left) and is_narrow_float(right))
        for products in attempts + ["float64"] * device.has_float64:
            if (gram := _gram_in(device, kernel, left, right, products, dtype)) is not None:
                return gram
        device.check_finite(left)
        device.check_finite(right, "Y")
        others = None if Y is None else as_rows(right)
        return device.put(_core.gram(as_rows(left), others, kernel), dtype)


def _check(kernel: _core.Kernel, *widths: int) -> None:
    """Has the core refuse a bad kernel or unequal widths."""
    X, Y = (np.zeros((1, width)) for width in widths)
    _core.gram(X, Y, kernel)


def _onto(device: Device, X: Any, name: str) -> DeviceArray:
    if is_device_matrix(X) and device.holds(X):
        return detached(X)
    rows = as_dense(as_rows(X, name))
    return device.put(
        rows, "float32" if is_narrow_float(rows) or not device.has_float64 else "float64"
    )


def _gram_in(
    device: Device,
    kernel: _core.Kernel,
    X: DeviceArray,
    Y: DeviceArray,
    products: str,
    dtype: str,
) -> DeviceArray | None:
    """None if products of this type are not good enough, or a value is not finite."""
    xp, origin = device.xp, np.zeros(Y.shape[1])
    if kernel.kind == _Kind.rbf:
        origin = on_host(xp.mean(device.cast(Y[:: Y.shape[0] // 256 + 1, :], products), axis=0))
    function = DeviceKernel(device, kernel, Y, origin, products)
    if products == "float32":
        is_far = function.by_differences and kernel.kind == _Kind.rbf and device.has_float64
        if is_far or not device.keeps_float32() & _suits_float32(xp, function.support):
            return None
    checks = [xp.all(xp.isfinite(function.support.norms))]

    def checked(left: Points, right: Points) -> DeviceArray:
        values = device.cast(function.values(left, right), dtype)
        checks.append(xp.isfinite(xp.sum(values) + xp.sum(left.norms)))
        if products == "float32":
            checks.append(_suits_float32(xp, left))
        return values

    step = block_rows(max(Y.shape), products)
    if X is Y:
        support, n_rows = function.support, Y.shape[0]
        spans = list(runs(n_rows, step))
        strips = [checked(support.part(s), support.part(slice(s.start, n_rows))) for s in spans]
        gram = device.stacked(_mirrored(xp, strips, spans), n_rows)
    else:
        gram = device.by_blocks(
            lambda span: checked(function.points(X[span, :]), function.support), X.shape[0], step
        )
    return gram if xp.all(xp.stack(checks)) else None


def _suits_float32(xp: Any, points: Points) -> DeviceArray:
    """Whether no row is so small that its products underflow, as a boolean on the device."""
    smallest_norm = 1e-15
    return xp.all((points.norms > smallest_norm) | xp.all(points.rows == 0, axis=1))


def _mirrored(xp: Any, strips: list[DeviceArray], spans: list[slice]) -> Iterator[DeviceArray]:
    """The rows of a symmetric matrix, from strips that start at its diagonal."""
    for number, (strip, span) in enumerate(zip(strips, spans, strict=True)):
        height = strip.shape[0]
        before = [
            above[:, span.start - other.start : span.stop - other.start].mT
            for above, other in zip(strips[:number], spans, strict=False)
        ]
        corner = xp.triu(strip[:, :height]) + xp.triu(strip[:, :height], k=1).mT
        yield xp.concat([*before, corner, strip[:, height:]], axis=1)


class _Panel(NamedTuple):
    """Some columns of a Cholesky factor."""

    inverse: DeviceArray  #: Of their triangle on the diagonal.
    below: DeviceArray


def solve_ridge(
    device: Device, X: DeviceArray, system: _core.RidgeSystem, progress: Progress
) -> tuple[Array, Array, float] | None:
    """The parts of the core's ``RidgeSolution``, or None if the matrix is not definite."""
    xp = device.xp
    rows = xp.take(X, device.put(system.rows()), axis=0)
    kernel = DeviceKernel(device, system.kernel, rows, system.origin())
    del rows
    try:
        panels, trace = _factor(device, kernel, system, progress)
    except (RuntimeError, ValueError) as error:  # Some libraries raise, and others give NaN.
        if "LinAlgError" not in type(error).__name__:
            raise
        return None

    rest, halves = device.put(system.sides().T, "float64"), []
    for inverse, below in panels:
        halves.append(inverse @ rest[: inverse.shape[0], :])
        rest = _after(rest, inverse.shape[0]) - below @ halves[-1]
    solved = rest  # It has no rows left.
    for (inverse, below), half in zip(reversed(panels), reversed(halves), strict=True):
        solved = xp.concat([inverse.mT @ (half - below.mT @ solved), solved])
    solutions = on_host(solved).T
    if not np.isfinite(solutions).all():
        return None
    diagonal = on_host(xp.sum(panels[-1].inverse ** 2, axis=0))
    return solutions, diagonal[len(diagonal) - system.held_out :], float(trace)


def _factor(
    device: Device, kernel: DeviceKernel, system: _core.RidgeSystem, progress: Progress
) -> tuple[list[_Panel], DeviceArray]:
    """The factor of K + alpha I, and the trace of K.

    By panels, because the standard has no triangular solve, and because only the lower triangle
    is then computed and kept. The last panel holds all the rows that are held out.
    """
    xp, support = device.xp, kernel.support
    n_rows = support.rows.shape[0]
    last_start = max(n_rows - max(PANEL_COLUMNS, system.held_out), 0)
    cuts = [*range(0, last_start, PANEL_COLUMNS), last_start, n_rows]
    panels: list[_Panel] = []
    trace = 0
    for start, stop in pairwise(cuts):
        width = stop - start
        columns = kernel.values(
            support.part(slice(start, n_rows)), support.part(slice(start, stop))
        )
        trace += xp.linalg.trace(columns[:width, :])
        for panel, end in zip(panels, cuts[1:], strict=False):
            earlier = panel.below[start - end :, :]
            columns -= earlier @ earlier[:width, :].mT
        ridge = system.alpha * xp.eye(width, dtype=xp.float64, device=columns.device)
        inverse = xp.tril(xp.linalg.inv(xp.linalg.cholesky(columns[:width, :] + ridge)))
        panels.append(_Panel(inverse, _after(columns, width) @ inverse.mT))
        if progress:
            done = stop / n_rows
            progress(done * done * (3 - 2 * done))
    return panels, trace


def _after(matrix: DeviceArray, n_rows: int) -> DeviceArray:
    """The standard does not let a slice start at the end."""
    return matrix[n_rows:, :] if n_rows < matrix.shape[0] else matrix[:0, :]
