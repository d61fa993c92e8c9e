"""The rows that a robust fit sets aside."""

from typing import Any, TypedDict

import numpy as np
from sklearn.utils import check_random_state

from .. import _core
from .._data.arrays import Array
from .._data.dataset import Dataset
from .._data.errors import with_names
from .._data.memory_rows import MemoryRows
from .._data.rows import LabelledRows


class Outliers(TypedDict):
    """As a model file holds them."""

    n_rows: int
    rows: Array


def seed_of(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


def find_outliers(rows: LabelledRows, pooled: bool, random_state: Any) -> Outliers:
    """`pooled` judges all the classes by one covariance."""
    data, seed = _in_memory(rows), seed_of(random_state)
    found = with_names(rows.classes, rows.names, _core.find_outliers, data, pooled, seed)
    return {"n_rows": len(data.codes), "rows": found}


def as_mask(outliers: Outliers) -> Array:
    mask = np.zeros(outliers["n_rows"], bool)
    mask[outliers["rows"]] = True
    return mask


def without_rows(rows: LabelledRows, outliers: Outliers) -> LabelledRows:
    """The same rows, with no weight on the outliers."""
    data = _in_memory(rows)
    if len(data.codes) != outliers["n_rows"]:
        raise ValueError(f"X has {len(data.codes)} rows, but fit was given {outliers['n_rows']}")
    weights = np.where(as_mask(outliers), 0.0, 1.0 if data.weights is None else data.weights)
    return MemoryRows(rows.classes, data._replace(weights=weights), rows.names)


def _in_memory(rows: LabelledRows) -> Dataset:
    return rows.whole("robust=True", "fit a sample of the rows in memory")
