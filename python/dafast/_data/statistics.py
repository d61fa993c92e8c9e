"""Class statistics that go by label, so that batches with different classes can be added."""

from functools import reduce
from typing import Any, NamedTuple, Self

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
# From this many classes on, and one for every four features, making room for a new class would
# take longer than keeping its batch apart.
_MANY_CLASSES = 64
_FEATURES_PER_CLASS = 4


class _Part(NamedTuple):
    """The core's statistics of some of the rows, and the labels by which it numbers them."""

    core: Any
    classes: Array

    def spread_over(self, classes: Array) -> Any:
        """A copy of the core's statistics, numbered by `classes`, which include these."""
        if np.array_equal(classes, self.classes):
            return self.core.copy()
        return self.core.relabelled(positions(self.classes, classes), len(classes))

    def merged(self, other: _Part) -> _Part:
        both = union(self.classes, other.classes)
        return _Part(self.spread_over(both).merged(other.spread_over(both)), both)


class LabelledStatistics:
    """The core's class statistics, with the labels, names and dtype of the rows behind them.

    A batch that adds to many classes becomes a part of its own. Parts of like size are merged, as
    the digits of a binary counter carry, so that each class is copied only a few times.
    """

    classes: Array
    _parts: tuple[_Part, ...]
    _whole: tuple[tuple[_Part, ...], Any] | None  # Some parts, and their sum.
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
        self._hold_parts((_Part(core, classes),), classes)

    def _hold_parts(self, parts: tuple[_Part, ...], classes: Array) -> None:
        # In one step, so that another thread never finds a core with the wrong labels.
        vars(self).update(_parts=parts, classes=classes, _whole=None, _positions=None)

    @property
    def _core(self) -> Any:
        """The statistics of all the rows. Reading them leaves the parts as they are."""
        parts, whole = self._parts, self._whole
        if len(parts) == 1:
            return parts[0].core
        if whole is None or whole[0] is not parts:
            whole = self._whole = parts, reduce(_Part.merged, reversed(parts)).core
        return whole[1]

    def _update(self, data: Any) -> None:
        """Add rows that are numbered by `classes`."""
        if len(self._parts) == 1:
            self._parts[0].core.update(data)
            return
        core = self._core.copy()
        core.update(data)
        self._hold(core, self.classes)

    @property
    def per_class(self) -> bool:
        return self._parts[0].core.per_class

    @property
    def n_features(self) -> int:
        """0 until the first update."""
        return self._parts[0].core.n_features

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
        is_plain = sample_weight is None and names is None and len(self._parts) == 1
        codes = self._known_codes(y) if is_plain else None
        if codes is not None:
            self._update((rows, codes, len(self.classes), None, None))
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
        except KeyError, TypeError:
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
            self._update(data)
            return
        if self._suits_a_part(data) and (both := self._with_new_labels(classes)) is not None:
            self._add_part(classes, data, both)
            return
        if classes.size <= self.classes.size:
            # Without a new class, the cost is the batch's own, however many classes there are.
            known = self._positions or self._index_classes()
            found = [known[label] for label in classes.tolist() if label in known]
            if len(found) == classes.size:
                codes = np.concatenate(found)[data.codes] if found else data.codes
                self._update(data._replace(codes=codes, n_classes=self.classes.size))
                return
        both = union(self.classes, classes)
        core = self._spread_over(both)
        core.update(data._replace(codes=positions(classes, both)[data.codes], n_classes=len(both)))
        self._hold(core, both)

    def _suits_a_part(self, data: Dataset) -> bool:
        if len(self.classes) < max(_MANY_CLASSES, self.n_features // _FEATURES_PER_CLASS):
            return False
        core = self._parts[0].core
        # A part could pool scatters that the whole still keeps by class.
        is_settled = core.per_class or core.is_pooled
        return is_settled and core.has_scatter and data.X.shape[1] == core.n_features

    def _with_new_labels(self, labels: Array) -> Array | None:
        """`classes` with these sorted labels put in, or None if it has them all."""
        known = self.classes
        if known.dtype.kind not in "iuU" or labels.dtype.kind != known.dtype.kind:
            both = union(known, labels)
            return both if len(both) > len(known) else None
        places = known.searchsorted(labels)
        is_new = known.take(places, mode="clip") != labels
        if not is_new.any():
            return None
        wide_enough = known.astype(np.result_type(known, labels), copy=False)
        return np.insert(wide_enough, places[is_new], labels[is_new])

    def _add_part(self, classes: Array, data: Dataset, all_classes: Array) -> None:
        newest, earlier = _Part(_core.Statistics(self.per_class), classes), list(self._parts)
        newest.core.update(data)
        while earlier and len(earlier[-1].classes) < 2 * len(newest.classes):
            newest = earlier.pop().merged(newest)
        self._hold_parts((*earlier, newest), all_classes)

    def _spread_over(self, classes: Array) -> Any:
        return _Part(self._core, self.classes).spread_over(classes)

    def _declare(self, classes: ArrayLike) -> Self:
        """These statistics with room for classes that have no rows yet."""
        both = union(self.classes, encode(classes)[0])
        return self._of(self._spread_over(both), both, self.feature_names, self._dtype)

    def __add__(self, other: LabelledStatistics) -> Self:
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
        twin._hold(twin._core.copy(), twin.classes)
        return twin

    def __getstate__(self) -> Any:
        """For the way between workers."""
        return to_bytes(self._core), self.classes, self.feature_names, self._dtype

    def __setstate__(self, state: Any) -> None:
        core, *rest = state
        vars(self).update(vars(self._of(from_bytes(core), *rest)))
