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
    return hasattr(type(X), "__dask_graph__")


def labelled_rows(X: Any, y: Any, sample_weight: Any = None) -> LabelledRows:
    """The rows of a fit."""
    if type(X) is np.ndarray:
        return MemoryRows(X, y, sample_weight, None)
    if _is_dask(X):
        from .dask_rows import DaskRows

        return DaskRows(X, y, sample_weight)
    return MemoryRows(X, y, sample_weight, column_names(X))


def add_rows(statistics: LabelledStatistics, X: Any, y: Any, sample_weight: Any) -> None:
    """Add a batch, which may be empty, to `statistics`. If this raises, they are unchanged."""
    if _is_dask(X):
        batch = labelled_rows(X, y, sample_weight).statistics(statistics.per_class)
        vars(statistics).update(vars(statistics + batch))
        return
    names = column_names(X)
    check_names(names, statistics.feature_names)
    statistics._add_rows(X, y, sample_weight, names)


def check_columns(X: Any, columns: Columns) -> None:
    """Raise if rows in memory do not have these columns."""
    if not _is_dask(X):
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
    if _is_dask(X):
        from .dask_scores import score_blocks

        return score_blocks(X, score, columns, row_shape, dtype)
    columns.check_names(column_names(X))
    rows = as_rows(X)
    columns.check_width(rows)
    return score(rows)
