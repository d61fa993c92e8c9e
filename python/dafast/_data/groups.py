"""The groups that rows belong to, such as speakers or patients."""

from typing import Any

import numpy as np

from .arrays import Array
from .frames import first_missing
from .placement import on_host


def group_values(groups: Any) -> Array:
    values = np.asarray(on_host(groups))
    if values.ndim != 1:
        raise ValueError(f"groups should be a 1d array, got shape {values.shape}")
    row = first_missing(groups)
    if row is None and values.dtype.kind in "fOmM":
        row = next((i for i, value in enumerate(values) if value is None or value != value), None)
    if row is not None:
        raise ValueError(
            f"groups has a missing value at row {row}; give the row a group of its own"
        )
    return values


def number_groups(groups: Any, n_rows: int) -> tuple[Array, Array]:
    """The sorted distinct groups, and each row's position among them as int32."""
    values = group_values(groups)
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows but groups has {len(values)}")
    try:
        distinct, numbers = np.unique(values, return_inverse=True)
    except TypeError:
        raise ValueError("groups must be all numbers or all text") from None
    return distinct, numbers.astype(np.int32)
