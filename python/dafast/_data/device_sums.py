"""The passes over labelled rows on a device.

Rows are read in the order of their classes. A block then holds few classes, however many there
are, so its sums by class are one narrow product. Sums stay on the device until the pass ends.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .arrays import Array
from .device import Device, DeviceArray, block_rows, runs
from .placement import on_host

# A block's sums by class cost as much as this many more columns would.
_MOST_CLASSES = 256

#: Takes positions and the name of a type, and returns a new array of those rows.
type Reader = Callable[[DeviceArray, str], DeviceArray]


class Block(NamedTuple):
    """Some rows, whose classes are a range."""

    positions: DeviceArray
    classes: slice
    codes: DeviceArray  #: None if there is one class.


class ClassOrder:
    """The `positions` of rows, sorted by class. `weights` go by position, and are float64."""

    def __init__(
        self, device: Device, positions: DeviceArray, sizes: Array, weights: DeviceArray = None
    ) -> None:
        self.device = device
        self.positions = positions
        self.sizes = sizes
        self.weights = weights
        self._ends = sizes.cumsum()
        self._starts = self._ends - sizes

    @cached_property
    def _device_ends(self) -> DeviceArray:
        return self.device.put(self._ends)

    def at(self, places: Array) -> DeviceArray:
        """The positions of the rows at these places in the order."""
        return self.device.xp.take(self.positions, self.device.put(places), axis=0)

    def members(self, classes: Array | None) -> DeviceArray:
        """The positions of the rows of these classes, or of all."""
        if classes is None:
            return self.positions
        return self.at(np.concatenate([np.arange(self._starts[k], self._ends[k]) for k in classes]))

    def central_rows(self, read: Reader, dtype: str) -> Array:
        """For each class, the median of its first, middle and last rows."""
        places = np.stack([self._starts, self._starts + self.sizes // 2, self._ends - 1])
        rows = read(self.at(places.clip(0, self._ends[-1] - 1).ravel()), dtype)
        xp = self.device.xp
        a, b, c = (rows[third, :] for third in runs(places.size, len(self.sizes)))
        return on_host(xp.maximum(xp.minimum(a, b), xp.minimum(xp.maximum(a, b), c)))

    def blocks(self, classes: slice, width: int, dtype: str) -> Iterator[Block]:
        device, ends = self.device, self._ends
        for some in runs(classes.stop, _MOST_CLASSES, classes.start):
            step = block_rows(max(width, some.stop - some.start), dtype)
            for span in runs(int(ends[some.stop - 1]), step, int(self._starts[some.start])):
                first, last = ends.searchsorted([span.start, span.stop - 1], "right").tolist()
                codes = None
                if first < last:
                    places = device.positions(span)
                    codes = device.xp.searchsorted(self._device_ends, places, side="right")
                yield Block(self.positions[span], slice(first, last + 1), codes)

    def for_each_row(self, by_class: DeviceArray, block: Block) -> DeviceArray:
        """The row of `by_class` for each row's class, or one row if that serves for all."""
        if block.codes is None:
            return by_class[block.classes, :]
        return self.device.xp.take(by_class, block.codes, axis=0)

    def weights_of(self, block: Block) -> DeviceArray:
        """As a column."""
        return self.device.xp.take(self.weights, block.positions, axis=0)[:, None]


class _ClassSums:
    """Sums of values by class, which come to the host only when all the blocks are in."""

    def __init__(self, order: ClassOrder, width: int) -> None:
        self._device = order.device
        self._shape = len(order.sizes), width
        self._classes: list[slice] = []
        self._parts: list[Any] = []

    def add(self, block: Block, values: DeviceArray) -> None:
        device, xp = self._device, self._device.xp
        if block.codes is None:
            members = xp.ones_like(values[:, :1])
        else:
            is_member = block.codes[:, None] == device.positions(block.classes)
            members = xp.astype(is_member, values.dtype)
        self._classes.append(block.classes)
        self._parts.append(device.products(members, values))

    def total(self) -> Array:
        total = np.zeros(self._shape)
        parts = self._device.gathered(self._parts)
        first = 0
        for classes in self._classes:
            last = first + classes.stop - classes.start
            total[classes] += parts[first:last]
            first = last
        return total


def take_statistics(
    order: ClassOrder, read: Reader, dtype: str, alone: Array | None, sample: Array | None
) -> _core.Statistics | None:
    """The statistics of the classes in `alone`, each with its scatter, or else of all, pooled.

    Products are taken in `dtype`. Returns None if only the core can deal with these values.
    """
    shifts = order.central_rows(read, dtype).astype(np.float64)
    for products in (dtype, "float64") if order.device.has_float64 else (dtype,):
        sums = _shifted_sums(order, read, shifts, products, alone)
        if (statistics := _core.Statistics.from_sums(**sums, sample=sample)) is not None:
            return statistics
        if not np.isfinite(sums["residuals"]).all():
            break
        shifts += sums["residuals"] / np.where(sums["rows"] > 0, sums["counts"], 1)[:, None]
    return None


def _shifted_sums(
    order: ClassOrder, read: Reader, shifts: Array, dtype: str, alone: Array | None
) -> dict[str, Any]:
    device, (n_classes, width) = order.device, shifts.shape
    origins = device.put(shifts, dtype)
    residual_sums, weight_sums = _ClassSums(order, width), _ClassSums(order, 2)
    rows, squares = np.zeros(n_classes), []
    groups = [slice(0, n_classes)] if alone is None else [slice(k, k + 1) for k in alone.tolist()]
    for classes in groups:
        rows[classes] = order.sizes[classes]
        square = 0
        for block in order.blocks(classes, width, dtype):
            residuals = read(block.positions, dtype)
            residuals -= order.for_each_row(origins, block)
            weighted = residuals
            if order.weights is not None:
                weights = order.weights_of(block)
                weight_sums.add(block, device.xp.concat([weights, weights * weights], axis=1))
                weighted = residuals * weights
            residual_sums.add(block, weighted)
            square += device.products(weighted, residuals)
        squares.append(square)
    counts, squared_weights = (rows, rows) if order.weights is None else weight_sums.total().T
    return {
        "counts": counts,
        "squared_weights": squared_weights,
        "rows": rows,
        "shifts": shifts,
        "residuals": residual_sums.total(),
        "squares": device.gathered(squares),
        "per_class": alone is not None,
        "float32_products": dtype == "float32",
    }


def measure(order: ClassOrder, read: Reader, request: _core.SecondPass) -> Array:
    """What ``request.measure`` gives on the host."""
    device, xp, shares = order.device, order.device.xp, request.class_weights()
    means, matrix = (device.put(part, "float64") for part in (request.means(), request.matrix()))
    class_weights = device.put(shares[:, None], "float64")
    scatter = device.put(np.zeros((1, 1)), "float64")
    fourth_moments = _ClassSums(order, 1)
    wanted = np.flatnonzero(shares).tolist() or [0]
    for block in order.blocks(slice(wanted[0], wanted[-1] + 1), means.shape[1], "float64"):
        residuals = read(block.positions, "float64") - order.for_each_row(means, block)
        weights = order.for_each_row(class_weights, block)
        if order.weights is not None:
            weights = weights * order.weights_of(block)
        if request.is_scatter:
            projected = (residuals * xp.sqrt(weights)) @ matrix.mT
            scatter = scatter + device.products(projected, projected)
        else:
            residuals *= order.for_each_row(matrix, block)
            squares = xp.sum(residuals * residuals, axis=1, keepdims=True)
            fourth_moments.add(block, weights * squares * squares)
    if not request.is_scatter:
        return fourth_moments.total().T
    return on_host((scatter + scatter.mT) / 2)
