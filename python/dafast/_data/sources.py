"""The entry points for rows, and the only code that asks where they are.

Dask and array-api-compat are optional, so the modules that use them load when they are needed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .arrays import Array, Rows, as_rows
from .columns import Columns, check_names
from .frames import column_names
from .memory_rows import memory_rows
from .placement import is_device_matrix, on_host
from .rows import LabelledRows
from .statistics import LabelledStatistics


def _is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and not hasattr(type(X), "dims")


def _unwrapped(X: Any) -> Any:
    """The NumPy or Dask array inside an xarray; anything else as it is."""
    return X.data if hasattr(type(X), "dims") and hasattr(type(X), "data") else X


def labelled_rows(X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> LabelledRows:
    """The rows of a fit."""
    if type(X) is np.ndarray:
        return memory_rows(X, y, sample_weight, groups, None)
    X = _unwrapped(X)
    if _is_dask(X):
        from .dask_rows import DaskRows

        return DaskRows(X, _unwrapped(y), _unwrapped(sample_weight), _unwrapped(groups))
    if is_device_matrix(X):
        from .device_rows import DeviceRows

        return DeviceRows(X, y, sample_weight, groups)
    return memory_rows(X, y, sample_weight, groups, column_names(X))


def add_rows(statistics: LabelledStatistics, X: Any, y: Any, sample_weight: Any) -> None:
    """Add a batch, which may be empty, to `statistics`. If this raises, they are unchanged."""
    batch = None
    if _is_dask(_unwrapped(X)):
        batch = labelled_rows(X, y, sample_weight).statistics(statistics.per_class)
    elif is_device_matrix(X):
        from .device_rows import DeviceRows

        batch = DeviceRows(X, y, sample_weight, None).for_stream(statistics)
    if batch is not None:
        vars(statistics).update(vars(statistics + batch))
        return
    names = column_names(X)
    check_names(names, statistics.feature_names)
    statistics._add_rows(X, y, sample_weight, names)


def check_columns(X: Any, columns: Columns) -> None:
    """Raise if rows in memory do not have these columns."""
    if not _is_dask(_unwrapped(X)):
        columns.check_names(column_names(X))
        columns.check_width(as_rows(X, allow_empty=True))


def score_rows(
    X: Any,
    score: Callable[..., Any],
    columns: Columns,
    row_shape: tuple[int, ...],
    on_device: Callable[..., Any] | None = None,
    classes: Array | None = None,
    out: Any = None,
) -> Any:
    """Apply `score` to unlabelled rows, which must have these `columns`.

    For Dask the result is lazy, so `score` must pickle and must not change later. It gives each
    row a result of `row_shape`: one of `classes` if they are given, and else numbers of the rows'
    floating type. `on_device` takes its place for rows on a device, which are otherwise copied to
    the host. `out` is checked and passed on.
    """
    X = _unwrapped(X)
    if _is_dask(X):
        if out is not None:
            raise ValueError("out needs rows in memory; the result for Dask is lazy")
        from .dask_scores import score_blocks

        return score_blocks(
            X, score, columns, row_shape, None if classes is None else classes.dtype
        )
    if is_device_matrix(X):
        from .device_scores import score_device_rows

        return score_device_rows(X, on_device, score, columns, row_shape, classes, out)
    columns.check_names(column_names(X))
    rows = as_rows(X, to_score=True)
    columns.check_width(rows)
    if out is not None:
        _check_output(out, (rows.shape[0], *row_shape))
    return score(rows, out)


def rank_rows(
    X: Any,
    top: Callable[[Rows], tuple[Array, Array]],
    columns: Columns,
    k: int,
    on_device: Callable[..., Any],
    classes: Array,
) -> tuple[Any, Any]:
    """As `score_rows`, where `top` gives each row `k` class positions and `k` numbers.

    `on_device` gives them side by side.
    """
    X = _unwrapped(X)
    if not (_is_dask(X) or is_device_matrix(X)):
        codes, numbers = score_rows(X, lambda rows, _: top(rows), columns, (k,))
        return classes.take(codes), numbers
    both = score_rows(X, partial(_side_by_side, top), columns, (2 * k,), on_device)
    codes, numbers = both[:, :k], both[:, k:]
    if _is_dask(X):
        empty = np.empty((0, 0), classes.dtype)
        return codes.map_blocks(partial(_labels_at, classes), meta=empty), numbers
    from .device_scores import labels_of

    return labels_of(codes, classes), numbers


def _side_by_side(top: Callable[[Rows], tuple[Array, Array]], rows: Rows) -> Array:
    codes, numbers = top(rows)
    return np.hstack([codes.astype(numbers.dtype), numbers])


def _labels_at(classes: Array, codes: Array) -> Array:
    return classes.take(codes.astype(np.intp))


def _check_output(out: Any, shape: tuple[int, ...]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, got {type(out).__name__}")
    if out.dtype.char not in "fd":
        raise ValueError(f"out must hold float32 or float64, but it holds {out.dtype}")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")


def gram_of(X: Any, Y: Any, kernel: _core.Kernel) -> Any:
    """The Gram matrix of `X` with `Y`, or with itself if that is None."""
    if is_device_matrix(X) or is_device_matrix(Y):
        from .device_kernels import gram_matrix

        return gram_matrix(X, Y, kernel)
    return _core.gram(as_rows(X), None if Y is None else as_rows(Y, "Y"), kernel)


def in_memory(*containers: Any) -> list[Any]:
    """The same on the host. Dask collections are computed together, so their rows stay paired."""
    values = [on_host(_unwrapped(container)) for container in containers]
    if lazy := [position for position, value in enumerate(values) if _is_dask(value)]:
        from .dask_graphs import compute_together

        computed = compute_together([values[position] for position in lazy])
        for position, value in zip(lazy, computed, strict=True):
            values[position] = value
    return values
