"""The entry points for rows, and the only code that asks where they are.

Dask is optional and slow to import, so its modules load when a collection turns up.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array, Rows, as_rows
from .columns import Columns, check_names
from .frames import column_names
from .memory_rows import MemoryRows
from .rows import LabelledRows
from .statistics import LabelledStatistics


def _is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and not hasattr(type(X), "dims")


def _unwrapped(X: Any) -> Any:
    """The NumPy or Dask array inside an xarray; anything else as it is."""
    return X.data if hasattr(type(X), "dims") and hasattr(type(X), "data") else X


def labelled_rows(X: Any, y: Any, sample_weight: Any = None) -> LabelledRows:
    """The rows of a fit."""
    if type(X) is np.ndarray:
        return MemoryRows(X, y, sample_weight, None)
    X = _unwrapped(X)
    if _is_dask(X):
        from .dask_rows import DaskRows

        return DaskRows(X, _unwrapped(y), _unwrapped(sample_weight))
    return MemoryRows(X, y, sample_weight, column_names(X))


def add_rows(statistics: LabelledStatistics, X: Any, y: Any, sample_weight: Any) -> None:
    """Add a batch, which may be empty, to `statistics`. If this raises, they are unchanged."""
    if _is_dask(_unwrapped(X)):
        batch = labelled_rows(X, y, sample_weight).statistics(statistics.per_class)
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
    score: Callable[[Rows], Array],
    columns: Columns,
    row_shape: tuple[int, ...],
    dtype: Any = None,
) -> Any:
    """Apply `score` to unlabelled rows, which must have these `columns`.

    For Dask the result is lazy, so `score` must pickle and must not change later. It gives each
    row a result of `row_shape` and `dtype`, which by default is the rows' floating type.
    """
    X = _unwrapped(X)
    if _is_dask(X):
        from .dask_scores import score_blocks

        return score_blocks(X, score, columns, row_shape, dtype)
    columns.check_names(column_names(X))
    rows = as_rows(X)
    columns.check_width(rows)
    return score(rows)


def in_memory(*containers: Any) -> list[Any]:
    """The same, with any Dask collections computed together so that their rows stay paired."""
    values = [_unwrapped(container) for container in containers]
    if lazy := [position for position, value in enumerate(values) if _is_dask(value)]:
        from .dask_graphs import compute_together

        computed = compute_together([values[position] for position in lazy])
        for position, value in zip(lazy, computed, strict=True):
            values[position] = value
    return values
