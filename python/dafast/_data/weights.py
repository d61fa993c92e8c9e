"""Sample weights, as users hold them, to what the core reads."""

from typing import Any

import numpy as np

from .arrays import Array
from .frames import first_missing
from .placement import on_host


def weight_values(sample_weight: Any) -> Array:
    if (row := first_missing(sample_weight)) is not None:
        raise ValueError(
            f"sample_weight has a missing value at row {row}; give 0 to leave the row out"
        )
    return np.asarray(on_host(sample_weight), dtype=np.float64)


def as_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = weight_values(sample_weight)
    if weights.ndim == 0:
        return np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape} but X has {n_rows} rows")
    return np.require(weights, requirements=["C", "A"])
