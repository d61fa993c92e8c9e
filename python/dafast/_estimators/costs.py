"""The `costs` parameter: a matrix by position, or entries by label."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._data.arrays import Array

type CostsLike = ArrayLike | Mapping[tuple[Any, Any], float] | None
COSTS_CONSTRAINT = ["array-like", Mapping, None]


def cost_matrix(costs: Any, classes: Array, *, subset: bool = False) -> Array:
    """The costs as [true, predicted] in the order of `classes`.

    With `subset`, costs by label may name more classes than these, as for a stream.
    """
    if hasattr(costs, "loc") and costs.ndim == 2:  # A pandas frame.
        costs = costs.stack()
    if hasattr(costs, "items"):
        costs = _by_label(dict(costs.items()), classes, subset)
    try:
        matrix = np.array(costs, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"costs must be a matrix of numbers: {error}") from None
    if matrix.shape != (len(classes), len(classes)):
        raise ValueError(
            f"costs has shape {matrix.shape}, but y has {len(classes)} classes; it needs a row "
            "for each true class and a column for each predicted one"
        )
    if not np.isfinite(matrix).all():
        true, predicted = classes[np.argwhere(~np.isfinite(matrix))[0]].tolist()
        raise ValueError(f"the cost of predicting {predicted!r} for {true!r} is not finite")
    return matrix


def least_costly(probabilities: Array, costs: Array) -> Array:
    """The position of the class that `predict` gives each row of probabilities."""
    return (probabilities @ costs).argmin(axis=1)


def _by_label(entries: dict[Any, Any], classes: Array, subset: bool) -> list[list[Any]]:
    """A pair that is not listed costs 1, or 0 if the prediction is right."""
    labels = classes.tolist()
    known = set(labels)
    for pair in entries:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise ValueError(f"the keys of costs must be (true, predicted) pairs, got {pair!r}")
        if not subset and not known.issuperset(pair):
            raise ValueError(
                f"costs has an entry for {pair!r}, which is not a pair of y's classes. A dict or "
                "frame goes by label, and an array by position"
            )
    return [[entries.get((true, given), true != given) for given in labels] for true in labels]
