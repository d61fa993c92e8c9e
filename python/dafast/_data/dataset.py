"""Labelled rows in memory, as the core takes them."""

from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, Rows, as_rows, take_rows
from .labels import encode
from .weights import as_weights


class Dataset(NamedTuple):
    """Labelled rows, in the order that the core takes them."""

    X: Rows
    codes: Array
    n_classes: int
    weights: Array | None = None
    groups: Array | None = None

    def take(self, index: Array | slice) -> Dataset:
        weights = None if self.weights is None else self.weights[index]
        groups = None if self.groups is None else self.groups[index]
        return Dataset(take_rows(self.X, index), self.codes[index], self.n_classes, weights, groups)

    def copy(self) -> Dataset:
        """Arrays that come off a network may be unaligned, and those of a copy are not."""
        return self.take(np.arange(len(self.codes)))


def as_dataset(
    X: Any, y: Any, sample_weight: Any = None, *, allow_empty: bool = False
) -> tuple[Array, Dataset]:
    """Return the sorted classes, and the rows with each one's position among them."""
    rows = as_rows(X, allow_empty=allow_empty)
    classes, codes = encode(y)
    if len(codes) != rows.shape[0]:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {rows.shape[0]} rows "
            f"but y has {len(codes)} labels"
        )
    return classes, Dataset(rows, codes, len(classes), as_weights(sample_weight, len(codes)))


def without_absent_classes(classes: Array, data: Dataset) -> tuple[Array, Dataset]:
    """Forget the classes that have no row of any weight, as if those rows had not been given."""
    weights = data.weights
    present = np.bincount(data.codes, None if weights is None else weights != 0, len(classes)) > 0
    if not present.any():
        raise ValueError("sample_weight is zero for every row; some weight must be positive")
    if present.all():
        return classes, data
    codes = np.maximum(np.cumsum(present, dtype=np.int32) - 1, 0)
    return classes[present], data._replace(codes=codes[data.codes], n_classes=int(present.sum()))
