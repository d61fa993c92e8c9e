"""One device of one array library, and the arithmetic that all the code for devices shares."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array
from .placement import dtype_name, is_narrow_float, is_on_device, library_of, on_host

try:
    import array_api_compat
except ImportError as error:
    raise ImportError("arrays on a GPU need array-api-compat: pip install 'dafast[gpu]'") from error

#: An array of any library that follows the array API standard.
type DeviceArray = Any

# The size of a temporary array, of which a few exist at once. Smaller ones are bound by launches.
BLOCK_BYTES = 2**28
# A float32 sum of this many products keeps about six digits.
_RUN_ROWS = 1024

_OUT_OF_MEMORY = re.compile("out of memory|RESOURCE_EXHAUSTED", re.IGNORECASE)

_DEVICES: dict[tuple[str, ...], Device] = {}


def device_of(X: DeviceArray) -> Device:
    xp = array_api_compat.array_namespace(X)
    # JAX's default types, and with them those that a user can be given, depend on a setting.
    key = (
        xp.__name__,
        str(X.device),
        str(xp.__array_namespace_info__().default_dtypes()["integral"]),
    )
    if key not in _DEVICES:
        _DEVICES[key] = Device(xp, X.device, library_of(X))
    return _DEVICES[key]


def detached(X: DeviceArray) -> DeviceArray:
    """The same memory, with no record for gradients."""
    return X.detach() if library_of(X) == "torch" else X


def runs(n_rows: int, step: int, start: int = 0) -> Iterator[slice]:
    return (slice(first, min(first + step, n_rows)) for first in range(start, n_rows, step))


def block_rows(width: int, dtype: str) -> int:
    """How many rows of this width make a block."""
    rows = max(BLOCK_BYTES // (max(width, 1) * np.dtype(dtype).itemsize), 1)
    return rows - rows % _RUN_ROWS or rows


class Device:
    """Types go by their names, such as "float64". All work on arrays belongs inside `working`."""

    def __init__(self, xp: Any, place: Any, library: str | None) -> None:
        self.xp = xp
        self._place = place
        self._library = library
        self._user_dtypes = set(xp.__array_namespace_info__().dtypes(device=place))
        with self.working():
            dtypes = xp.__array_namespace_info__().dtypes(device=place)
        self.has_float64 = "float64" in dtypes
        self.index_dtype = "int64" if "int64" in dtypes else "int32"

    @contextmanager
    def working(self, remedy: str = "pass fewer rows at a time") -> Iterator[None]:
        """Settings that last for a call and for this thread, and one error for a full device."""
        with ExitStack() as settings:
            if self._library == "cupy":
                settings.enter_context(self._place)
            elif self._library == "jax":
                jax = sys.modules["jax"]
                settings.enter_context(jax.enable_x64(self._place.platform != "tpu"))
                settings.enter_context(jax.default_matmul_precision("highest"))
            try:
                yield
            except (RuntimeError, MemoryError, ValueError) as error:
                # The libraries share no type for it. A plain MemoryError has its remedy already.
                if type(error) is MemoryError or not _OUT_OF_MEMORY.search(str(error)):
                    raise
                raise MemoryError(
                    f"{self._place} ran out of memory; free some, {remedy}, or move X to the host"
                ) from error

    def holds(self, X: Any) -> bool:
        return is_on_device(X) and library_of(X) == self._library and X.device == self._place

    def put(self, values: Any, dtype: str | None = None) -> DeviceArray:
        """A copy of an array on the host. By default it holds positions."""
        values = np.require(values, dtype or self.index_dtype, ["C", "W"])
        return self.xp.asarray(values, device=self._place)

    def positions(self, span: slice) -> DeviceArray:
        dtype = getattr(self.xp, self.index_dtype)
        return self.xp.arange(span.start, span.stop, dtype=dtype, device=self._place)

    def cast(self, X: DeviceArray, dtype: str) -> DeviceArray:
        return self.xp.astype(X, getattr(self.xp, dtype), copy=False)

    def result_dtype(self, *inputs: DeviceArray) -> str:
        is_float32 = all(map(is_narrow_float, inputs)) or "float64" not in self._user_dtypes
        return "float32" if is_float32 else "float64"

    def score_dtype(self, X: DeviceArray) -> str:
        """As on the host, int8 rows are taken for quantized embeddings."""
        return "float32" if dtype_name(X) == "int8" else self.result_dtype(X)

    def label_dtype(self, classes: Array) -> str | None:
        """A type of this device that holds the labels, if there is one."""
        if classes.dtype.kind not in "biuf":
            return None
        # PyTorch can store the wider unsigned types, but not index them.
        own = [] if classes.dtype.kind == "u" and classes.itemsize > 1 else [classes.dtype.name]
        for dtype in [*own, "float32"] if classes.dtype.kind == "f" else [*own, "int64", "int32"]:
            if dtype in self._user_dtypes and classes.astype(dtype).tolist() == classes.tolist():
                return dtype
        return None

    @cached_property
    def _probe(self) -> tuple[DeviceArray, DeviceArray]:
        order = 256  # Large enough for the units that large products run on.
        thirds = np.full((order, order), 1 / 3)
        return self.put(thirds, "float32"), self.put(np.eye(order), "float32")

    def keeps_float32(self) -> DeviceArray:
        """Whether products of float32 keep all their digits now, as a boolean on the device.

        TF32 and autocast do not. A trial shows that whatever the library and its settings.
        """
        thirds, identity = self._probe
        return (thirds @ identity)[0, 0] == thirds[0, 0]

    def products(self, A: DeviceArray, B: DeviceArray) -> Any:
        """``A.T @ B`` in float64, which on a device without it means on the host.

        Long columns are multiplied in runs. That bounds the rounding of float32, and gives a
        narrow product enough parts to fill the device.
        """
        xp, n_rows = self.xp, A.shape[0]
        width = min(A.shape[1], B.shape[1])
        run = max(_RUN_ROWS, width // 2 if A.dtype == xp.float32 else 32 * width)
        cut = n_rows - n_rows % run
        if cut == 0:
            return self._widened(A.mT @ B)
        left, right = (xp.reshape(M[:cut, :], (-1, run, M.shape[1])) for M in (A, B))
        parts = left.mT @ right
        dtype = xp.float64 if self.has_float64 else xp.float32
        total = self._widened(xp.sum(parts, axis=0, dtype=dtype))
        return total if cut == n_rows else total + self._widened(A[cut:, :].mT @ B[cut:, :])

    def _widened(self, X: DeviceArray) -> Any:
        return self.cast(X, "float64") if self.has_float64 else on_host(X).astype(np.float64)

    def gathered(self, parts: list[Any]) -> Array:
        """Results of `products`, one below another on the host, which takes a single copy."""
        if not self.has_float64:
            return np.concatenate(parts)
        return on_host(parts[0] if len(parts) == 1 else self.xp.concat(parts))

    def by_blocks(self, function: Callable[[slice], Any], n_rows: int, step: int) -> DeviceArray:
        """The results of `function` for each run of rows, one below another."""
        if n_rows <= step:
            return function(slice(0, n_rows))
        return self.stacked(map(function, runs(n_rows, step)), n_rows)

    def stacked(self, parts: Iterable[DeviceArray], n_rows: int) -> DeviceArray:
        """As ``concat``, but where arrays can be written to, the parts need not exist at once."""
        if self._library == "jax":
            return self.xp.concat(list(parts))
        out, first = None, 0
        for part in parts:
            if out is None:
                out = self.xp.empty((n_rows, *part.shape[1:]), dtype=part.dtype, device=self._place)
            out[first : first + part.shape[0], ...] = part
            first += part.shape[0]
        return out

    def check_finite(self, X: DeviceArray, name: str = "X") -> None:
        if "float" not in dtype_name(X):
            return
        xp, dtype = self.xp, "float32" if is_narrow_float(X) else "float64"

        def are_finite(rows: slice) -> DeviceArray:
            return xp.all(xp.isfinite(self.cast(X[rows, :], dtype)), axis=1)

        finite = self.by_blocks(are_finite, X.shape[0], block_rows(X.shape[1], dtype))
        if xp.all(finite):
            return
        row = int(on_host(finite).argmin())
        values = on_host(X[row, :])
        column = np.isfinite(values).argmin()
        raise ValueError(
            f"Input {name} contains {'NaN' if np.isnan(values[column]) else 'infinity'} at row "
            f"{row}, column {column}; impute the value or drop the row"
        )
