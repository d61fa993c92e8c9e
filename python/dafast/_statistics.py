"""Mergeable class statistics, and the scatter matrices."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _files
from ._input import Array, as_rows, check_names, column_names, is_dask, result_dtype, stored_dtype
from ._labels import Dataset, as_dataset, encode, positions, union, without_absent_classes

# Up to this many labels, a dictionary finds their classes sooner than the core's hashing.
_FEW_LABELS = 32


class ClassStatistics:
    """Counts, means and scatter of each class: all that LDA, QDA and RDA need of the rows.

    ``a + b`` gives the statistics of the rows of both. ``estimator.fit_statistics(statistics)``
    fits a model. A call that raises leaves the statistics as they were.

    Parameters
    ----------
    per_class : bool, default=True
        With False only the pooled scatter is kept, which is enough for LDA.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    feature_names : list of str or None
    """

    __module__ = "dafast"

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
        self._core = core
        self.classes = classes
        self._positions: dict[Any, Array] | None = None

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

    def update(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Add a batch of rows, which may bring new classes. Returns these statistics."""
        names = None
        if type(X) is not np.ndarray:
            if is_dask(X):
                from . import _dask

                total = _dask.Blocks(X, y, sample_weight).total(statistics_of, self.per_class)
                vars(self).update(vars(self + total))
                return self
            names = column_names(X)
            check_names(names, self.feature_names)
        rows = as_rows(X, allow_empty=True)
        codes = self._known_codes(y) if sample_weight is None else None
        if codes is not None:
            self._core.update((rows, codes, len(self.classes), None))
        else:
            self._add_batch(*as_dataset(rows, y, sample_weight, allow_empty=True))
        if names is not None:
            self.feature_names = names
        if self._dtype is np.float32 and rows.dtype != np.float32:
            self._dtype = np.float64
        return self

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
                self._core.update((data.X, codes, self.classes.size, data.weights))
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

    def __add__(self, other: "ClassStatistics") -> Self:
        if not isinstance(other, ClassStatistics):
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
        return self._of(self._core.copy(), self.classes, self.feature_names, self._dtype)

    def __getstate__(self) -> bytes:
        attributes = {"dtype": np.dtype(self._dtype).name}
        return _files.pack(self._core, self.classes, self.feature_names, attributes).to_bytes()

    def __setstate__(self, state: bytes) -> None:
        core, classes, names, attributes = _files.unpack(_core.ModelFile.from_bytes(state))
        vars(self).update(vars(self._of(core, classes, names, stored_dtype(attributes))))

    def __repr__(self) -> str:
        return (
            f"<ClassStatistics of {self.counts.sum():g} rows, {self.n_features} features and "
            f"{len(self.classes)} classes, per_class={self.per_class}>"
        )


def statistics_of(X: Any, y: Any, weights: Any, per_class: bool) -> ClassStatistics:
    return ClassStatistics(per_class).update(X, y, weights)


class ScatterMatrices(NamedTuple):
    """``within + between`` is the scatter of all rows about their mean."""

    within: Array
    between: Array
    means: Array
    counts: Array
    classes: Array


def scatter_matrices(
    X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> ScatterMatrices:
    """The within-class and between-class sums of squares and products.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    y : array-like of shape (n,)
    sample_weight : array-like of shape (n,), optional
        Integer weights equal repeated rows.

    Returns
    -------
    ScatterMatrices
        ``within`` and ``between`` of shape (d, d), ``means`` of shape (n_classes, d), and
        ``counts`` and ``classes`` of shape (n_classes,).
    """
    if is_dask(X):
        statistics = ClassStatistics(per_class=False).update(X, y, sample_weight)
        core, classes, dtype = statistics._core, statistics.classes, statistics._dtype
    else:
        classes, data = as_dataset(X, y, sample_weight)
        if sample_weight is not None:
            classes, data = without_absent_classes(classes, data)
        core, dtype = _core.Statistics(False), result_dtype(data.X)
        core.update(data)
    within, between, means = (
        part.astype(dtype, copy=False) for part in (core.within(), core.between(), core.means())
    )
    if not (np.isfinite(within.trace()) and np.isfinite(between.trace())):
        raise ValueError(f"the scatter of X overflows {np.dtype(dtype)}; rescale X")
    return ScatterMatrices(within, between, means, core.counts(), classes)
