"""The `priors` parameter: by position, by label, or "equal"."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._data.arrays import Array
from .sklearn_private import StrOptions

type PriorsLike = ArrayLike | Mapping[Any, float] | None
PRIORS_CONSTRAINT = ["array-like", Mapping, StrOptions({"equal"}), None]

# Shares that were rounded for typing still count as summing to 1.
_SUM_TOLERANCE = 1e-5
_MOST_LISTED = 10


class Priors:
    """A value of `priors`, which gives the core one number for each class."""

    def __init__(self, priors: Any) -> None:
        self._equal = isinstance(priors, str)
        self._labels: list[Any] | None = None
        self._values: list[float] = []
        if hasattr(priors, "items"):  # A mapping or a pandas Series.
            pairs = list(priors.items())
            self._labels = [label for label, _ in pairs]
            self._values = _as_shares([value for _, value in pairs])
            if len(set(self._labels)) < len(pairs):
                raise ValueError(f"priors has a label more than once: {_listed(self._labels)}")
        elif priors is not None and not self._equal:
            self._values = _as_shares(priors)

    @property
    def depend_on_classes(self) -> bool:
        return self._equal or self._labels is not None

    def of(self, classes: Array, *, subset: bool = False) -> list[float]:
        """The priors in the order of `classes`, or none for the class proportions.

        With `subset`, there may be more classes than these, as for a stream or a fold.
        """
        if self._equal:
            return [1 / len(classes) for _ in classes]
        if self._labels is None:
            return self._values
        labels, wanted = self._labels, classes.tolist()
        if classes.dtype.kind in "mM":  # Dates compare equal only in one unit and type.
            labels = np.array(labels, classes.dtype).tolist()
        by_label = dict(zip(labels, self._values, strict=True))
        if missing := [label for label in wanted if label not in by_label]:
            raise ValueError(
                f"priors has no entry for class {_listed(missing)}. A dict or Series goes by "
                f"label, and its labels are {_listed(labels)}; a list goes by position"
            )
        if not subset and len(labels) > len(wanted):
            known = set(wanted)
            unknown = [label for label in labels if label not in known]
            raise ValueError(
                f"priors has an entry for {_listed(unknown)}, but the classes of y are "
                f"{_listed(wanted)}"
            )
        return [by_label[label] for label in wanted]


def _as_shares(priors: Any) -> list[float]:
    try:
        values = np.asarray(priors, dtype=np.float64)
    except ValueError as error:
        raise ValueError(f"priors must be numbers: {error}") from None
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"priors must have one entry for each class, got shape {values.shape}")
    if (values >= 0).all() and values.any() and abs(values.sum() - 1) > _SUM_TOLERANCE:
        warnings.warn("The priors do not sum to 1. Renormalizing", UserWarning, stacklevel=8)
    return values.tolist()


def _listed(labels: list[Any]) -> str:
    shown = ", ".join(repr(label) for label in labels[:_MOST_LISTED])
    return shown + ", ..." if len(labels) > _MOST_LISTED else shown
