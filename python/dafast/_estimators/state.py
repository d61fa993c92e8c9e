"""What a fitted estimator holds: a solved model, or a stream that is solved on demand.

An estimator holds one of the two in one attribute. A call reads that attribute once, so it works
on one model with that model's labels, whatever another thread does meanwhile. There is no lock,
which a forked child could inherit in its locked state.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Array, Rows, as_rows, result_dtype, take_rows
from .._data.transport import from_bytes, to_bytes
from .._predictor.methods import DECISION_FUNCTION, PREDICT, TRANSFORM
from .kernel_functions import blocks_of, call_kernel
from .statistics import ClassStatistics

#: A callable kernel, and the support rows with which it makes the core model's input.
CustomKernel = tuple[Callable[..., Any], Any]


class Solved:
    """A core model with all that gives it meaning. Only `cache` ever changes."""

    __slots__ = ("cache", "classes", "custom", "dtype", "model", "names")

    def __init__(
        self,
        model: Any,
        classes: Array,
        names: list[str] | None,
        dtype: Any,
        custom: CustomKernel | None = None,
    ) -> None:
        self.model = model
        self.classes = classes
        self.names = names
        self.dtype = dtype
        self.custom = custom
        self.cache: dict[str, Any] = {}

    @property
    def n_features(self) -> int:
        return self.model.n_features if self.custom is None else self.custom[1].shape[1]

    def row_shape(self, method: int) -> tuple[int, ...]:
        """The shape of one row's result."""
        if method == TRANSFORM:
            return (self.model.n_components,)
        if method == PREDICT or (method == DECISION_FUNCTION and len(self.classes) == 2):
            return ()
        return (len(self.classes),)

    def score(self, method: int, rows: Rows) -> Array:
        if self.custom is None:
            result = self.model.apply(method, rows)
        else:
            result = self._score_with_kernel(method, rows, *self.custom)
        return self.labels_of(result) if method == PREDICT else result

    def _score_with_kernel(
        self, method: int, rows: Rows, kernel: Callable[..., Any], support: Any
    ) -> Array:
        _core.check_finite(rows)
        support = as_rows(support)
        blocks = (take_rows(rows, block) for block in blocks_of(rows.shape[0], support.shape[0]))
        parts = [self.model.apply(method, call_kernel(kernel, X, support)) for X in blocks]
        return np.concatenate(parts, dtype=None if method == PREDICT else result_dtype(rows))

    def labels_of(self, codes: Array) -> Array:
        classes = self.classes
        # Labels 0, 1, ... are their own codes, which spares a large call a second array.
        numbered = len(codes) > len(classes) + 1000 and classes.dtype == codes.dtype
        if numbered and (classes == np.arange(len(classes))).all():
            return codes
        return classes.take(codes)

    def __getstate__(self) -> tuple[Any, ...]:
        """For the way to a worker."""
        return to_bytes(self.model), self.classes, self.names, self.dtype, self.custom

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Solved.__init__(self, from_bytes(state[0]), *state[1:])


class Stream:
    """Statistics that `partial_fit` adds to in place, and the model that a reader made of them.

    A reader sets `is_read` and then copies the statistics. The writer adds a batch and then, if
    `is_read` is set, gives the estimator a new `Stream`. So a model that lacks the batch can
    only land in a `Stream` that the estimator has let go.
    """

    __slots__ = ("classes", "is_read", "n_features", "names", "solved", "statistics")

    def __init__(self, statistics: ClassStatistics) -> None:
        self.statistics = statistics
        self.classes = statistics.classes
        self.names = statistics.feature_names
        self.n_features = statistics.n_features
        self.is_read = False
        self.solved: Solved | None = None

    def read(self) -> ClassStatistics:
        self.is_read = True
        return copy.copy(self.statistics)
