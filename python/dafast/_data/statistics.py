"""Class statistics that go by label, so that batches with different classes can be added."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .arrays import Array, as_rows
from .columns import check_names
from .dataset import Dataset, as_dataset, without_absent_classes
from .errors import with_names
from .labels import encode, positions, union
from .transport import from_bytes, to_bytes

# Up to this many labels, a dictionary finds their classes sooner than the core's hashing.
_FEW_LABELS = 32


class LabelledStatistics:
    """The core's class statistics, with the labels, names and dtype of the rows behind them."""

    classes: Array
    _core: Any
    _positions: dict[Any, Array] | None

    def __init__(self, per_class: bool = True) -> None:
        self._hold(_core.Statistics(bool(per_class)), np.empty(0, np.int64))
        self.feature_names: list[str] | None = None
        self._dtype: Any = np.float32

    @classmethod
    def _of(cls, core: Any, classes: Array, names: list[str] | None, dtype: Any) -> Self:
        statistics = cls.__new__(cls)
        statistics._hold(core, classes)
        statistics.feature_names = names
        statistics._dtype = dtype
        return statistics

    def _hold(self, core: Any, classes: Array) -> None:
        # In one step, so that another thread never finds a core with the wrong labels.
        vars(self).update(_core=core, classes=classes, _positions=None)

    @property
    def per_class(self) -> bool:
        return self._core.per_class

    @property
    def n_features(self) -> int:
        """0 until the first update."""
        return self._core.n_features

    @property
    def counts(self) -> Array:
        """The weight of each class, of shape (n_classes,)."""
        return self._core.counts()

    @property
    def means(self) -> Array:
        """Of shape (n_classes, n_features)."""
        return self._core.means()

    @property
    def within(self) -> Array:
        """The within-class scatter Sw, of shape (n_features, n_features)."""
        return self._core.within()

    @property
    def between(self) -> Array:
        """The between-class scatter Sb, of shape (n_features, n_features)."""
        return self._core.between()

    def _add_rows(self, X: Any, y: Any, sample_weight: Any, names: list[str] | None) -> None:
        """Add a batch that is in memory."""
        rows = as_rows(X, allow_empty=True)
        codes = self._known_codes(y) if sample_weight is None and names is None else None
        if codes is not None:
            self._core.update((rows, codes, len(self.classes), None, None))
        else:
            batch = as_dataset(rows, y, sample_weight, allow_empty=True)
            with_names(None, names, self._add_batch, *batch)
        if names is not None:
            self.feature_names = names
        if self._dtype is np.float32 and rows.dtype != np.float32:
            self._dtype = np.float64

    def _known_codes(self, y: Any) -> Array | None:
        if type(y) is np.ndarray and y.ndim == 1 and len(y) <= _FEW_LABELS:
            y = y.tolist()
        elif type(y) is not list or len(y) > _FEW_LABELS:
            return None
        known = self._positions or self._index_classes()
        try:
            if len(y) == 1:
                return known[y[0]]
            return np.concatenate([known[label] for label in y]) if y else None
        except (KeyError, TypeError):
            return None

    def _index_classes(self) -> dict[Any, Array]:
        codes = np.arange(len(self.classes), dtype=np.int32)[:, np.newaxis]
        self._positions = dict(zip(self.classes.tolist(), codes, strict=True))
        return self._positions

    def _add_batch(self, classes: Array, data: Dataset) -> None:
        if data.weights is not None:
            if not data.weights.any():
                _core.check_finite(data.X)
                return
            classes, data = without_absent_classes(classes, data)
        if classes.size == self.classes.size and classes.tolist() == self.classes.tolist():
            self._core.update(data)
            return
        if classes.size <= self.classes.size:
            # Without a new class, the cost is the batch's own, however many classes there are.
            known = self._positions or self._index_classes()
            found = [known[label] for label in classes.tolist() if label in known]
            if len(found) == classes.size:
                codes = np.concatenate(found)[data.codes] if found else data.codes
                self._core.update(data._replace(codes=codes, n_classes=self.classes.size))
                return
        both = union(self.classes, classes)
        core = self._spread_over(both)
        core.update(data._replace(codes=positions(classes, both)[data.codes], n_classes=len(both)))
        self._hold(core, both)

    def _spread_over(self, classes: Array) -> Any:
        """A copy of the core's statistics, numbered by `classes`, which include these."""
        if np.array_equal(classes, self.classes):
            return self._core.copy()
        return self._core.relabelled(positions(self.classes, classes), len(classes))

    def _declare(self, classes: ArrayLike) -> Self:
        """These statistics with room for classes that have no rows yet."""
        both = union(self.classes, encode(classes)[0])
        return self._of(self._spread_over(both), both, self.feature_names, self._dtype)

    def __add__(self, other: "LabelledStatistics") -> Self:
        if not isinstance(other, LabelledStatistics):
            return NotImplemented
        check_names(other.feature_names, self.feature_names)
        both = union(self.classes, other.classes)
        core = self._spread_over(both).merged(other._spread_over(both))
        dtype = np.result_type(self._dtype, other._dtype).type
        return self._of(core, both, self.feature_names or other.feature_names, dtype)

    def __radd__(self, other: object) -> Self:
        """Lets ``sum`` start from 0."""
        return self.__copy__() if isinstance(other, int) and other == 0 else NotImplemented

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        twin._core = twin._core.copy()
        return twin

    def __getstate__(self) -> Any:
        """For the way between workers."""
        return vars(self) | {"_core": to_bytes(self._core), "_positions": None}

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state, _core=from_bytes(state["_core"]))
